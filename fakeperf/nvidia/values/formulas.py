"""Metrics from the values in an image, by the identities that were measured on an H100."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from fakeperf.nvidia.catalog import PLACEHOLDER, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.names.clocks import ACTIVE, ELAPSED
from fakeperf.nvidia.values import columns
from fakeperf.nvidia.values.gauges import Gauges, own_raws

_WINDOWS = (ACTIVE, ELAPSED, "frame", "region")
_SPREAD = 0.03
"""How far the busiest and the idlest instance lie from the mean."""


class UserData(NamedTuple):
    """Nanoseconds."""

    frame: float = 0.0
    region: float = 0.0


class Readings(NamedTuple):
    """One range of an image."""

    counts: Mapping[str, float]
    """How often each raw counter was collected."""
    kept: Mapping[str, bool]
    """Whether each raw counter's instances are kept."""
    values: Mapping[str, float]
    """The mean of each column."""
    user: UserData = UserData()


Formula = Callable[[Readings], float]


def divide(top: float, bottom: float) -> float:
    if bottom:
        return top / bottom
    return top * math.inf if top else 0.0


def highest(values: list[float]) -> float:
    return math.nan if any(map(math.isnan, values)) else max(values, default=0.0)


class Compiled(NamedTuple):
    formula: Formula
    derived: Formula
    """The same, where the `required` raw counters were collected and there is no `stated` column."""
    required: Sequence[str] = ()
    stated: str = ""
    columns: Collection[str] = ()
    """All that the formula may read."""
    bare: str = ""
    """The column that `derived` reads, if that is all it does."""


