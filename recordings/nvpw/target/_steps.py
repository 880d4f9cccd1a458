"""Shared by the target cases: devices, a config, an image, and the calls between them.

An H100 refuses NVPW's graphics range profilers, so there are two kinds of case. Those named nvpw_* call
NVPW alone. Those named cupti_* build and read images with NVPW but run the session through
cuptiProfiler* (user range, user replay), and see CUPTI's result names.

On real hardware, never push a range in a session unless a pass is running:
the call is accepted and the GPU page-faults.
"""

import ctypes as C
import itertools
import struct

from recordings.nvpw.steps import NO_GRAPHICS, EvaluatorBase, fetch, kind, ok, words

CHIP, OTHER_CHIP = "GH100", "GA102"
TIME = "gpu__time_duration.sum"
ONE_PASS = [[TIME]]
# Each inner list is a pass group of its own, and groups are not merged: one pass apiece.
TWO_PASSES = [*ONE_PASS, ["sm__cycles_elapsed.sum"]]
THREE_PASSES = [*TWO_PASSES, ["lts__cycles_elapsed.sum"]]
VK_1_2 = 1 << 22 | 2 << 12
_handles = itertools.count(0x10000, 0x1000)
P = C.c_void_p


def strings(address, count):
    return [item.decode("latin-1") for item in (C.c_char_p * count).from_address(address)] if count else []


def isolated(nv, name, reserved, value):
    """The flag has a name in the CUDA headers and is a reserved byte in the Perf SDK's."""
    return {"isolated" if hasattr(nv.type(name), "isolated") else reserved: int(value)}


def initialize(nv):
    ok(nv.InitializeHost())
    ok(nv.InitializeTarget())


# ---- host side


class Evaluator(EvaluatorBase):
    def __init__(self, nv, api, chip=CHIP):
        self.nv = nv
        size = ok(getattr(nv, api + "_MetricsEvaluator_CalculateScratchBufferSize")(pChipName=chip)).scratchBufferSize
        self.handle = ok(
            getattr(nv, api + "_MetricsEvaluator_Initialize")(
                pChipName=chip, pScratchBuffer=words(size), scratchBufferSize=size
            )
        ).pMetricsEvaluator

    def value(self, name, image, index, is_isolated=True, attributes=True):
        """A float, or the name of the status that refused."""
        where, value = {"pCounterDataImage": image.data, "counterDataImageSize": image.size}, C.c_double(-1)
        if attributes:
            status = self.nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=self.handle, **where).status
            if status != "SUCCESS":
                return "SetDeviceAttributes " + status
        flag = isolated(self.nv, "NVPW_MetricsEvaluator_EvaluateToGpuValues_Params", "rsvd0050", is_isolated)
        status = self.nv.MetricsEvaluator_EvaluateToGpuValues(
            rangeIndex=index, pMetricValues=value, **where, **flag, **self.request(name)
        ).status
        return value.value if status == "SUCCESS" else status


class Config:
    """A config image and the counter data prefix that goes with it."""

    def __init__(self, nv, api="CUDA", groups=ONE_PASS, chip=CHIP, is_isolated=True, keep=True, availability=None):
        self.metrics, self.isolated = [name for group in groups for name in group], is_isolated
        self.evaluator = Evaluator(nv, api, chip)
        config = {
            "pRawMetricsConfig": ok(
                getattr(nv, api + "_RawMetricsConfig_Create")(activityKind=1, pChipName=chip)
            ).pRawMetricsConfig
        }
        if availability is not None:
            ok(nv.RawMetricsConfig_SetCounterAvailability(pCounterAvailabilityImage=availability, **config))
        builder = {"pCounterDataBuilder": ok(nv.CounterDataBuilder_Create(pChipName=chip)).pCounterDataBuilder}
        flag = isolated(nv, "NVPA_RawMetricRequest", "rsvd0018", is_isolated)
        for group in groups:
            ok(nv.RawMetricsConfig_BeginPassGroup(**config))
            for raw in dict.fromkeys(raw for name in group for raw in self.evaluator.raw(name)):
                request = {
                    "numMetricRequests": 1,
                    "pRawMetricRequests": nv.struct(
                        "NVPA_RawMetricRequest", pMetricName=raw, keepInstances=int(keep), **flag
                    ),
                }
                ok(nv.RawMetricsConfig_AddMetrics(**config, **request))
                ok(nv.CounterDataBuilder_AddMetrics(**builder, **request))
            ok(nv.RawMetricsConfig_EndPassGroup(**config))
        ok(nv.RawMetricsConfig_GenerateConfigImage(**config))
        self.data, self.size = fetch(nv.RawMetricsConfig_GetConfigImage, config)
        self.prefix, self.prefix_size = fetch(nv.CounterDataBuilder_GetCounterDataPrefix, builder)
        passes = ok(nv.Config_GetNumPasses(pConfig=self.data))
        self.passes = passes.numPipelinedPasses + passes.numIsolatedPasses
        self.split = {"pipelined": passes.numPipelinedPasses, "isolated": passes.numIsolatedPasses}


