"""The Vulkan objects that NVPW is given. With NO_GRAPHICS their handles are made up."""

import ctypes as C
import struct

from recordings.nvpw.steps import NO_GRAPHICS, made_up_handles, ok

VERSION = 1 << 22 | 2 << 12
# The values of sType. Each struct below is packed in the order of its fields: I is 32 bits, and P a pointer.
APPLICATION, INSTANCE, QUEUE, DEVICE, POOL, ALLOCATE, BEGIN = 0, 1, 2, 3, 39, 40, 42


class Instance:
    """Has the extensions that NVPW asks for."""

    def __init__(self, nv):
        self.nv = nv
        if NO_GRAPHICS:
            self.handle = next(made_up_handles)
            return
        self.lib = C.CDLL("libvulkan.so.1")
        wanted = ok(nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=VERSION))
        extensions = wanted.numInstanceExtensionNames, wanted.ppInstanceExtensionNames
        application = self._pack("IPPIPII", APPLICATION, 0, 0, 0, 0, 0, VERSION)
        info = self._pack("IPIPIPIP", INSTANCE, 0, 0, application, 0, 0, *extensions)
        self.handle = self._make("vkCreateInstance", info, 0)

    def device(self):
        """The first GPU: the fields by which NVPW names it, and its first queue."""
        if NO_GRAPHICS:
            physical, device, instance_proc, device_proc, queue = (next(made_up_handles) for _ in range(5))
        else:
            instance_proc = C.cast(self.lib.vkGetInstanceProcAddr, C.c_void_p).value
            device_proc = C.cast(self.lib.vkGetDeviceProcAddr, C.c_void_p).value
            physical = self._make("vkEnumeratePhysicalDevices", self.handle, self._pack("I", 1))
            wanted = ok(self.nv.VK_Profiler_GetRequiredDeviceExtensions(apiVersion=VERSION))
            extensions = wanted.numDeviceExtensionNames, wanted.ppDeviceExtensionNames
            one_queue = self._pack("IPIIIP", QUEUE, 0, 0, 0, 1, self._pack("f", 1))
            info = self._pack("IPIIPIPIPP", DEVICE, 0, 0, 1, one_queue, 0, 0, *extensions, 0)
            device = self._make("vkCreateDevice", physical, info, 0)
            queue = self._make("vkGetDeviceQueue", device, 0, 0)
        fields = {
            "instance": self.handle,
            "physicalDevice": physical,
            "device": device,
            "pfnGetInstanceProcAddr": instance_proc,
            "pfnGetDeviceProcAddr": device_proc,
        }
        return fields, queue

    def commands(self, device):
        """A command buffer that is being recorded."""
        if NO_GRAPHICS:
            return next(made_up_handles)
        pool = self._make("vkCreateCommandPool", device, self._pack("IPII", POOL, 0, 0, 0), 0)
        commands = self._make("vkAllocateCommandBuffers", device, self._pack("IPPII", ALLOCATE, 0, pool, 0, 1))
        self.lib.vkBeginCommandBuffer(C.c_void_p(commands), C.c_void_p(self._pack("IPIP", BEGIN, 0, 0, 0)))
        return commands

    def _pack(self, layout, *values):
        return self.nv.address(struct.pack(layout + "0P", *values))

    def _make(self, function, *arguments):
        made = C.c_void_p()
        result = getattr(self.lib, function)(*map(C.c_void_p, arguments), C.byref(made))
        if not made:
            raise RuntimeError(f"{function}: {result}")
        return made.value
