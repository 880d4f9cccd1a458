"""NVPW's host half, used correctly. It needs no GPU."""

import ctypes
import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fakeperf.binding import buffer, numbers, texts
from fakeperf.contract.capture.host import PROPERTY_CALLS, SDK_API_SET, chip_names, metric_names, raw_metrics_config
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.nvidia.catalog import Activity, Family, MetricType
from fakeperf.nvpw import client
from fakeperf.nvpw.client import raw_requests

CHIP = "GA102"
METRICS = ("gpu__time_duration.sum", "smsp__inst_executed.sum", "l1tex__t_sector_hit_rate.pct")
_THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"


def digest(names: Sequence[str | None]) -> str:
    return f"{len(names)} names, hash {hashlib.blake2b(repr(names).encode(), digest_size=4).hexdigest()}"


@contextmanager
def evaluator(nv: Observer, api: str = "VK", chip: str = CHIP) -> Iterator[client.Evaluator]:
    nv.InitializeHost()
    with client.Evaluator(nv, chip, api) as made:
        yield made


@case("nvpw")
def startup(nv: Observer) -> None:
    nv.InitializeHost()
    nv.note("GetSupportedChipNames", "ppChipNames", chip_names(nv))
    for name in ("NVPW_InitializeHost", "NVPW_NoSuchFunction"):
        nv.NVPA_GetProcAddress(name)
    nv.unchecked.QueryVersionNumber(apiSet=SDK_API_SET)


@case("nvpw", Needs.NO_GPU)
def no_driver(nv: Observer) -> None:
    nv.InitializeHost()
    nv.InitializeTarget()
    nv.GetDeviceCount()


@case("nvpw")
def catalogs(nv: Observer) -> None:
    for chip, api in (("TU104", "OpenGL"), (CHIP, "VK"), (CHIP, "CUDA"), ("GA100", "CUDA")):
        with evaluator(nv, api, chip) as made:
            for kind in MetricType:
                names = metric_names(nv, made.handle, kind)
                nv.note("MetricsEvaluator_GetMetricNames", f"names on {chip} for {api}", digest(names))
                found = nv.MetricsEvaluator_GetSupportedSubmetrics(pMetricsEvaluator=made.handle, metricType=kind)
                submetrics = numbers(ctypes.c_uint16, found.pSupportedSubmetrics, found.numSupportedSubmetrics)
                nv.note("MetricsEvaluator_GetSupportedSubmetrics", "pSupportedSubmetrics", submetrics)


@case("nvpw")
def metric_properties(nv: Observer) -> None:
    with evaluator(nv) as made:
        own = {"pMetricsEvaluator": made.handle}
        nv.unchecked.MetricsEvaluator_GetMetricTypeAndIndex(pMetricName="no__such_metric", **own)
        for metric in (*METRICS, _THROUGHPUT, "smsp__inst_executed.avg.per_second"):
            found = nv.MetricsEvaluator_GetMetricTypeAndIndex(pMetricName=metric, **own)
            getter, index = PROPERTY_CALLS[found.metricType]
            properties = getattr(nv, f"MetricsEvaluator_{getter}")(**{index: found.metricIndex}, **own)
            nv.MetricsEvaluator_HwUnitToString(hwUnit=properties.hwUnit, **own)
            raws = sorted(made.raw_counters([metric]))
            nv.note("MetricsEvaluator_GetMetricRawDependencies", f"of {metric}", digest(raws))
            factors = (nv.type("NVPW_DimUnitFactor") * 8)()
            units = nv.MetricsEvaluator_GetMetricDimUnits(
                pMetricEvalRequest=made.requests([metric])["pMetricEvalRequests"],
                metricEvalRequestStructSize=nv.size("NVPW_MetricEvalRequest"),
                pDimUnits=factors,
                numDimUnits=len(factors),
                dimUnitFactorStructSize=nv.size("NVPW_DimUnitFactor"),
                **own,
            )
            for factor in factors[: units.numDimUnits]:
                nv.note("MetricsEvaluator_GetMetricDimUnits", f"exponent in {metric}", factor.exponent)
                nv.MetricsEvaluator_DimUnitToString(dimUnit=factor.dimUnit, **own)