class Image:
    """A counter data image and its scratch buffer. `statuses` says how far making them got."""

    def __init__(self, api, config, ranges=16, nodes=None, name_length=64):
        self.nv, self.config, self.statuses, self.ready = api.nv, config, [], False
        options = api.options(
            pCounterDataPrefix=config.prefix,
            counterDataPrefixSize=config.prefix_size,
            maxNumRanges=ranges,
            maxNumRangeTreeNodes=2 * ranges if nodes is None else nodes,
            maxRangeNameLength=name_length,
        )

        def step(short, **fields):
            params = api.image_call(short, **fields)
            self.statuses.append(params.status)
            return params if params.status == "SUCCESS" else None

        if not (params := step("CalculateSize", **options)):
            return
        self.size = params.counterDataImageSize
        self.data = words(self.size)
        self.fields = {"counterDataImageSize": self.size, "pCounterDataImage": self.data}
        if not step("Initialize", **options, **self.fields) or not (
            params := step("CalculateScratchBufferSize", **self.fields)
        ):
            return
        size = params.counterDataScratchBufferSize
        self.fields.update(counterDataScratchBufferSize=size, pCounterDataScratchBuffer=words(size))
        self.ready = bool(step("InitializeScratchBuffer", **self.fields))

    def count(self):
        return ok(self.nv.CounterData_GetNumRanges(pCounterDataImage=self.data)).numRanges

    def path(self, index, function="Profiler_CounterData_GetRangeDescriptions"):
        call, where = getattr(self.nv, function), {"pCounterDataImage": self.data, "rangeIndex": index}
        params = call(**where)
        if params.status != "SUCCESS":
            return params.status
        names = (C.c_char_p * (params.numDescriptions + 1))()
        params = call(numDescriptions=params.numDescriptions, ppDescriptions=names, **where)
        if params.status != "SUCCESS":
            return params.status
        return [None if name is None else name.decode("latin-1") for name in names[: params.numDescriptions]]

    def paths(self):
        return [self.path(index) for index in range(self.count())]

    def value(self, name, index, **how):
        return self.config.evaluator.value(name, self, index, **{"is_isolated": self.config.isolated, **how})

    def ranges(self):
        """For each range: its names from the root down, and what kind of value each metric has there."""
        return [
            {"path": self.path(index), "values": [kind(self.value(name, index)) for name in self.config.metrics]}
            for index in range(self.count())
        ]


