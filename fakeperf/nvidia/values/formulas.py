"""Metrics from raw counters, by the identities that were measured on an H100."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from fakeperf.nvidia.catalog import PLACEHOLDER, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.images.counter_data import Rows
from fakeperf.nvidia.values.meanings import Meanings
from fakeperf.nvidia.values.quantities import ACTIVE, DURATION, ELAPSED, RATIOS

_WINDOWS = (ACTIVE, ELAPSED, "frame", "region")


class UserData(NamedTuple):
    """Nanoseconds."""

    frame: float = 0.0
    region: float = 0.0


class Readings(NamedTuple):
    """One range's raw counters, as the parts of a CELL. What was not collected is absent or NaN."""

    total: Mapping[str, float]
    low: Mapping[str, float]
    high: Mapping[str, float]
    user: UserData = UserData()

    @classmethod
    def of(cls, counters: Mapping[str, bool], cells: Rows, user: UserData) -> Self:
        """`counters` says of each cell whether its instances are kept."""
        count = np.where(cells["count"] > 0, cells["count"], np.nan)
        kept = np.where(np.fromiter(counters.values(), bool, len(counters)), count, np.nan)
        with np.errstate(all="ignore"):
            parts = (cells["total"] / count, cells["low"] / kept, cells["high"] / kept)
        total, low, high = (dict(zip(counters, part.tolist(), strict=True)) for part in parts)
        return cls(total, low, high, user)


Formula = Callable[[Readings], float]


def divide(top: float, bottom: float) -> float:
    if bottom:
        return top / bottom
    return top * math.inf if top else 0.0


@lru_cache(maxsize=4096)
def formula(meanings: Meanings, request: Request, burst: bool = False) -> Formula:
    """`burst` puts the burst peak in place of the sustained one."""
    if not meanings.metrics.answers(request):
        return lambda _: math.nan
    required = [raw for raw in meanings.metrics.dependencies(request).required if raw != PLACEHOLDER]
    compute = _Compiler(meanings, required, burst).metric(request)

    def checked(readings: Readings) -> float:
        for raw in required:
            if math.isnan(readings.total.get(raw, math.nan)):
                return math.nan
        return compute(readings)

    return checked


def ratio_parts(meanings: Meanings, index: int) -> tuple[str, list[str]] | None:
    """The raw counter above the line and those below it, for a ratio of modelled quantities."""
    needed = meanings.own_raws(MetricType.RATIO, index)
    by_quantity = {meanings.raws[raw].quantity or "": raw for raw in needed}
    if len(by_quantity) != len(needed) or (found := RATIOS.get(frozenset(by_quantity))) is None:
        return None
    return by_quantity[found[0]], [by_quantity[quantity] for quantity in found[1]]


def ratio_ceiling(meanings: Meanings, index: int) -> float:
    return peak if 0 < (peak := meanings.peak(MetricType.RATIO, index)) < math.inf else 1.0


def throughput_raws(meanings: Meanings, index: int) -> list[str]:
    """What a throughput counts, without the cycles that it is measured against."""
    needed = meanings.own_raws(MetricType.THROUGHPUT, index)
    return [raw for raw in needed if meanings.raws[raw].quantity not in (ELAPSED, DURATION)]


