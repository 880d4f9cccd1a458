"""The `metrics` and `raw` parts of a catalog."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any

from fakeperf.binding import Binding, numbers, text
from fakeperf.contract.capture.evaluator import Evaluator
from fakeperf.contract.capture.host import PROPERTY_CALLS, SUCCESS, CaptureError, raw_metrics_config
from fakeperf.contract.capture.peaks import PEAK_SUBMETRIC, LegacyContext
from fakeperf.nvidia.catalog import (
    PLACEHOLDER,
    Activity,
    Dependencies,
    Family,
    Metrics,
    MetricType,
    Request,
    Rollup,
    Submetric,
)
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.grammar import ANSWERED_SUBMETRICS, SUBMETRICS, VALUE_SUBMETRIC, suffix
from fakeperf.nvidia.catalog.metrics import UNRECOGNIZED, exception_key

_LEGACY_PEAK_SUFFIX = {MetricType.COUNTER: ".avg", MetricType.RATIO: ".max_rate"}


def capture_raw_counters(nv: Binding, chip: str, family: Family) -> Document:
    with raw_metrics_config(nv, chip, family, Activity.PROFILER) as config:
        listed = []
        if nv.unchecked.RawMetricsConfig_BeginPassGroup(pRawMetricsConfig=config).status == SUCCESS:
            count = nv.RawMetricsConfig_GetNumMetrics(pRawMetricsConfig=config).numMetrics
            for index in range(count):
                got = nv.RawMetricsConfig_GetMetricProperties(pRawMetricsConfig=config, metricIndex=index)
                listed.append((text(got.pMetricName), got.supportsPipelined))
    return {"names": [name for name, _ in listed], "pipelined": [pipelined for _, pipelined in listed]}


class MetricsCapture:
    """Asks an evaluator about every submetric of every metric."""

    def __init__(self, evaluator: Evaluator, legacy: LegacyContext, peaks: dict[str, float]) -> None:
        self._evaluator, self._legacy, self._peaks = evaluator, legacy, peaks
        self._names = {metric_type: evaluator.names(metric_type) for metric_type in MetricType}
        self._properties = {metric_type: self._ask_properties(metric_type) for metric_type in MetricType}
        self._hw_units = sorted({got.hwUnit for listed in self._properties.values() for got in listed})
        self._real = {request: evaluator.dependencies(request) for request in self._requests()}
        # The library lists dependencies in one order throughout, which shows when it is asked for all at once.
        everything = evaluator.joint_dependencies([request for request, real in self._real.items() if real.required])
        self._raw = list(dict.fromkeys([*everything.required, *everything.optional]))
        self._raw_positions = {name: position for position, name in enumerate(self._raw)}
        self._unit_rows: dict[object, Document] = {}

    def part(self) -> Document:
        part = {
            "raw": self._raw,
            "time": self._time_needs(),
            "hw_units": [self._hw_unit(hw_unit) for hw_unit in self._hw_units],
            "types": [self._columns(metric_type) for metric_type in MetricType],
            "constituents": [_constituents(got) for got in self._properties[MetricType.THROUGHPUT]],
            "unit_rows": list(self._unit_rows.values()),
            "hw_unit_names": self._hw_unit_names(),
            "dim_unit_names": self._dim_unit_names(),
        }
        self._add_exceptions(part)
        return part

    def instances(self) -> dict[str, int]:
        """The count of each hardware unit that the legacy context knows."""
        counts: dict[str, int] = {}
        unit_names = self._hw_unit_names()
        for name, got in zip(self._names[MetricType.COUNTER], self._properties[MetricType.COUNTER], strict=True):
            unit = unit_names[str(got.hwUnit)]
            if unit not in counts and (count := self._legacy.instances(name)) is not None:
                counts[unit] = count
        return counts

    def _requests(self) -> Iterator[Request]:
        for metric_type, names in self._names.items():
            for index in range(len(names)):
                for submetric in ANSWERED_SUBMETRICS[metric_type]:
                    yield Request(metric_type, index, Rollup.AVG, submetric)

    def _ask_properties(self, metric_type: MetricType) -> list[Any]:
        function, field = PROPERTY_CALLS[metric_type]
        return [self._evaluator.call(function, **{field: index}) for index in range(len(self._names[metric_type]))]

    def _encode(self, dependencies: Dependencies) -> list[int]:
        required = [self._raw_positions[name] for name in dependencies.required if name != PLACEHOLDER]
        return required + [~self._raw_positions[name] for name in dependencies.optional]

    def _needs(self, metric_type: MetricType, index: int, submetric: Submetric) -> list[int]:
        """An ingredient's raw counters: none for a constant."""
        return self._encode(self._real[Request(metric_type, index, Rollup.AVG, submetric)])

    def _time_needs(self) -> list[int]:
        counters = self._names[MetricType.COUNTER]
        if "gpu__time_duration" not in counters:
            return []
        return self._needs(MetricType.COUNTER, counters.index("gpu__time_duration"), Submetric.NONE)

    def _hw_unit(self, hw_unit: int) -> Document:
        """A constant peak times cycles depends on the cycles alone, which shows what they are."""
        own = (index for index, got in enumerate(self._properties[MetricType.COUNTER]) if got.hwUnit == hw_unit)
        sample = next((i for i in own if not self._needs(MetricType.COUNTER, i, Submetric.PEAK_SUSTAINED)), None)
        entry: Document = {"id": hw_unit}
        for kind in ("active", "elapsed"):
            submetric = Submetric[f"PEAK_SUSTAINED_{kind.upper()}"]
            entry[kind] = [] if sample is None else self._needs(MetricType.COUNTER, sample, submetric)
            entry[f"cycles_{kind}"] = self._cycle_counter(hw_unit, kind, entry[kind])
        return entry

    def _cycle_counter(self, hw_unit: int, kind: str, needs: list[int]) -> int | None:
        """The plain cycle counter with these dependencies; the unit's own, where it has one."""
        names, properties = self._names[MetricType.COUNTER], self._properties[MetricType.COUNTER]
        candidates = [
            index
            for index, name in enumerate(names)
            if name.endswith(("__cycles_active", "__cycles_elapsed"))
            and "." not in name
            and self._needs(MetricType.COUNTER, index, Submetric.NONE) == needs
        ]
        return max(candidates, key=lambda i: (properties[i].hwUnit == hw_unit, names[i].endswith(kind)), default=None)

    def _columns(self, metric_type: MetricType) -> Document:
        names = self._names[metric_type]
        indices = range(len(names))
        peak = PEAK_SUBMETRIC.get(metric_type)
        peaks = [self._peak_pair(metric_type, name) for name in names]
        return {
            "names": names,
            "hw_unit": [self._hw_units.index(got.hwUnit) for got in self._properties[metric_type]],
            "value_needs": [self._needs(metric_type, index, VALUE_SUBMETRIC[metric_type]) for index in indices],
            "peak_needs": [self._needs(metric_type, index, peak) if peak else [] for index in indices],
            "peak": [sustained for sustained, _ in peaks],
            "burst_peak": [burst for _, burst in peaks],
            "unit_row": [self._unit_row(metric_type, index) for index in indices],
            "exceptions": {},
        }

    def _peak_pair(self, metric_type: MetricType, name: str) -> tuple[float, float]:
        if metric_type not in _LEGACY_PEAK_SUFFIX:
            return math.nan, math.nan
        legacy = self._legacy.properties(name + _LEGACY_PEAK_SUFFIX[metric_type])
        return self._peaks.get(name, math.nan) if math.isnan(legacy.peak) else legacy.peak, legacy.burst_peak

    def _unit_row(self, metric_type: MetricType, index: int) -> int:
        """A few dozen rows, each with the units of every submetric, serve thousands of metrics."""
        name = self._names[metric_type][index]

        def legacy_units(submetric: Submetric) -> str | None:
            known = submetric in SUBMETRICS[metric_type]
            return self._legacy.properties(name + suffix(metric_type, Rollup.AVG, submetric)).units if known else None

        factors = tuple(
            self._evaluator.units(Request(metric_type, index, Rollup.AVG, submetric))
            if submetric in ANSWERED_SUBMETRICS[metric_type]
            else ()
            for submetric in Submetric
        )
        key = (metric_type, factors, *map(legacy_units, SUBMETRICS[metric_type][:3]))
        if key not in self._unit_rows:
            self._unit_rows[key] = {"factors": factors, "legacy": [legacy_units(submetric) for submetric in Submetric]}
        return list(self._unit_rows).index(key)

    def _hw_unit_names(self) -> dict[str, str]:
        ids = sorted({*self._evaluator.nv.abi.enums["NVPW_HwUnit"].values(), *self._hw_units})
        names = {str(id_): text(self._evaluator.call("HwUnitToString", hwUnit=id_).pHwUnitName) for id_ in ids}
        return {
            id_: name for id_, name in names.items() if name and (name != UNRECOGNIZED or int(id_) in self._hw_units)
        }

    def _dim_unit_names(self) -> dict[str, list[str | None]]:
        used = {factor.unit for row in self._unit_rows.values() for factors in row["factors"] for factor in factors}
        names = {}
        for id_ in sorted({*self._evaluator.nv.abi.enums["NVPW_DimUnitName"].values(), *used}):
            got = self._evaluator.call("DimUnitToString", dimUnit=id_)
            if text(got.pSingularName) != UNRECOGNIZED:
                names[str(id_)] = [text(got.pSingularName), text(got.pPluralName)]
        return names

    def _add_exceptions(self, part: Document) -> None:
        """Check the loader's rule against the library for every submetric, and store what it gets wrong."""
        loaded = Metrics(part)
        for request, real in self._real.items():
            if not real.required or loaded.dependencies(request) == real:
                continue
            exceptions = part["types"][request.type]["exceptions"]
            exceptions[exception_key(request.metric_index, request.submetric)] = self._encode(real)
            if loaded.dependencies(request) != real:
                raise CaptureError(f"the dependencies of {loaded.spell(request)} come in an order of their own")


def _constituents(properties: Any) -> list[list[int]]:
    return [
        numbers(ctypes.c_size_t, properties.pCounterIndices, properties.numCounters),
        numbers(ctypes.c_size_t, properties.pSubThroughputIndices, properties.numSubThroughputs),
    ]