# ---- NVPW's graphics profilers, as far as an H100 lets them go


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
        names = self.nv.abi["enums"]["NVPW_" + field[0].upper() + field[1:]]
        return next((name.split("_LEVEL_")[1] for name, known in names.items() if known == value), value)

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
        self.nv, self.keep = nv, []
        if NO_GRAPHICS:
            self.instance, physical, self.device, instance_proc, device_proc, self.queue = itertools.islice(_handles, 6)
        else:
            self.lib = C.CDLL("libvulkan.so.1")
            instance_proc, device_proc = (
                C.cast(f, P).value for f in (self.lib.vkGetInstanceProcAddr, self.lib.vkGetDeviceProcAddr)
            )
            wanted = ok(nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=VK_1_2))
            self.instance = self.make(
                "vkCreateInstance",
                self.pack(
                    "IPIPIPIP",
                    1,
                    0,
                    0,
                    self.pack("IPPIPII", 0, 0, 0, 0, 0, 0, VK_1_2),
                    0,
                    0,
                    wanted.numInstanceExtensionNames,
                    wanted.ppInstanceExtensionNames,
                ),
                0,
            )
            physical = self.make("vkEnumeratePhysicalDevices", self.instance, self.pack("I", 1))
            wanted = ok(nv.VK_Profiler_GetRequiredDeviceExtensions(apiVersion=VK_1_2))
            self.device = self.make(
                "vkCreateDevice",
                physical,
                self.pack(
                    "IPIIPIPIPP",
                    3,
                    0,
                    0,
                    1,
                    self.pack("IPIIIP", 2, 0, 0, 0, 1, self.pack("f", 1)),
                    0,
                    0,
                    wanted.numDeviceExtensionNames,
                    wanted.ppDeviceExtensionNames,
                    0,
                ),
                0,
            )
            self.queue = self.make("vkGetDeviceQueue", self.device, 0, 0)
        self.handles = {
            "instance": self.instance,
            "physicalDevice": physical,
            "device": self.device,
            "pfnGetInstanceProcAddr": instance_proc,
            "pfnGetDeviceProcAddr": device_proc,
        }
        if load:
            ok(nv.VK_LoadDriver(instance=self.instance))

    def pack(self, layout, *values):
        self.keep.append(C.create_string_buffer(struct.pack(layout + "0P", *values)))
        return C.addressof(self.keep[-1])

    def make(self, name, *args):
        made = P()
        result = getattr(self.lib, name)(*map(P, args), C.byref(made))
        if not made:
            raise RuntimeError(f"{name}: {result}")
        return made.value

    def commands(self):
        """A command buffer that is being recorded."""
        if NO_GRAPHICS:
            return next(_handles)
        pool = self.make("vkCreateCommandPool", self.device, self.pack("IPII", 39, 0, 0, 0), 0)
        commands = self.make("vkAllocateCommandBuffers", self.device, self.pack("IPPII", 40, 0, pool, 0, 1))
        self.lib.vkBeginCommandBuffer(P(commands), P(self.pack("IPIP", 42, 0, 0, 0)))
        return commands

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
            egl, device, count, config = C.CDLL("libEGL.so.1"), P(), C.c_int(), P()
            egl.eglGetProcAddress.restype = egl.eglCreateContext.restype = P

            def find(name, *types):
                return C.CFUNCTYPE(*types)(egl.eglGetProcAddress(name))

            find(b"eglQueryDevicesEXT", C.c_int, C.c_int, P, P)(1, C.addressof(device), C.addressof(count))
            display = P(find(b"eglGetPlatformDisplayEXT", P, C.c_int, P, P)(0x313F, device, None))
            assert egl.eglInitialize(display, None, None)
            assert egl.eglBindAPI(0x30A2)
            assert egl.eglChooseConfig(
                display, (C.c_int * 5)(0x3033, 1, 0x3040, 8, 0x3038), C.byref(config), 1, C.byref(count)
            )
            assert egl.eglMakeCurrent(display, None, None, P(egl.eglCreateContext(display, config, None, None)))
        super().__init__(nv, load)


# ---- the range profiler behind CUPTI