class Compiler:
    """The formula of one request. `burst` puts the burst peak in place of the sustained one."""

    def __init__(self, gauges: Gauges, request: Request, burst: bool) -> None:
        self._gauges = gauges
        self._metrics = gauges.metrics
        self._hardware = gauges.hardware
        self._request = request
        self._burst = burst
        self._required = [raw for raw in gauges.metrics.dependencies(request).required if raw != PLACEHOLDER]
        self._columns: set[str] = set()
        self._readers: dict[Formula, str] = {}

    def compile(self) -> Compiled:
        request = self._request
        if request.type == MetricType.RATIO:
            derived = self._ratio(request.metric_index, request.submetric)
        elif request.type == MetricType.THROUGHPUT:
            derived = self._throughput(request)
        else:
            derived = self._counter(request.metric_index, request.rollup, request.submetric)
        stated = columns.STATED + self._metrics.spell(request)
        value = derived if self._burst else self._unless_stated(stated, derived)

        def formula(readings: Readings) -> float:
            return value(readings) if self._is_collected(readings) else math.nan

        return Compiled(formula, derived, self._required, stated, self._columns, self._readers.get(derived, ""))

    def _column(self, name: str, otherwise: float = math.nan) -> Formula:
        def read(readings: Readings) -> float:
            return readings.values.get(name, otherwise)

        self._columns.add(name)
        self._readers[read] = name
        return read

    def _unless_stated(self, column: str, derived: Formula) -> Formula:
        stated = self._column(column, columns.UNSTATED)
        return lambda readings: derived(readings) if (value := stated(readings)) == columns.UNSTATED else value

    def _is_collected(self, readings: Readings) -> bool:
        return all(map(readings.counts.get, self._required))

    def _nanoseconds(self) -> Formula:
        return self._column(columns.NANOSECONDS)

    def _total(self, kind: MetricType, index: int, rollup: Rollup) -> Formula:
        name, instances = self._metrics.names(kind)[index], self._hardware.instances(self._gauges.unit(kind, index))
        total, raws = self._column(name), [raw for raw in own_raws(self._metrics, kind, index) if raw in self._required]
        is_even = instances == 1 or "__cycles_elapsed" in name

        def extreme(readings: Readings) -> float:
            mean = divide(total(readings), instances)
            if not all(readings.kept[raw] for raw in raws):
                return math.nan
            if is_even or not math.isfinite(mean):
                return mean
            return float(math.floor(mean * (1 - _SPREAD)) if rollup == Rollup.MIN else math.ceil(mean * (1 + _SPREAD)))

        if rollup == Rollup.SUM:
            return total
        return (lambda readings: divide(total(readings), instances)) if rollup == Rollup.AVG else extreme

    def _value(self, index: int, rollup: Rollup) -> Formula:
        kind, name = MetricType.COUNTER, self._metrics.names(MetricType.COUNTER)[index]
        if not name.endswith(("__cycles_in_frame", "__cycles_in_region")):
            return self._total(kind, index, rollup)
        cycles, instances = (
            self._cycles(kind, index, name.rpartition("_")[2]),
            self._hardware.instances(self._gauges.unit(kind, index)),
        )
        return lambda readings: cycles(readings) * (instances if rollup == Rollup.SUM else 1)

    def _cycles(self, kind: MetricType, index: int, window: str) -> Formula:
        """The mean cycles of a metric's unit."""
        if window in (ACTIVE, ELAPSED):
            return self._counted_cycles(kind, index, window)
        elapsed, nanoseconds = self._counted_cycles(kind, index, ELAPSED), self._nanoseconds()
        return lambda readings: divide(elapsed(readings), nanoseconds(readings)) * getattr(readings.user, window)

    def _counted_cycles(self, kind: MetricType, index: int, window: str) -> Formula:
        unit, nanoseconds = self._gauges.unit(kind, index), self._nanoseconds()
        name, cycles_per_ns = columns.cycles_column(unit, window), self._hardware.cycles_per_ns(unit)
        # An image with only a peak's raw counters may hold no metric of this unit.
        self._columns.add(name)
        return lambda readings: readings.values.get(name, nanoseconds(readings) * cycles_per_ns)

    def _counter(self, index: int, rollup: Rollup, submetric: Submetric) -> Formula:
        gauges, kind, words = self._gauges, MetricType.COUNTER, submetric.name.lower().split("_")
        value, nanoseconds = self._value(index, rollup), self._nanoseconds()
        peak = gauges.peak(kind, index, burst=self._burst)
        peak *= self._hardware.instances(gauges.unit(kind, index)) if rollup == Rollup.SUM else 1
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
        max_rate = self._gauges.peak(MetricType.RATIO, index)
        if submetric == Submetric.MAX_RATE:
            return lambda readings: max_rate
        return self._quotient(index, *((100, max_rate) if submetric == Submetric.PCT else (1, 1)))

    def _quotient(self, index: int, factor: float, whole: float) -> Formula:
        """A ratio times `factor`, over `whole`."""
        name = self._metrics.names(MetricType.RATIO)[index]
        top, bottom = self._column(name + columns.TOP), self._column(name + columns.BOTTOM)
        # With nothing below the line, the real library answers 0.
        return lambda readings: divide(factor * top(readings), whole * bottom(readings)) if bottom(readings) else 0.0

    def _throughput(self, request: Request) -> Formula:
        metric = self._metrics.metric(request.type, request.metric_index)
        if request.submetric == Submetric.NONE:
            return lambda readings: math.nan
        parts = [
            *(self._counter(index, request.rollup, request.submetric) for index in metric.counters),
            *(self._throughput(request._replace(metric_index=index)) for index in metric.sub_throughputs),
        ] or self._hidden_parts(request)
        return self._highest(request, parts)

    def _highest(self, request: Request, parts: list[Formula]) -> Formula:
        """Work that was declared with too little time, or a sample too short for its pins, saturates a unit."""
        name, window = self._metrics.names(request.type)[request.metric_index], window_of(request)
        ceiling = 100.0 if window in (ACTIVE, ELAPSED) else math.inf

        def derived(readings: Readings) -> float:
            return min(highest([part(readings) for part in parts]), ceiling)

        is_mean = request.rollup in (Rollup.SUM, Rollup.AVG)
        return self._unless_stated(columns.stated_throughput(name, window), derived) if is_mean else derived

    def _hidden_parts(self, request: Request) -> list[Formula]:
        """For a throughput that lists none."""
        kind, index, rollup, _ = request
        busy = self._total(kind, index, Rollup.AVG if rollup == Rollup.SUM else rollup)
        cycles = self._cycles(kind, index, window_of(request))
        return [lambda readings: 100 * divide(busy(readings), cycles(readings))]


def window_of(request: Request) -> str:
    """The last word of the submetric, but for a rate's ending."""
    return request.submetric.name.removesuffix("_PER_SECOND").rpartition("_")[2].lower()


MakeCompiler = Callable[[Gauges, Request, bool], Compiler]


@lru_cache(maxsize=4096)
def compiled(compiler: MakeCompiler, gauges: Gauges, request: Request, burst: bool) -> Compiled:
    if gauges.metrics.answers(request):
        return compiler(gauges, request, burst).compile()
    return Compiled(lambda _: math.nan, lambda _: math.nan)


class Range(NamedTuple):
    """One range of an image, with all that it takes to evaluate it."""

    gauges: Gauges
    readings: Readings
    compiler: MakeCompiler = Compiler

    def read(self, request: Request, burst: bool = False) -> float:
        return compiled(self.compiler, self.gauges, request, burst).formula(self.readings)

    def with_user_data(self, user: UserData) -> "Range":
        return self._replace(readings=self.readings._replace(user=user))
