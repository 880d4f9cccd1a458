"""The units and peaks of one catalog's metrics on one GPU."""

import math
from functools import lru_cache

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog import PLACEHOLDER, Metrics, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.names.derived import PCIE_BYTES_PER_NS
from fakeperf.nvidia.values.hardware import Hardware
from fakeperf.values.tables import SECTOR_BYTES

BYTES_IN = {"bytes": 1, "l2_sectors": SECTOR_BYTES}
MEMORY_UNITS = ("dram", "dramc", "fbpa")


def own_raws(metrics: Metrics, kind: MetricType, index: int) -> tuple[str, ...]:
    """Its `value_needs`, of which a constant has none."""
    required = metrics.value_needs(kind, index)
    return () if required == (PLACEHOLDER,) else required


def unit_of(metrics: Metrics, kind: MetricType, index: int) -> str:
    return metrics.hw_unit_name(metrics.metric(kind, index).hw_unit)


class Gauges(Shared):
    def __init__(self, metrics: Metrics, hardware: Hardware) -> None:
        self.metrics = metrics
        self.hardware = hardware

    def unit(self, kind: MetricType, index: int) -> str:
        return unit_of(self.metrics, kind, index)

    def peak(self, kind: MetricType, index: int, *, burst: bool = False) -> float:
        """A counter's peak for one instance and cycle, or a ratio's highest value."""
        metric, hardware = self.metrics.metric(kind, index), self.hardware
        peak = metric.burst_peak if burst and not math.isnan(metric.burst_peak) else metric.peak
        if not hardware.counts:
            return peak
        # The card decides the width of its memory and its bus, whatever a catalog saw with no card.
        unit = self.unit(kind, index)
        bandwidth = self.bytes_per_ns(unit) if kind == MetricType.COUNTER else 0
        if bandwidth and (size := BYTES_IN.get(self.dimension(index))):
            return bandwidth / size / (hardware.instances(unit) * hardware.cycles_per_ns(unit))
        return peak if peak > 0 else 1.0

    def bytes_per_ns(self, unit: str) -> float:
        """0 for a unit whose peaks the catalog knows."""
        hardware = self.hardware
        if unit in MEMORY_UNITS:
            return hardware.dram_bytes_per_cycle * hardware.instances("dram") * hardware.cycles_per_ns("dram")
        return PCIE_BYTES_PER_NS if unit == "pcie" else 0

    def dimension(self, counter: int) -> str:
        factors = self.metrics.units(Request(MetricType.COUNTER, counter, Rollup.SUM, Submetric.NONE))
        return " ".join(self.metrics.dim_unit_names(factor.unit)[1] for factor in factors)


@lru_cache(maxsize=32)
def gauges_of(metrics: Metrics, hardware: Hardware) -> Gauges:
    return Gauges(metrics, hardware)
