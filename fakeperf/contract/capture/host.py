"""Opening a real library, and asking what it has."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fakeperf.binding import Binding, numbers, text, texts
from fakeperf.nvidia.catalog import Activity, Family, MetricType
from fakeperf.nvpw.tables import nvpw_abi

API = {Family.COMPUTE: "CUDA", Family.GRAPHICS: "VK"}
SUCCESS = "NVPA_STATUS_SUCCESS"
SDK_API_SET = 0x1E128B6F001423FC
PROPERTY_CALLS = {
    MetricType.COUNTER: ("GetCounterProperties", "counterIndex"),
    MetricType.RATIO: ("GetRatioMetricProperties", "ratioMetricIndex"),
    MetricType.THROUGHPUT: ("GetThroughputMetricProperties", "throughputMetricIndex"),
}
"""The evaluator's function for each type of metric, and the field that takes its index."""


class CaptureError(Exception):
    """The library or the request cannot give a catalog."""


def open_library(path: Path) -> Binding:
    try:
        library = ctypes.CDLL(str(path.absolute()))
    except OSError as error:
        raise CaptureError(f"cannot load {path}: {error}") from error
    if not hasattr(library, "NVPW_InitializeHost"):
        raise CaptureError(f"{path} is not an NVPW host library: it lacks NVPW_InitializeHost")
    nv = Binding(library, nvpw_abi())
    nv.InitializeHost()
    return nv


def exports(nv: Binding, function: str) -> bool:
    return hasattr(nv.library, "NVPW_" + function)


def sdk_version(nv: Binding) -> str | None:
    """Libraries as old as CUDA 11.7 do not tell."""
    version = nv.unchecked.QueryVersionNumber(apiSet=SDK_API_SET)
    return f"{version.major}.{version.minor}.{version.patch}" if version.status == SUCCESS else None


def chip_names(nv: Binding) -> list[str]:
    listed = nv.GetSupportedChipNames()
    return [name for name in texts(listed.ppChipNames, listed.numChipNames) if name]


def metric_names(nv: Binding, evaluator: int, metric_type: MetricType) -> list[str]:
    listed = nv.MetricsEvaluator_GetMetricNames(pMetricsEvaluator=evaluator, metricType=metric_type)
    starts = numbers(ctypes.c_size_t, listed.pMetricNameBeginIndices, listed.numMetrics)
    return [text(listed.pMetricNames + start) or "" for start in starts]


def has_builder(nv: Binding, chip: str) -> bool:
    made = nv.unchecked.CounterDataBuilder_Create(pChipName=chip)
    if made.status != SUCCESS:
        return False
    nv.CounterDataBuilder_Destroy(pCounterDataBuilder=made.pCounterDataBuilder)
    return True


def has_evaluator(nv: Binding, chip: str, family: Family) -> bool:
    name = f"{API[family]}_MetricsEvaluator_CalculateScratchBufferSize"
    return exports(nv, name) and getattr(nv.unchecked, name)(pChipName=chip).status == SUCCESS


@contextmanager
def raw_metrics_config(nv: Binding, chip: str, family: Family, activity: Activity) -> Iterator[int]:
    made = getattr(nv, f"{API[family]}_RawMetricsConfig_Create")(activityKind=activity, pChipName=chip)
    try:
        yield made.pRawMetricsConfig
    finally:
        nv.RawMetricsConfig_Destroy(pRawMetricsConfig=made.pRawMetricsConfig)
