"""NVPW on a GPU, through CUPTI, since CUDA alone needs no window or pipeline. No case changes the clocks."""

import ctypes
from typing import Any

from fakeperf.binding import Binding, StatusError, buffer, text
from fakeperf.contract.cases.nvpw_host import METRICS, evaluator, note_collected
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.cupti.api import cupti_surface
from fakeperf.nvpw import client

USER_RANGE, USER_REPLAY, MAX_PASSES = 2, 3, 64


def start_cupti(nv: Observer) -> Observer:
    """With the first GPU's context current."""
    cuda, context = nv.load("libcuda.so.1"), ctypes.c_void_p()
    if cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) or cuda.cuCtxSetCurrent(context):
        nv.note("cuInit", "gave a context", False)
        raise StatusError("cuInit", "no context")
    major = nv.abi.version.removeprefix("cuda-").partition(".")[0]
    soname = "libcupti.so.11.7" if major == "11" else f"libcupti.so.{major}" if major.isdecimal() else "libcupti.so"
    cupti = nv.beside(soname, cupti_surface(nv.abi.version).abi)
    cupti.cuptiProfilerInitialize()
    return cupti


def new_cupti_image(cupti: Binding, prefix: Any) -> dict[str, Any]:
    limits = {"maxNumRanges": 4, "maxNumRangeTreeNodes": 4, "maxRangeNameLength": 16}
    options = cupti.struct(
        "CUpti_Profiler_CounterDataImageOptions", pCounterDataPrefix=prefix, counterDataPrefixSize=len(prefix), **limits
    )
    described = {"pOptions": options, "sizeofCounterDataImageOptions": options.structSize}
    size = cupti.cuptiProfilerCounterDataImageCalculateSize(**described).counterDataImageSize
    image = {"pCounterDataImage": buffer(size), "counterDataImageSize": size}
    cupti.cuptiProfilerCounterDataImageInitialize(**described, **image)
    size = cupti.cuptiProfilerCounterDataImageCalculateScratchBufferSize(**image).counterDataScratchBufferSize
    image |= {"pCounterDataScratchBuffer": buffer(size), "counterDataScratchBufferSize": size}
    cupti.cuptiProfilerCounterDataImageInitializeScratchBuffer(**image)
    return image


def _run_pass(cupti: Observer) -> bool:
    cupti.cuptiProfilerBeginPass()
    cupti.cuptiProfilerEnableProfiling()
    for name in ("outer", "inner"):
        cupti.cuptiProfilerPushRange(pRangeName=name)
    for _ in range(2):
        cupti.cuptiProfilerPopRange()
    cupti.cuptiProfilerDisableProfiling()
    return bool(cupti.cuptiProfilerEndPass().allPassesSubmitted)


@case("nvpw", Needs.GPU)
def nested_ranges(nv: Observer) -> None:
    cupti = start_cupti(nv)
    # The GPU need not be one of fakeperf's, so its names are not noted.
    quiet = nv.quiet
    quiet.InitializeTarget()
    with evaluator(quiet, "CUDA", text(quiet.Device_GetNames(deviceIndex=0).pChipName) or "") as made:
        config, prefix, _ = client.configure(quiet, made, METRICS[:1], METRICS[1:2])
        image = new_cupti_image(cupti, prefix)
        cupti.cuptiProfilerBeginSession(
            range=USER_RANGE, replayMode=USER_REPLAY, maxRangesPerPass=4, maxLaunchesPerPass=4, **image
        )
        try:
            levels = {"minNestingLevel": 1, "numNestingLevels": 2, "targetNestingLevel": 1}
            cupti.cuptiProfilerSetConfig(pConfig=config, configSize=len(config), **levels)
            any(_run_pass(cupti) for _ in range(MAX_PASSES))
            cupti.cuptiProfilerFlushCounterData()
            cupti.cuptiProfilerUnsetConfig()
        finally:
            cupti.cuptiProfilerEndSession()
        note_collected(nv, made.read(image["pCounterDataImage"], METRICS[:2]))
    cupti.cuptiProfilerDeInitialize()
