"""Peak rates and instance counts: the only values that a library shows with no GPU."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from fakeperf.binding import Binding, buffer, text
from fakeperf.contract.capture.evaluator import Evaluator
from fakeperf.contract.capture.host import SUCCESS, exports, has_builder, has_evaluator
from fakeperf.nvidia.catalog import Catalogs, Family, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.catalog.store import FIRST_CATALOG

PEAK_SUBMETRIC = {MetricType.COUNTER: Submetric.PEAK_SUSTAINED, MetricType.RATIO: Submetric.MAX_RATE}


class LegacyProperties(NamedTuple):
    peak: float = math.nan
    burst_peak: float = math.nan
    units: str | None = None


class LegacyContext:
    """The CUDA MetricsContext. Where the library has none (13.0), every answer is unknown."""

    def __init__(self, nv: Binding, chip: str) -> None:
        self._nv = nv
        self._handle = 0
        if exports(nv, "CUDA_MetricsContext_Create") and has_evaluator(nv, chip, Family.COMPUTE):
            self._handle = nv.CUDA_MetricsContext_Create(pChipName=chip).pMetricsContext

    @property
    def exists(self) -> bool:
        return bool(self._handle)

    def close(self) -> None:
        if self._handle:
            self._nv.MetricsContext_Destroy(pMetricsContext=self._handle)

    def properties(self, name: str) -> LegacyProperties:
        if not self._handle:
            return LegacyProperties()
        got = self._nv.unchecked.MetricsContext_GetMetricProperties_Begin(
            pMetricsContext=self._handle, pMetricName=name
        )
        if got.status != SUCCESS:
            return LegacyProperties()
        properties = LegacyProperties(got.gpuSustainedRate, got.gpuBurstRate, text(got.pDimUnits))
        self._nv.MetricsContext_GetMetricProperties_End(pMetricsContext=self._handle)
        return properties

    def instances(self, counter: str) -> int | None:
        """How many instances a counter sums over, if its peak tells."""
        one, total = (self.properties(f"{counter}.{rollup}").burst_peak for rollup in ("avg", "sum"))
        return round(total / one) if 0 < one < math.inf and math.isfinite(total) else None


def graphics_peaks(nv: Binding, chip: str) -> dict[str, float]:
    """By base name, as evaluated on an image that no device has written. Only graphics APIs make one with no GPU."""
    if not (has_evaluator(nv, chip, Family.GRAPHICS) and has_builder(nv, chip)):
        return {}
    evaluator, image = Evaluator(nv, chip, Family.GRAPHICS), _image_with_one_range(nv, chip)
    source = {"pCounterDataImage": image, "counterDataImageSize": len(image)}
    evaluator.call("SetDeviceAttributes", **source)
    peaks: dict[str, float] = {}
    for metric_type, submetric in PEAK_SUBMETRIC.items():
        names = evaluator.names(metric_type)
        requests = [Request(metric_type, index, Rollup.AVG, submetric) for index in range(len(names))]
        peaks.update(zip(names, _evaluate(evaluator, requests, source), strict=True))
    return peaks


def with_borrowed_peaks(own: dict[str, float], chip: str, family: Family, evaluator: Evaluator) -> dict[str, float]:
    """For a library with no legacy context, which shows 0 for a peak that depends on the device.

    Those, and the ones it does not show, come from the last library that had one, for this chip or its nearest.
    """
    catalogs, wanted = Catalogs(FIRST_CATALOG), set(evaluator.names(MetricType.COUNTER))
    candidates = [each for each in catalogs.chips if each.has_evaluator(family)]
    nearest = max(
        candidates,
        key=lambda each: (each.name == chip, len(wanted.intersection(each.metrics(family).names(MetricType.COUNTER)))),
    ).metrics(family)
    return own | {
        name: nearest.metric(kind, index).peak
        for kind in PEAK_SUBMETRIC
        for index, name in enumerate(nearest.names(kind))
        if not own.get(name, 0) > 0
    }


def _evaluate(evaluator: Evaluator, requests: Sequence[Request], source: dict[str, Any]) -> list[float]:
    values = (ctypes.c_double * len(requests))()
    if requests:
        fields = evaluator.request_fields(requests)
        evaluator.call("EvaluateToGpuValues", **fields, **source, isolated=1, pMetricValues=values)
    return list(values)


def _image_with_one_range(nv: Binding, chip: str) -> Any:
    builder = {"pCounterDataBuilder": nv.CounterDataBuilder_Create(pChipName=chip).pCounterDataBuilder}
    prefix = buffer(nv.CounterDataBuilder_GetCounterDataPrefix(**builder).bytesCopied)
    nv.CounterDataBuilder_GetCounterDataPrefix(**builder, bytesAllocated=len(prefix), pBuffer=prefix)
    nv.CounterDataBuilder_Destroy(**builder)
    options = nv.struct(
        "NVPW_VK_Profiler_CounterDataImageOptions",
        pCounterDataPrefix=prefix,
        counterDataPrefixSize=len(prefix),
        maxNumRanges=1,
        maxNumRangeTreeNodes=1,
        maxRangeNameLength=8,
    )
    fields = {"pOptions": options, "counterDataImageOptionsSize": options.structSize}
    image = buffer(nv.VK_Profiler_CounterDataImage_CalculateSize(**fields).counterDataImageSize)
    nv.VK_Profiler_CounterDataImage_Initialize(**fields, counterDataImageSize=len(image), pCounterDataImage=image)
    combiner = {"pCounterDataCombiner": nv.CounterDataCombiner_Create(pCounterDataDst=image).pCounterDataCombiner}
    nv.CounterDataCombiner_CreateRange(**combiner, numDescriptions=1, ppDescriptions=["range"])
    nv.CounterDataCombiner_Destroy(**combiner)
    return image
