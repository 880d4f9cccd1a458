"""A catalog with a client's own metrics after its predefined ones."""

import math
from collections.abc import Callable, Mapping

from fakeperf.nvidia.catalog import Dependencies, Metric, Metrics, MetricType, Request, Rollup, Submetric, UnitFactor
from fakeperf.nvidia.user_metrics.counted import Counted, Read
from fakeperf.nvidia.user_metrics.definitions import Counter, Definition, Ratio, Throughput, inverse, powers
from fakeperf.nvidia.values.formulas import divide, highest

_KINDS = {MetricType.COUNTER: Counter, MetricType.RATIO: Ratio, MetricType.THROUGHPUT: Throughput}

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
        counted = Counted(read, lambda unit: instances(self.hw_unit_name(unit)))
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
