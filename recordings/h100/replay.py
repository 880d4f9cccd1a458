"""Profiles the measured kernels on fakeperf's `h100`, which is told only each one's work, and compares the values."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

import fakeperf
from fakeperf.binding import Binding
from fakeperf.nvpw import client
from recordings.h100 import measured
from recordings.h100.measured import Values

SHAPES = ("mixed", "compute-bound", "memory-bound", "copy")
Comparison = tuple[bool, str]
"""Whether two values agree, and what they were."""

_USER_RANGE, _USER_REPLAY, _ROOM = 2, 3, 32
_L1_HIT_RATE = "l1tex__t_sector_hit_rate.ratio"
_FP32_OPS = {"fadd": 1, "fmul": 1, "ffma": 2}


def work_of(values: Values) -> dict[str, Any]:
    """All that fakeperf is told of a kernel or a workload."""
    work = {
        "duration": values["gpu__time_duration.sum"] / 1e9,
        "bytes_read": int(values["dram__bytes_read.sum"]),
        "bytes_written": int(values["dram__bytes_write.sum"]),
        "l2_hit_rate": min(values["lts__t_sector_hit_rate.ratio"], 1),
        "instructions": int(values["smsp__inst_executed.sum"]),
    }
    if _L1_HIT_RATE not in values:
        return work
    fp32_ops = sum(
        ops * values[f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum"] for op, ops in _FP32_OPS.items()
    )
    return work | {"l1_hit_rate": min(values[_L1_HIT_RATE], 1), "fp32_ops": int(fp32_ops)}


def profile(metrics: list[str]) -> dict[str, Values]:
    """The metrics of each kernel and workload, each shape and the shapes' parent."""
    told = measured.kernels() | measured.workloads()
    with fakeperf.Machine("h100", nvpw="cuda-13.0", cupti=True, drop_ins=False) as machine:
        for shape in SHAPES:
            machine.work(f"frame/{shape}", shape)
        for name, values in told.items():
            machine.work(name, **work_of(values))
        frame: client.Frame = {"frame": {shape: {} for shape in SHAPES}, **{name: {} for name in told}}
        nv, cupti = machine.binding(), machine.binding("libcupti.so")
        nv.InitializeHost()
        cupti.cuptiProfilerInitialize()
        with client.Evaluator(nv, "GH100", "CUDA") as evaluator:
            return evaluator.read(_collect(cupti, client.configure(nv, evaluator, metrics), frame), metrics)


def _new_image(cupti: Binding, prefix: "ctypes.Array[ctypes.c_char]") -> dict[str, object]:
    limits = dict.fromkeys(("maxNumRanges", "maxNumRangeTreeNodes", "maxRangeNameLength"), _ROOM)
    options = cupti.struct(
        "CUpti_Profiler_CounterDataImageOptions", pCounterDataPrefix=prefix, counterDataPrefixSize=len(prefix), **limits
    )
    described = {"pOptions": options, "sizeofCounterDataImageOptions": options.structSize}
    size = cupti.cuptiProfilerCounterDataImageCalculateSize(**described).counterDataImageSize
    image = {"pCounterDataImage": ctypes.create_string_buffer(size), "counterDataImageSize": size}
    cupti.cuptiProfilerCounterDataImageInitialize(**described, **image)
    size = cupti.cuptiProfilerCounterDataImageCalculateScratchBufferSize(**image).counterDataScratchBufferSize
    image |= {"pCounterDataScratchBuffer": ctypes.create_string_buffer(size), "counterDataScratchBufferSize": size}
    cupti.cuptiProfilerCounterDataImageInitializeScratchBuffer(**image)
    return image


def _collect(cupti: Binding, configuration: client.Configuration, frame: client.Frame) -> object:
    def push(ranges: client.Frame) -> None:
        for name, children in ranges.items():
            cupti.cuptiProfilerPushRange(pRangeName=name)
            push(children)
            cupti.cuptiProfilerPopRange()

    config, prefix, _ = configuration
    image = _new_image(cupti, prefix)
    cupti.cuptiProfilerBeginSession(
        range=_USER_RANGE, replayMode=_USER_REPLAY, maxRangesPerPass=_ROOM, maxLaunchesPerPass=_ROOM, **image
    )
    cupti.cuptiProfilerSetConfig(
        pConfig=config, configSize=len(config), minNestingLevel=1, numNestingLevels=2, targetNestingLevel=1
    )
    submitted = False
    while not submitted:
        cupti.cuptiProfilerBeginPass()
        cupti.cuptiProfilerEnableProfiling()
        push(frame)
        cupti.cuptiProfilerDisableProfiling()
        submitted = cupti.cuptiProfilerEndPass().allPassesSubmitted
        cupti.cuptiProfilerFlushCounterData()
    cupti.cuptiProfilerUnsetConfig()
    cupti.cuptiProfilerEndSession()
    return image["pCounterDataImage"]


def _counts_near(replayed: dict[str, Values], real: dict[str, Values]) -> Iterator[Comparison]:
    for name, values in real.items():
        for metric, value in values.items():
            if metric.endswith(".sum") and value > 1000:
                yield value / 2 <= replayed[name][metric] <= value * 2, _shown(name, metric, value, replayed[name])


def _zeros(replayed: dict[str, Values]) -> Iterator[Comparison]:
    for name, kernel in measured.kernels().items():
        for metric, value in kernel.items():
            if metric.endswith(".sum") and value == 0:
                yield replayed[name][metric] == 0, _shown(name, metric, value, replayed[name])


def _throughputs(replayed: dict[str, Values]) -> Iterator[Comparison]:
    for name, kernel in measured.kernels().items():
        for metric, value in kernel.items():
            if metric.endswith("elapsed"):
                yield 0 <= replayed[name][metric] <= 100, _shown(name, metric, value, replayed[name])


def _peaks(replayed: Values) -> Iterator[Comparison]:
    for metric, peak in measured.peaks().items():
        yield math.isclose(replayed[metric], peak, rel_tol=0.01), _shown("any", metric, peak, replayed)


def _identities(ranges: list[Values]) -> Iterator[Comparison]:
    for identity in measured.identities():
        if tried := [sides for values in ranges if (sides := identity.sides(values.__getitem__))]:
            yield all(math.isclose(*sides, rel_tol=0.01) for sides in tried), str(identity)


def _shown(name: str, metric: str, real: float, replayed: Values) -> str:
    return f"{name} {metric}: real {real:g}, fakeperf {replayed[metric]:g}"


def comparisons() -> dict[str, Iterator[Comparison]]:
    """Under the names that docs/agreement.md gives them."""
    kernels, others = measured.kernels(), measured.workloads()
    totals = [metric for values in others.values() for metric in values if metric.endswith(".sum")]
    replayed = profile(list(dict.fromkeys([*kernels["copy"], *measured.peaks(), *totals])))
    return {
        "counts": _counts_near(replayed, kernels),
        "zeros": _zeros(replayed),
        "identities": _identities([values for name, values in replayed.items() if name not in others]),
        "throughputs": _throughputs(replayed),
        "peaks": _peaks(replayed["copy"]),
        "other-counts": _counts_near(replayed, others),
    }
