"""CUPTI's host calls, in the libcupti that lies beside an NVPW library. They need no GPU."""

import ctypes
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from fakeperf.abi.local_memory import c_function
from fakeperf.binding import buffer, texts
from fakeperf.contract.cases.nvpw_host import CHIP, METRICS, combiner, digest, evaluator
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.cupti.api import cupti_surface
from fakeperf.nvidia.catalog import MetricType
from fakeperf.nvpw import client

CUPTI_SONAME = "libcupti.so.13"
RANGES, SAMPLING = _PROFILERS = (0, 1)
_UNKNOWN = "no__such_metric.sum"

host_case = partial(case, "nvpw", cupti_function="cuptiProfilerHostInitialize")


def _cupti(nv: Observer) -> Observer:
    return nv.beside(CUPTI_SONAME, cupti_surface(nv.abi.version).abi)


@contextmanager
def host_object(cupti: Observer, profiler: int = RANGES, chip: str = CHIP) -> Iterator[dict[str, int]]:
    own = {"pHostObject": cupti.cuptiProfilerHostInitialize(profilerType=profiler, pChipName=chip).pHostObject}
    try:
        yield own
    finally:
        cupti.cuptiProfilerHostDeinitialize(**own)


def named(metrics: Sequence[str]) -> dict[str, Any]:
    return {"ppMetricNames": list(metrics), "numMetrics": len(metrics)}


def config_image(cupti: Observer, own: dict[str, int]) -> Any:
    """Its passes are counted too."""
    size = cupti.cuptiProfilerHostGetConfigImageSize(**own).configImageSize
    image = {"pConfigImage": buffer(size), "configImageSize": size}
    cupti.cuptiProfilerHostGetConfigImage(**own, **image)
    cupti.cuptiProfilerHostGetNumOfPasses(**image)
    return image["pConfigImage"]


@host_case()
def chips(nv: Observer) -> None:
    cupti = _cupti(nv)
    listed = cupti.cuptiProfilerHostGetSupportedChips()
    names = texts(listed.ppChipNames, listed.numChips)
    cupti.note("cuptiProfilerHostGetSupportedChips", "ppChipNames", names)
    for name in (*names, "XY100"):
        for profiler in _PROFILERS:
            cupti.unchecked.cuptiProfilerHostGetMaxNumHardwareMetricsPerPass(profilerType=profiler, pChipName=name)


@host_case()
def metrics(nv: Observer) -> None:
    cupti = _cupti(nv)
    for profiler in _PROFILERS:
        with host_object(cupti, profiler, "GH100") as own:
            for kind in MetricType:
                listed = cupti.cuptiProfilerHostGetBaseMetrics(metricType=kind, **own)
                names = texts(listed.ppMetricNames, listed.numMetrics)
                cupti.note("cuptiProfilerHostGetBaseMetrics", "ppMetricNames", digest(names))
                found = cupti.cuptiProfilerHostGetSubMetrics(metricType=kind, pMetricName=names[-1], **own)
                suffixes = texts(found.ppSubMetrics, found.numOfSubmetrics)
                cupti.note("cuptiProfilerHostGetSubMetrics", "ppSubMetrics", suffixes)
                for suffix in ("", *suffixes[:11]):
                    cupti.cuptiProfilerHostGetMetricProperties(pMetricName=f"{names[-1]}{suffix}", **own)
            for name in (_UNKNOWN, "sm__throughput.avg"):
                cupti.unchecked.cuptiProfilerHostGetMetricProperties(pMetricName=name, **own)


@host_case()
def configs(nv: Observer) -> None:
    cupti = _cupti(nv)
    for profiler in _PROFILERS:
        with host_object(cupti, profiler) as own:
            cupti.cuptiProfilerHostConfigAddMetrics(**named(METRICS[:2]), **own)
            config_image(cupti, own)


@host_case()
def result_names(nv: Observer) -> None:
    cupti, name = _cupti(nv), ctypes.c_char_p()
    for code in (*range(47), 500, 999):
        cupti.unchecked.cuptiGetResultString(code, name)
        cupti.note("cuptiGetResultString", "str", (name.value or b"").decode())
        cupti.unchecked.cuptiGetErrorMessage(code, name)


@host_case(Needs.NO_GPU_TO_HARM)
def surprises(nv: Observer) -> None:
    cupti = _cupti(nv)
    lax = cupti.unchecked
    lax.cuptiProfilerHostInitialize(pChipName=CHIP.lower())
    for header in ({"structSize": 0}, {"structSize": 40}, {"pPriv": 8}):
        lax.cuptiProfilerHostGetSupportedChips(**header)
    with host_object(cupti) as own:
        lax.cuptiProfilerHostGetConfigImageSize(**own)
        lax.cuptiProfilerHostGetSubMetrics(metricType=MetricType.RATIO, pMetricName=METRICS[0], **own)
        for batch in (METRICS[:1], (), METRICS[:1], (_UNKNOWN,), METRICS[:1]):
            lax.cuptiProfilerHostConfigAddMetrics(**named(batch), **own)
            lax.cuptiProfilerHostGetBaseMetrics(metricType=MetricType.THROUGHPUT, **own)
        config_image(cupti, own)
        lax.cuptiProfilerHostGetConfigImage(pConfigImage=buffer(8), configImageSize=8, **own)


@host_case(Needs.NO_GPU_TO_HARM)
def uncollected_ranges(nv: Observer) -> None:
    """Only NVPW's combiner can make ranges with no GPU. Its images are of PM sampling's family."""
    cupti = _cupti(nv)
    with host_object(cupti, SAMPLING) as own, evaluator(nv) as made:
        block = client.new_image(nv, client.configure(nv, made, METRICS).prefix)["pCounterDataImage"]
        with combiner(nv, block) as combining:
            nv.CounterDataCombiner_CreateRange(ppDescriptions=["a", "b"], numDescriptions=2, **combining)
        image = {"pCounterDataImage": block, "counterDataImageSize": len(block)}
        for index in range(2):
            found = cupti.unchecked.cuptiProfilerHostGetRangeName(rangeIndex=index, delimiter="::", **image)
            c_function("free")(ctypes.c_void_p(found.pRangeName))
        for batch in ((METRICS[0], _UNKNOWN), METRICS[:2]):
            values = (ctypes.c_double * len(batch))()
            cupti.unchecked.cuptiProfilerHostEvaluateToGpuValues(pMetricValues=values, **named(batch), **image, **own)
            cupti.note("cuptiProfilerHostEvaluateToGpuValues", "is NaN", list(map(math.isnan, values)))