CUPTI_RESULTS = {
    0: "SUCCESS",
    1: "INVALID_PARAMETER",
    2: "INVALID_DEVICE",
    3: "INVALID_CONTEXT",
    7: "INVALID_OPERATION",
    8: "OUT_OF_MEMORY",
    9: "HARDWARE",
    10: "PARAMETER_SIZE_NOT_SUFFICIENT",
    11: "API_NOT_IMPLEMENTED",
    12: "MAX_LIMIT_REACHED",
    13: "NOT_READY",
    14: "NOT_COMPATIBLE",
    15: "NOT_INITIALIZED",
    26: "HARDWARE_BUSY",
    27: "NOT_SUPPORTED",
    35: "INSUFFICIENT_PRIVILEGES",
    999: "UNKNOWN",
}
_IMAGE = "counterDataImageSize pCounterDataImage"
_SCRATCH = _IMAGE + " counterDataScratchBufferSize pCounterDataScratchBuffer"
# The fields after structSize and pPriv; each is 8 bytes wide unless it says otherwise.
CUPTI_LAYOUTS = {
    "Initialize": "",
    "DeInitialize": "",
    "CounterDataImageOptions": "pCounterDataPrefix counterDataPrefixSize "
    "maxNumRanges:4 maxNumRangeTreeNodes:4 maxRangeNameLength:4",
    "CounterDataImageCalculateSize": "sizeofCounterDataImageOptions pOptions counterDataImageSize",
    "CounterDataImageInitialize": "sizeofCounterDataImageOptions pOptions " + _IMAGE,
    "CounterDataImageCalculateScratchBufferSize": _IMAGE + " counterDataScratchBufferSize",
    "CounterDataImageInitializeScratchBuffer": _SCRATCH,
    "BeginSession": f"ctx {_SCRATCH} bDumpCounterDataInFile:1 pCounterDataFilePath "
    "range:4 replayMode:4 maxRangesPerPass maxLaunchesPerPass",
    "SetConfig": "ctx pConfig configSize minNestingLevel:2 numNestingLevels:2 passIndex targetNestingLevel:2",
    "EndPass": "ctx targetNestingLevel:2 passIndex allPassesSubmitted:1",
    "IsPassCollected": "ctx numRangesDropped numTraceBytesDropped onePassCollected:1 allPassesCollected:1",
    "FlushCounterData": "ctx numRangesDropped numTraceBytesDropped",
    "PushRange": "ctx pRangeName rangeNameLength",
    "GetCounterAvailability": "ctx counterAvailabilityImageSize pCounterAvailabilityImage",
    "DeviceSupported": "cuDevice:4 isSupported:4 architecture:4 sli:4 vGpu:4 confidentialCompute:4 cmp:4 wsl:4 api:4",
    **dict.fromkeys(
        ("EndSession", "UnsetConfig", "BeginPass", "EnableProfiling", "DisableProfiling", "PopRange"), "ctx"
    ),
}
USER_RANGE, APPLICATION_REPLAY, USER_REPLAY = 2, 1, 3
_WIDTHS = {"": C.c_uint64, "4": C.c_uint32, "2": C.c_uint16, "1": C.c_uint8}
_types = {}


