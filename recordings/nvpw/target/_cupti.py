"""The range profiler behind CUPTI.

On real hardware, never push a range in a session unless a pass is running: the call is accepted and the GPU faults.
"""

import ctypes as C

from recordings.nvpw.steps import NO_GRAPHICS, made_up_handles, ok, words
from recordings.nvpw.target._steps import ONE_PASS, Config, Image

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
        self.nv, self.lib, self.context = nv, C.CDLL("libcupti.so.13"), next(made_up_handles)
        if not NO_GRAPHICS:
            self.cuda = C.CDLL("libcuda.so.1")
            self.cu("cuInit", 0)
        if load:
            ok(self.call("Initialize"))
        if not NO_GRAPHICS:
            context, self.memory = C.c_void_p(), C.c_uint64()
            self.cu("cuCtxCreate_v2", C.byref(context), 0, 0)
            self.cu("cuMemAlloc_v2", C.byref(self.memory), C.c_size_t(4096))
            self.context = context.value

    def cu(self, name, *args):
        if result := getattr(self.cuda, name)(*args):
            raise RuntimeError(f"{name}: {result}")

    def work(self):
        if not NO_GRAPHICS:
            self.cu("cuCtxSetCurrent", C.c_void_p(self.context))
            self.cu("cuMemsetD32_v2", self.memory, 7, C.c_size_t(1024))

    def wait(self):
        if not NO_GRAPHICS:
            self.cu("cuCtxSetCurrent", C.c_void_p(self.context))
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
        if params.status != "SUCCESS":
            return params.status
        return {
            "status": params.status,
            "passIndex": params.passIndex,
            "targetNestingLevel": params.targetNestingLevel,
            "allPassesSubmitted": bool(params.allPassesSubmitted),
        }

    def push(self, name, length=0):
        return self.call("PushRange", pRangeName=name, rangeNameLength=length).status

    def pop(self):
        return self.call("PopRange").status

    def flush(self):
        """Decode every pass that has ended."""
        params = self.call("FlushCounterData")
        if params.status != "SUCCESS":
            return params.status
        return {
            "status": params.status,
            "numRangesDropped": params.numRangesDropped,
            "traceBytesDropped": params.numTraceBytesDropped > 0,
        }

    def decode(self):
        """Wait for the GPU, then ask whether a pass has been collected."""
        self.wait()
        params = self.call("IsPassCollected")
        if params.status != "SUCCESS":
            return params.status
        return {
            "status": params.status,
            "onePassCollected": bool(params.onePassCollected),
            "allPassesCollected": bool(params.allPassesCollected),
            "numRangesDropped": params.numRangesDropped,
            "traceBytesDropped": params.numTraceBytesDropped > 0,
        }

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