@case("nvpw")
def configs(nv: Observer) -> None:
    for api in ("VK", "OpenGL", "CUDA"):
        with evaluator(nv, api) as made:
            for groups in ([METRICS[:1]], [METRICS], [METRICS[:1], METRICS[1:]]):
                config = client.configure(nv, made, *groups).config
                nv.Config_GetNumPasses_V2(pConfig=config)
                nv.Config_GetNumPasses(pConfig=config)


@case("nvpw")
def pass_limit(nv: Observer) -> None:
    with evaluator(nv) as made, raw_metrics_config(nv, CHIP, Family.GRAPHICS, Activity.PROFILER) as handle:
        own = {"pRawMetricsConfig": handle}
        nv.RawMetricsConfig_BeginPassGroup(maxPassCount=1, **own)
        last = nv.RawMetricsConfig_GetNumMetrics(**own).numMetrics - 1
        nv.RawMetricsConfig_GetMetricProperties(metricIndex=last, **own)
        nv.RawMetricsConfig_GetMetricProperties_V2(metricIndex=last, **own)
        for metric in (METRICS[0], _THROUGHPUT):
            requests = raw_requests(nv, made.raw_counters([metric]))
            if nv.RawMetricsConfig_IsAddMetricsPossible(**requests, **own).isPossible:
                nv.RawMetricsConfig_AddMetrics(**requests, **own)
        nv.RawMetricsConfig_EndPassGroup(**own)
        nv.RawMetricsConfig_GetNumPasses(**own)


@contextmanager
def combiner(nv: Observer, image: Any) -> Iterator[dict[str, int]]:
    own = {"pCounterDataCombiner": nv.CounterDataCombiner_Create(pCounterDataDst=image).pCounterDataCombiner}
    try:
        yield own
    finally:
        nv.CounterDataCombiner_Destroy(**own)


@case("nvpw")
def images(nv: Observer) -> None:
    with evaluator(nv) as made:
        prefix = client.configure(nv, made, METRICS).prefix
        source = client.new_image(nv, prefix)["pCounterDataImage"]
        described = {"pCounterDataPrefix": prefix, "counterDataPrefixSize": len(prefix), "pCounterDataSrc": source}
        described |= {"maxNumRanges": 4, "maxNumRangeTreeNodes": 8, "maxRangeNameLength": 16}
        copy = buffer(nv.CounterData_CalculateCounterDataImageCopySize(**described).copyDataImageCounterSize)
        nv.CounterData_InitializeCounterDataImageCopy(pCounterDataDst=copy, **described)
        nv.CounterData_GetChipName(pCounterDataImage=copy, counterDataImageSize=len(copy))
        for image in (source, copy):
            with combiner(nv, image) as own:
                for path in (["a"], ["a", "b"], ["a"]):
                    nv.CounterDataCombiner_CreateRange(ppDescriptions=path, numDescriptions=len(path), **own)
        with combiner(nv, copy) as own:
            pair = {"rangeIndexDst": 0, "pCounterDataSrc": source, "rangeIndexSrc": 1, **own}
            nv.CounterDataCombiner_SumIntoRange(**pair)
            nv.CounterDataCombiner_AccumulateIntoRange(dstMultiplier=1, srcMultiplier=2, **pair)
            nv.CounterDataCombiner_WeightedSumIntoRange(dstMultiplier=0.5, srcMultiplier=0.5, **pair)
        nv.note("Profiler_CounterData_GetRangeDescriptions", "paths", client.range_paths(nv, copy))


@case("nvpw")
def legacy_context(nv: Observer) -> None:
    nv.InitializeHost()
    own = {"pMetricsContext": nv.CUDA_MetricsContext_Create(pChipName=CHIP).pMetricsContext}
    listed = nv.MetricsContext_GetCounterNames_Begin(**own)
    nv.note("MetricsContext_GetCounterNames_Begin", "names", digest(texts(listed.ppCounterNames, listed.numCounters)))
    nv.MetricsContext_GetCounterNames_End(**own)
    nv.MetricsContext_Destroy(**own)


def note_collected(nv: Observer, table: dict[str, dict[str, float]]) -> None:
    """Values are synthetic, so only which of them exist can agree."""
    collected = {path: [not math.isnan(value) for value in row.values()] for path, row in table.items()}
    nv.note("MetricsEvaluator_EvaluateToGpuValues", "which values are numbers", collected)