class Cupti:
    """A CUDA context of its own and the profiler calls on it. Most return a result name, or a dict with one."""

    def __init__(self, nv, load=True):
        ok(nv.InitializeHost())
        self.nv, self.lib, self.context = nv, C.CDLL("libcupti.so.13"), next(_handles)
        if not NO_GRAPHICS:
            self.cuda = C.CDLL("libcuda.so.1")
            self.cu("cuInit", 0)
        if load:
            ok(self.call("Initialize"))
        if not NO_GRAPHICS:
            context, self.memory = P(), C.c_uint64()
            self.cu("cuCtxCreate_v2", C.byref(context), 0, 0)
            self.cu("cuMemAlloc_v2", C.byref(self.memory), C.c_size_t(4096))
            self.context = context.value

    def cu(self, name, *args):
        if result := getattr(self.cuda, name)(*args):
            raise RuntimeError(f"{name}: {result}")

    def work(self):
        if not NO_GRAPHICS:
            self.cu("cuCtxSetCurrent", P(self.context))
            self.cu("cuMemsetD32_v2", self.memory, 7, C.c_size_t(1024))

    def wait(self):
        if not NO_GRAPHICS:
            self.cu("cuCtxSetCurrent", P(self.context))
            self.cu("cuCtxSynchronize")

    def struct(self, short, **fields):
        if short not in _types:
            layout = [item.partition(":") for item in ("structSize pPriv " + CUPTI_LAYOUTS[short]).split()]
            _types[short] = type(
                short, (C.Structure,), {"_fields_": [(name, _WIDTHS[width]) for name, _, width in layout]}
            )
        params = _types[short]()
        last = getattr(_types[short], params._fields_[-1][0])
        params.structSize = last.offset + last.size
        for key, item in {**({"ctx": self.context} if hasattr(params, "ctx") else {}), **fields}.items():
            getattr(params, key)
            setattr(params, key, item if isinstance(item, int) else self.nv.address(item))
        return params

    def call(self, short, **fields):
        params = self.struct(short, **fields)
        code = getattr(self.lib, "cuptiProfiler" + short)(C.byref(params))
        params.status = CUPTI_RESULTS.get(code, code)
        return params

    def options(self, **fields):
        options = self.struct("CounterDataImageOptions", **fields)
        return {"pOptions": options, "sizeofCounterDataImageOptions": options.structSize}

    def image_call(self, short, **fields):
        return self.call("CounterDataImage" + short, **fields)

    def config(self, groups=ONE_PASS, **how):
        return Config(self.nv, "CUDA", groups, **how)

    def begin_session(self, image, ranges=16, **fields):
        return self.call(
            "BeginSession",
            **{
                **image.fields,
                "range": USER_RANGE,
                "replayMode": USER_REPLAY,
                "maxRangesPerPass": ranges,
                "maxLaunchesPerPass": ranges,
                **fields,
            },
        ).status

    def end_session(self):
        return self.call("EndSession").status

    def set_config(self, config, levels=1, first=1, **fields):
        return self.call(
            "SetConfig",
            **{
                "pConfig": config.data,
                "configSize": config.size,
                "minNestingLevel": first,
                "numNestingLevels": levels,
                "targetNestingLevel": first,
                **fields,
            },
        ).status

    def clear_config(self):
        return self.call("UnsetConfig").status

    def begin_pass(self):
        return self.call("BeginPass").status

    def end_pass(self):
        params = self.call("EndPass")
        return (
            params.status
            if params.status != "SUCCESS"
            else {
                "status": params.status,
                "passIndex": params.passIndex,
                "targetNestingLevel": params.targetNestingLevel,
                "allPassesSubmitted": bool(params.allPassesSubmitted),
            }
        )

    def push(self, name, length=0):
        return self.call("PushRange", pRangeName=name, rangeNameLength=length).status

    def pop(self):
        return self.call("PopRange").status

    def flush(self):
        """Decode every pass that has ended."""
        params = self.call("FlushCounterData")
        return (
            params.status
            if params.status != "SUCCESS"
            else {
                "status": params.status,
                "numRangesDropped": params.numRangesDropped,
                "traceBytesDropped": params.numTraceBytesDropped > 0,
            }
        )

    def decode(self):
        """Wait for the GPU, then ask whether a pass has been collected."""
        self.wait()
        params = self.call("IsPassCollected")
        return (
            params.status
            if params.status != "SUCCESS"
            else {
                "status": params.status,
                "onePassCollected": bool(params.onePassCollected),
                "allPassesCollected": bool(params.allPassesCollected),
                "numRangesDropped": params.numRangesDropped,
                "traceBytesDropped": params.numTraceBytesDropped > 0,
            }
        )

    def availability(self):
        size = ok(self.call("GetCounterAvailability")).counterAvailabilityImageSize
        data = words(size)
        return self.call(
            "GetCounterAvailability", counterAvailabilityImageSize=size, pCounterAvailabilityImage=data
        ).status, data

    def start(self, groups=ONE_PASS, levels=1, first=1, image=None, config=None, **session):
        """Begin a session and set a config. Returns the config and the session's image."""
        made = self.config(groups, **(config or {}))
        target = Image(self, made, **(image or {}))
        if (seen := (self.begin_session(target, **session), self.set_config(made, levels, first))) != ("SUCCESS",) * 2:
            raise RuntimeError(f"start: {seen}")
        return made, target

    def play(self, tree):
        """Push, work and pop through a list of names and (name, children) pairs. Returns the refusals."""
        refused = []
        for node in tree:
            name, children = node if isinstance(node, tuple) else (node, [])
            if (status := self.push(name)) != "SUCCESS":
                refused.append(["push", status])
            self.work()
            refused += self.play(children)
            if (status := self.pop()) != "SUCCESS":
                refused.append(["pop", status])
        return refused

    def one_pass(self, tree=("a",), flush=False):
        seen = {"begin": self.begin_pass()}
        if seen["begin"] != "SUCCESS":
            return seen
        if refused := self.play(tree):
            seen["refused"] = refused
        seen["end"] = self.end_pass()
        if flush:
            seen["flush"] = self.flush()
        return seen

    def passes(self, count, tree=("a",), flush=False):
        return [self.one_pass(tree, flush) for _ in range(count)]

    def finish(self, image, **seen):
        return {**seen, "flush": self.flush(), "ranges": image.ranges(), "end_session": self.end_session()}
