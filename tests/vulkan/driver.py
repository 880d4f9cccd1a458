"""Tells the emulator of Vulkan calls as the driver does, through the Python door. No lavapipe is behind it."""

import ctypes
import itertools

from fakeperf.binding import buffer
from fakeperf.nvpw import client
from tests.nvpw.profiler.rig import Rig

COUNTS = (
    "fe__draw_count.sum", "pda__input_verts.sum", "gr__dispatch_count.sum", "sm__ctas_launched.sum",
    "sm__threads_launched_shader_cs.sum",
)  # fmt: skip
_handles = itertools.count(0x7F00_0000_0000, 64)


def words(*values):
    return (ctypes.c_uint64 * len(values))(*values)


class Device:
    """The first on a machine should have the handles that the profilers' rigs use. `fresh` gives it new ones."""

    def __init__(self, machine, place=0, *, fresh=False, extensions=("VK_AMD_gpa_interface",)):
        self.machine, self.vk = machine, machine.binding("libvulkan_fakeperf.so")
        self.physical, self.pool = next(_handles), next(_handles)
        self.handle, self.queue = (next(_handles), next(_handles)) if fresh else (client.DEVICE, client.QUEUE)
        self.vk.fakeperf_vk_show_gpu(self.physical, place, buffer(4096), ctypes.c_uint32(8))
        asked = {"enabledExtensionCount": len(extensions), "ppEnabledExtensionNames": extensions}
        self.vk.vkCreateDevice(self.physical, self.vk.struct("VkDeviceCreateInfo", **asked), None, words(self.handle))
        self.vk.vkGetDeviceQueue(self.handle, 0, 0, words(self.queue))

    def another_queue(self):
        self.vk.vkGetDeviceQueue2(self.handle, None, words(queue := next(_handles)))
        return queue

    def begin(self, handle=None):
        """A new buffer, unless one is given."""
        if handle is None:
            info = self.vk.struct("VkCommandBufferAllocateInfo", commandPool=self.pool, commandBufferCount=1)
            self.vk.vkAllocateCommandBuffers(self.handle, info, words(handle := next(_handles)))
        self.vk.vkBeginCommandBuffer(handle, None)
        return handle

    def draw(self, commands, vertices, instances=1):
        self.vk.vkCmdDraw(commands, vertices, instances, 0, 0)

    def execute(self, primary, *secondaries):
        self.vk.vkCmdExecuteCommands(primary, len(secondaries), words(*secondaries))

    def submit(self, *buffers, queue=None):
        batch = self.vk.struct("VkSubmitInfo", commandBufferCount=len(buffers), pCommandBuffers=words(*buffers))
        self.vk.vkQueueSubmit(queue or self.queue, 1, batch, 0)

    def pipeline(self, code, constants=None, *, inline=False):
        """`constants` are the 32-bit values of specialization constants, by id."""
        vk, constants, module, pipeline = self.vk, constants or {}, 0 if inline else next(_handles), next(_handles)
        kind = vk.abi.enums["VkStructureType"]["VkShaderModuleCreateInfo"]
        shader = vk.struct("VkShaderModuleCreateInfo", sType=kind, codeSize=len(code), pCode=code)
        if module:
            vk.vkCreateShaderModule(self.handle, shader, None, words(module))
        entries = [
            vk.struct("VkSpecializationMapEntry", constantID=id_, offset=8 * at, size=4)
            for at, id_ in enumerate(constants)
        ]
        specialization = vk.struct(
            "VkSpecializationInfo", mapEntryCount=len(entries), dataSize=8 * len(entries),
            pMapEntries=vk.array("VkSpecializationMapEntry", entries), pData=words(*constants.values()),
        )  # fmt: skip
        stage = vk.struct(
            "VkPipelineShaderStageCreateInfo", pNext=shader if inline else None, module=module, pName="main",
            pSpecializationInfo=specialization,
        )  # fmt: skip
        info = vk.struct("VkComputePipelineCreateInfo", stage=stage)
        vk.vkCreateComputePipelines(self.handle, 0, 1, info, None, words(pipeline))
        vk.vkDestroyShaderModule(self.handle, module, None)
        return pipeline

    def dispatch(self, commands, blocks, threads=64):
        self.vk.vkCmdBindPipeline(commands, 1, self.pipeline(compute_shader(threads)))
        self.vk.vkCmdDispatch(commands, blocks, 1, 1)


def compute_shader(threads):
    """Only its entry point and its size."""
    header, entry_point = [0x07230203, 0x10000, 0, 2, 0], [5 << 16 | 15, 5, 1, int.from_bytes(b"main", "little"), 0]
    return bytes((ctypes.c_uint32 * 16)(*header, *entry_point, 6 << 16 | 16, 1, 17, threads, 1, 1))


class Profiler(Rig):
    """NVPW on a device, whose ranges go into real buffers."""

    def __init__(self, device, metrics=COUNTS):
        super().__init__(device.machine, metrics=metrics)
        self.device = device

    def record(self, frame, commands=None):
        """`frame` has, for each range, a frame inside it, the vertices of a draw, or a function of the buffer."""
        commands = self.device.begin(commands)
        self._fill(frame, commands)
        self.device.vk.vkEndCommandBuffer(commands)
        return commands

    def _fill(self, frame, commands):
        for name, content in frame.items():
            self.push(name, commands)
            if isinstance(content, dict):
                self._fill(content, commands)
            elif callable(content):
                content(commands)
            else:
                self.device.draw(commands, content)
            self.pop(commands)

    def run_pass(self, during):
        """Gives whether the round has ended."""
        self.call("BeginPass")
        during()
        ended = self.call("EndPass")
        self.decode()
        return ended.allPassesSubmitted

    def profile(self, during, levels=1):
        """A session of one round. Gives each range's values as a list."""
        self.start(levels)
        while not self.run_pass(during):
            pass
        self.call("EndSession")
        return {path: list(row.values()) for path, row in self.values().items()}

    def profile_frame(self, frame, levels=1):
        return self.profile(lambda: self.device.submit(self.record(frame)), levels)
