"""The life of command buffers, from their pool to their submission.

An unknown handle is passed over: it was made under another machine, and lavapipe judges the rest.
"""

from collections.abc import Collection, Iterable

from fakeperf.core.call import Call
from fakeperf.core.surface import Relay
from fakeperf.driver.commands import CommandBuffer, Event
from fakeperf.vulkan.library import Vulkan, handles, read, read_all


def _known(vulkan: Vulkan, buffers: Iterable[int]) -> list[CommandBuffer]:
    return [*filter(None, map(vulkan.observed.buffers.get, buffers))]


def _start_afresh(vulkan: Vulkan, buffers: Iterable[int], event: Event) -> None:
    for buffer in _known(vulkan, buffers):
        buffer.start_afresh(event)
        vulkan.bound_threads.pop(buffer.commands.buffer, None)


def _free(vulkan: Vulkan, buffers: Collection[int]) -> None:
    _start_afresh(vulkan, buffers, Event.RESET)
    for buffer in buffers:
        vulkan.observed.buffers.pop(buffer, None)


@handles("vkAllocateCommandBuffers", relay=Relay.AFTER)
def allocate(vulkan: Vulkan, call: Call, device: int, allocate_info: int, outputs: int) -> None:
    info = read(call, "VkCommandBufferAllocateInfo", allocate_info)
    if gpu := vulkan.observed.gpu_of(device):
        made = call.memory.read_array(outputs, "P", info["commandBufferCount"])
        vulkan.pools.setdefault(info["commandPool"], set()).update(made)
        vulkan.observed.buffers |= {handle: CommandBuffer(handle, gpu) for handle in made}


@handles("vkFreeCommandBuffers", relay=Relay.BEFORE)
def free(vulkan: Vulkan, call: Call, device: int, pool: int, count: int, buffers: int) -> None:
    _free(vulkan, freed := call.memory.read_array(buffers, "P", count))
    vulkan.pools.get(pool, set()).difference_update(freed)


@handles("vkDestroyCommandPool", relay=Relay.BEFORE)
def destroy_pool(vulkan: Vulkan, call: Call, device: int, pool: int, allocator: int) -> None:
    _free(vulkan, vulkan.pools.pop(pool, ()))


@handles("vkResetCommandPool", relay=Relay.BEFORE)
def reset_pool(vulkan: Vulkan, call: Call, device: int, pool: int, flags: int) -> None:
    _start_afresh(vulkan, vulkan.pools.get(pool, ()), Event.RESET)


@handles("vkResetCommandBuffer", relay=Relay.BEFORE)
def reset(vulkan: Vulkan, call: Call, buffer: int, flags: int) -> None:
    _start_afresh(vulkan, [buffer], Event.RESET)


@handles("vkBeginCommandBuffer", relay=Relay.BEFORE)
def begin(vulkan: Vulkan, call: Call, buffer: int, info: int) -> None:
    _start_afresh(vulkan, [buffer], Event.BEGIN)


@handles("vkEndCommandBuffer", relay=Relay.BEFORE)
def end(vulkan: Vulkan, call: Call, buffer: int) -> None:
    for known in _known(vulkan, [buffer]):
        known.undergo(Event.END)


@handles("vkCmdExecuteCommands", relay=Relay.BEFORE)
def execute(vulkan: Vulkan, call: Call, buffer: int, count: int, secondaries: int) -> None:
    for primary in _known(vulkan, [buffer]):
        for secondary in _known(vulkan, call.memory.read_array(secondaries, "P", count)):
            if secondary is not primary:
                primary.commands.execute(secondary.commands)


def buffers_of_submit(call: Call, count: int, infos: int) -> list[int]:
    batches = read_all(call, "VkSubmitInfo", infos, count)
    arrays = (call.memory.read_array(batch["pCommandBuffers"], "P", batch["commandBufferCount"]) for batch in batches)
    return [buffer for array in arrays for buffer in array]


def buffers_of_submit_2(call: Call, count: int, infos: int) -> list[int]:
    arrays = (
        read_all(call, "VkCommandBufferSubmitInfo", batch["pCommandBufferInfos"], batch["commandBufferInfoCount"])
        for batch in read_all(call, "VkSubmitInfo2", infos, count)
    )
    return [info["commandBuffer"] for array in arrays for info in array]


@handles("vkQueueSubmit", relay=Relay.BEFORE)
def submit(vulkan: Vulkan, call: Call, queue: int, count: int, infos: int, fence: int) -> None:
    _run(vulkan, call, queue, buffers_of_submit(call, count, infos))


@handles("vkQueueSubmit2", "vkQueueSubmit2KHR", relay=Relay.BEFORE)
def submit_2(vulkan: Vulkan, call: Call, queue: int, count: int, infos: int, fence: int) -> None:
    _run(vulkan, call, queue, buffers_of_submit_2(call, count, infos))


def _run(vulkan: Vulkan, call: Call, queue: int, buffers: list[int]) -> None:
    submitted = [buffer.commands for buffer in _known(vulkan, buffers)]
    vulkan.observed.submissions += 1
    vulkan.queues.run(call, queue, submitted)
