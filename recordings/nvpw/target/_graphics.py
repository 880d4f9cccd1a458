"""NVPW's graphics profilers, as far as an H100 lets them go."""

import ctypes as C

from recordings.nvpw.steps import NO_GRAPHICS, enum_name, ok, words
from recordings.nvpw.target._steps import ONE_PASS, Config, initialize
from recordings.nvpw.vulkan import Instance


class Graphics:
    def options(self, **fields):
        options = self.nv.struct(f"NVPW_{self.api}_Profiler_CounterDataImageOptions", **fields)
        return {"pOptions": options, "counterDataImageOptionsSize": options.structSize}

    def image_call(self, short, **fields):
        return self.profiler("CounterDataImage_" + short, **fields)

    def profiler(self, short, **fields):
        return getattr(self.nv, f"{self.api}_Profiler_{short}")(**fields)

    def config(self, groups=ONE_PASS, **how):
        return Config(self.nv, self.api, groups, **how)

    def supported(self, index=0):
        params = self.profiler("IsGpuSupported", deviceIndex=index)
        if params.status != "SUCCESS":
            return params.status
        return {
            "isSupported": bool(params.isSupported),
            **{
                name: self.level(name, getattr(params, name))
                for name in ("gpuArchitectureSupportLevel", "sliSupportLevel", "cmpSupportLevel", "wslSupportLevel")
            },
        }

    def level(self, field, value):
        return enum_name(self.nv, "NVPW_" + field[0].upper() + field[1:], value, "_LEVEL_")

    def begin_session(self, **fields):
        sizes = {"numTraceBuffers": 5, "traceBufferSize": 1 << 16, "maxRangesPerPass": 16, "maxLaunchesPerPass": 16}
        return self.call("BeginSession", **{**self.handles, **sizes, **fields}).status

    def set_config(self, config, **fields):
        levels = {"minNestingLevel": 1, "numNestingLevels": 1, "targetNestingLevel": 1}
        return self.call("SetConfig", **{"pConfig": config.data, "configSize": config.size, **levels, **fields}).status

    def availability(self):
        size = self.call("GetCounterAvailability", **self.handles)
        room = size.counterAvailabilityImageSize or 1 << 16
        return {
            "size": size.status,
            "size_positive": size.counterAvailabilityImageSize > 0,
            "fill": self.call(
                "GetCounterAvailability",
                counterAvailabilityImageSize=room,
                pCounterAvailabilityImage=words(room),
                **self.handles,
            ).status,
        }


class Vk(Graphics):
    """A Vulkan device with one queue."""

    api = "VK"

    def __init__(self, nv, load=True):
        initialize(nv)
        self.nv, self.vulkan = nv, Instance(nv)
        self.handles, self.queue = self.vulkan.device()
        self.instance, self.device = self.handles["instance"], self.handles["device"]
        if load:
            ok(nv.VK_LoadDriver(instance=self.instance))

    def commands(self):
        return self.vulkan.commands(self.device)

    def call(self, short, **fields):
        return self.profiler("Queue_" + short, **{"queue": self.queue, **fields})


class Gl(Graphics):
    """NVPW_OpenGL_* with no context current."""

    api, handles = "OpenGL", {}

    def __init__(self, nv, load=True):
        initialize(nv)
        self.nv = nv
        if load:
            ok(getattr(nv, self.api + "_LoadDriver")())

    def call(self, short, **fields):
        return self.profiler("GraphicsContext_" + short, **fields)


class Egl(Gl):
    """NVPW_EGL_*, called with the OpenGL layouts, with a windowless context current."""

    api = "EGL"

    def __init__(self, nv, load=True):
        for part in ("functions", "structs"):
            nv.abi[part].update(
                {name.replace("OpenGL", "EGL"): item for name, item in nv.abi[part].items() if "OpenGL" in name}
            )
        if not NO_GRAPHICS:
            egl, device, count, config = C.CDLL("libEGL.so.1"), C.c_void_p(), C.c_int(), C.c_void_p()
            egl.eglGetProcAddress.restype = egl.eglCreateContext.restype = C.c_void_p

            def find(name, *types):
                return C.CFUNCTYPE(*types)(egl.eglGetProcAddress(name))

            find(b"eglQueryDevicesEXT", C.c_int, C.c_int, C.c_void_p, C.c_void_p)(
                1, C.addressof(device), C.addressof(count)
            )
            display = C.c_void_p(
                find(b"eglGetPlatformDisplayEXT", C.c_void_p, C.c_int, C.c_void_p, C.c_void_p)(0x313F, device, None)
            )
            assert egl.eglInitialize(display, None, None)
            assert egl.eglBindAPI(0x30A2)
            assert egl.eglChooseConfig(
                display, (C.c_int * 5)(0x3033, 1, 0x3040, 8, 0x3038), C.byref(config), 1, C.byref(count)
            )
            assert egl.eglMakeCurrent(
                display, None, None, C.c_void_p(egl.eglCreateContext(display, config, None, None))
            )
        super().__init__(nv, load)
