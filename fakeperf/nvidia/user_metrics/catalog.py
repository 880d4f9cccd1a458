"""A catalog with a client's own metrics after its predefined ones."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from fakeperf.nvidia.catalog import Dependencies, Metric, Metrics, MetricType, Request, Rollup, Submetric, UnitFactor
from fakeperf.nvidia.user_metrics.definitions import Counter, Definition, Ratio, Throughput, inverse, powers
from fakeperf.nvidia.values.formulas import divide, highest

_KINDS = {MetricType.COUNTER: Counter, MetricType.RATIO: Ratio, MetricType.THROUGHPUT: Throughput}

Read = Callable[[Request], float]
"""Gives the value of a predefined metric."""
Instances = Callable[[str], int]


class UserCatalog(Metrics):
    def __init__(self, predefined: Metrics, defined: Mapping[str, object]) -> None:
        super().__init__(predefined.part)
        self.predefined = predefined
        self._own: dict[MetricType, list[Definition]] = {}
        metrics = {name: value for name, value in defined.items() if isinstance(value, Definition)}
        for kind, class_ in _KINDS.items():
            own = {name: value for name, value in metrics.items() if isinstance(value, class_)}
            self._names[kind] += tuple(own)
            self._own[kind] = list(own.values())

    def _definition(self, kind: MetricType, index: int) -> Definition | None:
        place = index - len(self.predefined.names(kind))
        return self._own[kind][place] if place >= 0 else None

    def metric(self, metric_type: MetricType, index: int) -> Metric:
        if (definition := self._definition(metric_type, index)) is None:
            return self.predefined.metric(metric_type, index)
        names = definition.parts if isinstance(definition, Throughput) else ()
        parts = [found for name in names if (found := self.find(name))]
        counters, throughputs = (
            tuple(at for kind, at in parts if kind is wanted) for wanted in (MetricType.COUNTER, MetricType.THROUGHPUT)
        )
        name, unit = self.names(metric_type)[index], self._hw_unit(definition)
        return Metric(name, unit, math.nan, math.nan, None, None, counters, throughputs, definition.description)

    def _hw_unit(self, definition: Definition) -> int:
        if isinstance(definition, Throughput) and not definition.counters:
            return self.predefined.metric(MetricType.THROUGHPUT, definition.predefined[0]).hw_unit
        return _first_counter(definition).hw_unit

    def units(self, request: Request) -> tuple[UnitFactor, ...]:
        definition = self._definition(request.type, request.metric_index)
        if definition is None:
            return self.predefined.units(request)
        if isinstance(definition, Throughput) or request.submetric.name.startswith("PCT"):
            return (UnitFactor(self.dim_units()["percent"], 1),)
        if isinstance(definition, Ratio):
            dimension = powers(definition.above[0].dimension, inverse(definition.below[0].dimension))
        else:
            # A submetric changes every counter's units alike.
            plain = Request(MetricType.COUNTER, definition.clock, Rollup.SUM, Submetric.NONE)
            changed = self.predefined.units(plain._replace(submetric=request.submetric))
            dimension = powers(definition.dimension, changed, inverse(self.predefined.units(plain)))
        return tuple(UnitFactor(*factor) for factor in sorted(dimension))

    def dependencies(self, *requests: Request) -> Dependencies:
        return self.predefined.dependencies(*(needed for request in requests for needed in self.ingredients(request)))

    def ingredients(self, request: Request) -> list[Request]:
        """The predefined metrics that `value` reads."""
        asked: list[Request] = []

        def note(needed: Request) -> float:
            asked.append(needed)
            return 1.0

        self.value(request, note, lambda unit: 1)
        return asked

    def value(self, request: Request, read: Read, instances: Instances) -> float:
        definition = self._definition(request.type, request.metric_index)
        if definition is None:
            return read(request)
        counted = _Counted(read, lambda unit: instances(self.hw_unit_name(unit)))
        rollup, submetric = request.rollup, request.submetric
        if isinstance(definition, Counter):
            return counted.submetric(definition, rollup, submetric)
        if isinstance(definition, Throughput):
            if not submetric.name.startswith("PCT"):
                return math.nan
            own = [counted.submetric(counter, rollup, submetric) for counter in definition.counters]
            return highest(own + [read(request._replace(metric_index=index)) for index in definition.predefined])
        if submetric is Submetric.MAX_RATE:
            return definition.max_rate
        ratio = divide(counted.total(*definition.above), counted.total(*definition.below))
        return ratio if submetric is Submetric.RATIO else divide(100 * ratio, definition.max_rate)


def _first_counter(definition: Definition) -> Counter:
    if isinstance(definition, Counter):
        return definition
    return definition.above[0] if isinstance(definition, Ratio) else definition.counters[0]


class _Counted:
    """User-defined counters from the values of predefined ones."""

    def __init__(self, read: Read, instances: Callable[[int], int]) -> None:
        self._read, self._instances = read, instances

    def _counter(self, index: int, rollup: Rollup, submetric: Submetric) -> float:
        return self._read(Request(MetricType.COUNTER, index, rollup, submetric))

    def total(self, counter: Counter, rollup: Rollup, submetric: Submetric = Submetric.NONE) -> float:
        """With PEAK_SUSTAINED, the sum of the peaks of what it adds."""
        result, across = 0.0, self._instances(counter.hw_unit) if rollup is Rollup.SUM else 1
        for (index, counts), weight in counter.weights.items():
            if submetric is Submetric.NONE or weight > 0:
                scale = math.prod((Fraction(self._instances(unit) or 1) ** power for unit, power in counts), start=1)
                each = 1.0 if index is None else self._counter(index, _of_instance(rollup), submetric)
                result += weight * each * float(scale * across)
        # Means of whole counts need not add up to a whole sum exactly.
        return float(round(result)) if math.isfinite(result) and math.isclose(result, round(result)) else result

    def submetric(self, counter: Counter, rollup: Rollup, submetric: Submetric) -> float:
        name = submetric.name
        if submetric is Submetric.NONE:
            return self.total(counter, rollup)
        if submetric is Submetric.PEAK_SUSTAINED:
            return self._peak(counter, rollup)
        if submetric is Submetric.PER_SECOND:
            per_second = divide(self._cycles(counter, "ELAPSED_PER_SECOND"), self._cycles(counter, "ELAPSED"))
            return self.total(counter, rollup) * per_second
        if name.startswith("PEAK"):
            return self._peak(counter, rollup) * self._cycles(counter, name.removeprefix("PEAK_SUSTAINED_"))
        per_cycle = divide(self.total(counter, rollup), self._cycles(counter, name.rpartition("_")[2]))
        return per_cycle if name.startswith("PER") else divide(100 * per_cycle, self._peak(counter, rollup))

    def _peak(self, counter: Counter, rollup: Rollup) -> float:
        if counter.sustained_rate is None:
            return self.total(counter, rollup, Submetric.PEAK_SUSTAINED)
        return counter.sustained_rate * (self._instances(counter.hw_unit) if rollup is Rollup.SUM else 1)

    def _cycles(self, counter: Counter, window: str) -> float:
        peak_in_window = self._counter(counter.clock, Rollup.AVG, Submetric[f"PEAK_SUSTAINED_{window}"])
        return divide(peak_in_window, self._counter(counter.clock, Rollup.AVG, Submetric.PEAK_SUSTAINED))


def _of_instance(rollup: Rollup) -> Rollup:
    return Rollup.AVG if rollup is Rollup.SUM else rollup