class _Compiler:
    """Formulas that read only `required`, which is all that a client has to collect."""

    def __init__(self, meanings: Meanings, required: list[str], burst: bool) -> None:
        self._meanings = meanings
        self._hardware = meanings.hardware
        self._required = required
        self._burst = burst

    def metric(self, request: Request) -> Formula:
        if request.type == MetricType.RATIO:
            return self._ratio(request.metric_index, request.submetric)
        if request.type == MetricType.THROUGHPUT:
            return self._throughput(request)
        return self._counter(request.metric_index, request.rollup, request.submetric)

    def _holding(self, quantity: str) -> list[str]:
        raws = self._meanings.raws
        return [raw for raw in self._required if raw in raws and raws[raw].quantity == quantity]

    def _nanoseconds(self) -> Formula:
        raws = self._holding(DURATION)
        return lambda readings: readings.total[raws[0]] if raws else 0.0

    def _rolled_up(self, terms: list[tuple[str, float]], instances: int, rollup: Rollup) -> Formula:
        def add(values: Mapping[str, float]) -> float:
            result = 0.0
            for raw, weight in terms:
                result += values[raw] * weight
            return 0.0 if result < 0 else result

        def extreme(readings: Readings) -> float:
            mean, low, high = (divide(add(values), instances) for values in readings[:3])
            if not math.isfinite(low + high) or instances == 1 or low == high:
                return math.nan if math.isnan(low) else mean
            return float(math.floor(min(low, high, mean)) if rollup == Rollup.MIN else math.ceil(max(low, high, mean)))

        if rollup == Rollup.SUM:
            return lambda readings: add(readings.total)
        return (lambda readings: divide(add(readings.total), instances)) if rollup == Rollup.AVG else extreme

    def _value(self, index: int, rollup: Rollup) -> Formula:
        meanings, name = self._meanings, self._meanings.metrics.names(MetricType.COUNTER)[index]
        unit = meanings.unit(MetricType.COUNTER, index)
        instances = self._hardware.instances(unit)
        if name.endswith(("__cycles_in_frame", "__cycles_in_region")):
            cycles = self._cycles(MetricType.COUNTER, index, name.rpartition("_")[2])
            return lambda readings: cycles(readings) * (instances if rollup == Rollup.SUM else 1)
        terms = [term for term in meanings.terms(index) if term[0] in self._required]
        return self._rolled_up(terms, instances, rollup)

    def _cycles(self, kind: MetricType, index: int, window: str) -> Formula:
        """The mean cycles of a metric's unit."""
        if window not in (ACTIVE, ELAPSED):
            elapsed, nanoseconds = self._cycles(kind, index, ELAPSED), self._nanoseconds()
            return lambda readings: divide(elapsed(readings), nanoseconds(readings)) * getattr(readings.user, window)
        meanings, hardware, metric = self._meanings, self._hardware, self._meanings.metrics.metric(kind, index)
        counter = metric.cycles_active if window == ACTIVE else metric.cycles_elapsed
        usable = {*self._required}
        if kind == MetricType.COUNTER:
            # Some counters have other cycles than their unit's. The peak of the window needs just those.
            peak = Request(kind, index, Rollup.SUM, Submetric[f"PEAK_SUSTAINED_{window.upper()}"])
            usable &= {*meanings.metrics.dependencies(peak).required}
        if counter is not None and {*meanings.own_raws(MetricType.COUNTER, counter)} <= usable:
            return self._value(counter, Rollup.AVG)
        # The real library measures this metric against another unit's cycles.
        for raw in (*self._holding(window), *self._holding(ELAPSED)):
            unit = meanings.raws[raw].scale.unit
            weight = hardware.cycles_per_ns(meanings.unit(kind, index)) / hardware.cycles_per_ns(unit)
            return self._rolled_up([(raw, weight)], hardware.instances(unit), Rollup.AVG)
        return lambda readings: 0.0

    def _counter(self, index: int, rollup: Rollup, submetric: Submetric) -> Formula:
        meanings, kind, words = self._meanings, MetricType.COUNTER, submetric.name.lower().split("_")
        value, nanoseconds = self._value(index, rollup), self._nanoseconds()
        peak = meanings.peak(kind, index, burst=self._burst)
        peak *= self._hardware.instances(meanings.unit(kind, index)) if rollup == Rollup.SUM else 1
        if submetric == Submetric.NONE:
            return value
        if submetric == Submetric.PEAK_SUSTAINED:
            return lambda readings: peak
        if submetric == Submetric.PER_SECOND:
            return lambda readings: divide(value(readings) * 1e9, nanoseconds(readings))
        cycles = self._cycles(kind, index, next(word for word in words if word in _WINDOWS))
        if words[0] == "per":
            return lambda readings: divide(value(readings), cycles(readings))
        if words[0] == "pct":
            return lambda readings: 100 * divide(value(readings), peak * cycles(readings))
        if words[-1] == "second":
            return lambda readings: divide(peak * cycles(readings) * 1e9, nanoseconds(readings))
        return lambda readings: peak * cycles(readings)

    def _ratio(self, index: int, submetric: Submetric) -> Formula:
        meanings = self._meanings
        max_rate, ceiling = meanings.peak(MetricType.RATIO, index), ratio_ceiling(meanings, index)
        if submetric == Submetric.MAX_RATE:
            return lambda readings: max_rate
        needed = [raw for raw in meanings.own_raws(MetricType.RATIO, index) if raw in self._required]
        parts = ratio_parts(meanings, index)
        factor, whole = (100, max_rate) if submetric == Submetric.PCT else (1, 1)

        def modelled(readings: Readings) -> float:
            assert parts
            return divide(
                factor * readings.total[parts[0]], whole * math.fsum(map(readings.total.__getitem__, parts[1]))
            )

        def seeded(readings: Readings) -> float:
            *smaller, largest = sorted(readings.total[raw] for raw in needed) or [0.0]
            share = divide(math.fsum(smaller), len(smaller) * largest) if smaller else float(largest > 0)
            return divide(factor * ceiling * share, whole)

        return modelled if parts else seeded

    def _throughput(self, request: Request) -> Formula:
        meanings, metric = self._meanings, self._meanings.metrics.metric(request.type, request.metric_index)
        if request.submetric == Submetric.NONE:
            return lambda readings: math.nan
        parts = [
            *(self._counter(index, request.rollup, request.submetric) for index in metric.counters),
            *(self._throughput(request._replace(metric_index=index)) for index in metric.sub_throughputs),
        ]
        if not parts:
            groups: dict[str, list[str]] = {}
            for raw in filter(self._required.__contains__, throughput_raws(meanings, request.metric_index)):
                # Reads and writes share the DRAM's peak.
                groups.setdefault("dram" if meanings.raws[raw].scale.unit == "dram" else raw, []).append(raw)
            parts = [self._utilization(request, raws) for raws in groups.values()]
        return lambda readings: highest([part(readings) for part in parts])

    def _utilization(self, request: Request, raws: list[str]) -> Formula:
        """Some raw counters as a percentage of their peak, for a throughput that does not list its parts."""
        hardware, scale = self._hardware, self._meanings.raws[raws[0]].scale
        instances, own_unit = hardware.instances(scale.unit), self._meanings.unit(request.type, request.metric_index)
        value = self._rolled_up([(raw, 1.0) for raw in raws], instances, request.rollup)
        peak = divide(scale.per_ns / hardware.cycles_per_ns(own_unit), 1 if request.rollup == Rollup.SUM else instances)
        cycles = self._cycles(request.type, request.metric_index, request.submetric.name.lower().rpartition("_")[2])
        return lambda readings: 100 * divide(value(readings), peak * cycles(readings))


def highest(values: list[float]) -> float:
    return math.nan if any(map(math.isnan, values)) else max(values, default=0.0)
