"""The machine's GPUs as physical devices, and the devices and queues that are made on them."""

from collections.abc import Mapping
from typing import Any

from fakeperf.core.call import Call
from fakeperf.core.surface import Relay
from fakeperf.driver.observed import LogicalDevice
from fakeperf.vulkan.identity import added_extensions, properties_of
from fakeperf.vulkan.library import Vulkan, chain, handles, read

_DRIVERS_OWN = "Only the driver itself calls it."


@handles("fakeperf_vk_count_gpus", note=_DRIVERS_OWN)
def count_gpus(vulkan: Vulkan, call: Call, output: int) -> None:
    call.memory.write_value(output, "I", len(vulkan.gpus))


@handles("fakeperf_vk_show_gpu", note=_DRIVERS_OWN)
def show_gpu(vulkan: Vulkan, call: Call, physical_device: int, place: int, extensions: int, count: int) -> int | None:
    """Makes one of lavapipe's devices stand for a GPU, and gives the extensions that it has on top of lavapipe's."""
    if place >= len(vulkan.gpus):
        return call.surface.fallbacks.bad_argument
    gpu = vulkan.physical_devices[physical_device] = vulkan.gpus[place]
    added = list(added_extensions(gpu).items())[: call.memory.read_value(count, "I")]
    layout = call.layout("VkExtensionProperties")
    rows = (layout.pack(extensionName=name.encode(), specVersion=version) for name, version in added)
    call.memory.write(extensions, b"".join(rows))
    call.memory.write_value(count, "I", len(added))
    return None


def _overwrite(call: Call, struct: str, address: int, properties: Mapping[str, Any]) -> None:
    """Those of the struct's fields that are among the properties. The rest stay as lavapipe gave them."""
    for field in call.layout(struct).fields.values():
        if (value := properties.get(field.name)) is not None:
            # A name that is too long keeps its NUL.
            fitted = value.encode()[: field.size - 1] if isinstance(value, str) else value
            call.memory.write(address + field.offset, field.codec.pack(fitted))


def _describe(vulkan: Vulkan, call: Call, physical_device: int, structs: list[tuple[str, int]]) -> None:
    if gpu := vulkan.physical_devices.get(physical_device):
        vulkan.observed.last_described[call.thread] = gpu
        properties = properties_of(call, gpu)
        for struct, address in structs:
            _overwrite(call, struct, address, properties)


@handles("vkGetPhysicalDeviceProperties", relay=Relay.AFTER)
def get_properties(vulkan: Vulkan, call: Call, physical_device: int, output: int) -> None:
    _describe(vulkan, call, physical_device, [("VkPhysicalDeviceProperties", output)])


@handles("vkGetPhysicalDeviceProperties2", "vkGetPhysicalDeviceProperties2KHR", relay=Relay.AFTER)
def get_properties_2(vulkan: Vulkan, call: Call, physical_device: int, output: int) -> None:
    inner = call.layout("VkPhysicalDeviceProperties2").fields["properties"]
    structs = [("VkPhysicalDeviceProperties", output + inner.offset), *chain(call, output)]
    _describe(vulkan, call, physical_device, structs)


@handles("vkCreateDevice", relay=Relay.AFTER)
def create_device(vulkan: Vulkan, call: Call, physical_device: int, info: int, allocator: int, output: int) -> None:
    if gpu := vulkan.physical_devices.get(physical_device):
        asked = read(call, "VkDeviceCreateInfo", info)
        extensions = call.memory.texts(asked["ppEnabledExtensionNames"], asked["enabledExtensionCount"])
        vulkan.observed.devices[call.memory.read_value(output, "P")] = LogicalDevice(gpu, extensions)


@handles("vkDestroyDevice", relay=Relay.BEFORE)
def destroy_device(vulkan: Vulkan, call: Call, device: int, allocator: int) -> None:
    observed = vulkan.observed
    observed.devices.pop(device, None)
    observed.queues = {queue: owner for queue, owner in observed.queues.items() if owner != device}


@handles("vkGetDeviceQueue", "vkGetDeviceQueue2", relay=Relay.AFTER)
def get_queue(vulkan: Vulkan, call: Call, device: int, *arguments: int) -> None:
    """The last argument is the output."""
    if device in vulkan.observed.devices and (queue := call.memory.read_value(arguments[-1], "P")):
        vulkan.observed.queues[queue] = device
