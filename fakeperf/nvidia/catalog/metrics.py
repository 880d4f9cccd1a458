"""The metrics of one chip under one API family."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.grammar import (
    ANSWERED_SUBMETRICS,
    SUFFIXES,
    VALUE_SUBMETRIC,
    MetricType,
    Request,
    Rollup,
    Submetric,
    suffix,
)

PLACEHOLDER = "0x0000000000000000"
"""The raw counter that a constant depends on."""

UNRECOGNIZED = "unrecognized"

USUAL_SUFFIX = {
    MetricType.COUNTER: ".sum",
    MetricType.RATIO: ".pct",
    MetricType.THROUGHPUT: ".avg.pct_of_peak_sustained_elapsed",
}

# A submetric needs the raw counters of these ingredients. The catalog lists the metrics for which that is not so.
INGREDIENTS = {
    Submetric.NONE: ("value",),
    Submetric.PEAK_SUSTAINED: ("peak",),
    Submetric.PEAK_SUSTAINED_ACTIVE: ("peak", "active"),
    Submetric.PEAK_SUSTAINED_ACTIVE_PER_SECOND: ("peak", "active", "time"),
    Submetric.PEAK_SUSTAINED_ELAPSED: ("peak", "elapsed"),
    Submetric.PEAK_SUSTAINED_ELAPSED_PER_SECOND: ("peak", "elapsed", "time"),
    Submetric.PEAK_SUSTAINED_FRAME: ("peak", "elapsed", "time"),
    Submetric.PEAK_SUSTAINED_FRAME_PER_SECOND: ("peak", "elapsed", "time"),
    Submetric.PEAK_SUSTAINED_REGION: ("peak", "elapsed", "time"),
    Submetric.PEAK_SUSTAINED_REGION_PER_SECOND: ("peak", "elapsed", "time"),
    Submetric.PER_CYCLE_ACTIVE: ("value", "active"),
    Submetric.PER_CYCLE_ELAPSED: ("value", "elapsed"),
    Submetric.PER_CYCLE_IN_FRAME: ("value", "elapsed", "time"),
    Submetric.PER_CYCLE_IN_REGION: ("value", "elapsed", "time"),
    Submetric.PER_SECOND: ("value", "time"),
    Submetric.PCT_OF_PEAK_SUSTAINED_ACTIVE: ("value", "peak", "active"),
    Submetric.PCT_OF_PEAK_SUSTAINED_ELAPSED: ("value", "peak", "elapsed"),
    Submetric.PCT_OF_PEAK_SUSTAINED_FRAME: ("value", "peak", "elapsed", "time"),
    Submetric.PCT_OF_PEAK_SUSTAINED_REGION: ("value", "peak", "elapsed", "time"),
    Submetric.MAX_RATE: ("peak",),
    Submetric.PCT: ("value",),
    Submetric.RATIO: ("value",),
}


class Dependencies(NamedTuple):
    """Names of raw counters, in the real library's order."""

    required: tuple[str, ...]
    optional: tuple[str, ...]


class UnitFactor(NamedTuple):
    unit: int
    """An NVPW_DimUnitName."""
    exponent: int


class Metric(NamedTuple):
    """What is known of a base name."""

    name: str
    hw_unit: int
    """An NVPW_HwUnit."""
    peak: float
    """A counter's sustained peak per instance and cycle, or a ratio's max_rate.

    Zero where it depends on the device, and NaN where it depends on measurements or the library does not show it.
    """
    burst_peak: float
    """Likewise. Only the legacy context shows it, so it is NaN for what only graphics APIs have."""
    cycles_active: int | None
    """The index of the counter behind the `_active` submetrics, if the catalog has it under a name."""
    cycles_elapsed: int | None
    counters: tuple[int, ...]
    """The indices of the constituents that a throughput lists."""
    sub_throughputs: tuple[int, ...]
    description: str = ""
    """Only a user-defined metric has one."""


def exception_key(metric_index: int, submetric: Submetric) -> str:
    return f"{metric_index}.{submetric:d}"


class Metrics(Shared):
    """Names, properties, raw dependencies and units. A request must be for a metric that exists."""

    def __init__(self, part: Document) -> None:
        self.part = part
        self._columns: list[Document] = part["types"]
        self._names: list[tuple[str, ...]] = [tuple(columns["names"]) for columns in self._columns]
        self._sorted_needs: dict[Request, tuple[set[int], set[int]]] = {}
        """The required and the optional raw counters of each request so far."""

    def names(self, metric_type: MetricType) -> tuple[str, ...]:
        """The sorted base names. A metric's index is its position here."""
        return self._names[metric_type]

    def places(self) -> list[tuple[MetricType, int]]:
        """The type and index of every metric."""
        return [(kind, index) for kind in MetricType for index in range(len(self._names[kind]))]

    @cached_property
    def _positions(self) -> dict[str, tuple[MetricType, int]]:
        return {name: (kind, index) for kind in MetricType for index, name in enumerate(self._names[kind])}

    def find(self, name: str) -> tuple[MetricType, int] | None:
        """The type and index of the base name that `name` starts with, whatever follows its dot."""
        base = ""
        for word in name.split("."):
            base += word
            if found := self._positions.get(base):
                return found
            base += "."
        return None

    def parse(self, name: str) -> Request | None:
        """The request that a full name spells, or None if it spells none."""
        if not (found := self.find(name)):
            return None
        metric_type, index = found
        meaning = SUFFIXES[metric_type].get(name.removeprefix(self._names[metric_type][index]))
        return Request(metric_type, index, *meaning) if meaning else None

    def usual_names(self) -> list[str]:
        """Each metric with the rollup or submetric that people read most."""
        return [name + suffix for kind, suffix in USUAL_SUFFIX.items() for name in self._names[kind]]

    def usual_requests(self) -> list[Request]:
        return [request for name in self.usual_names() if (request := self.parse(name))]

    def spell(self, request: Request) -> str:
        """The full name of a request."""
        return self._names[request.type][request.metric_index] + suffix(request.type, request.rollup, request.submetric)

    def answers(self, request: Request) -> bool:
        """Whether the index exists, and the submetric suits the type."""
        exists = 0 <= request.metric_index < len(self._names[request.type])
        return exists and request.submetric in ANSWERED_SUBMETRICS[request.type]

    def metric(self, metric_type: MetricType, index: int) -> Metric:
        columns = self._columns[metric_type]
        hw_unit = self.part["hw_units"][columns["hw_unit"][index]]
        counters, sub_throughputs = (
            self.part["constituents"][index] if metric_type == MetricType.THROUGHPUT else ((), ())
        )
        return Metric(
            self._names[metric_type][index],
            hw_unit["id"],
            columns["peak"][index],
            columns["burst_peak"][index],
            hw_unit["cycles_active"],
            hw_unit["cycles_elapsed"],
            tuple(counters),
            tuple(sub_throughputs),
        )

    def dependencies(self, *requests: Request) -> Dependencies:
        """The raw counters that the requests need together. Constants alone need PLACEHOLDER."""
        required, optional, raw = set[int](), set[int](), self.part["raw"]
        for request in requests:
            must, may = self._sorted_needs.get(request) or self._sort_needs(request)
            required |= must
            # As measured, a counter stays listed as optional if only a later request requires it.
            optional |= may - required
        named = Dependencies(*(tuple(raw[at] for at in sorted(found)) for found in (required, optional)))
        return named if named.required else named._replace(required=(PLACEHOLDER,))

    def value_needs(self, metric_type: MetricType, index: int) -> tuple[str, ...]:
        """The raw counters of the metric itself, without the cycles and time of its submetrics."""
        return self.dependencies(Request(metric_type, index, Rollup.SUM, VALUE_SUBMETRIC[metric_type])).required

    def rarest_need(self, metric_type: MetricType, index: int) -> str:
        """The one of those that the fewest other metrics share."""
        return min(self.value_needs(metric_type, index), key=self._users.__getitem__)

    @cached_property
    def _users(self) -> Counter[str]:
        return Counter(raw for place in self.places() for raw in self.value_needs(*place))

    def _sort_needs(self, request: Request) -> tuple[set[int], set[int]]:
        needs = self._needs(request)
        self._sorted_needs[request] = {need for need in needs if need >= 0}, {~need for need in needs if need < 0}
        return self._sorted_needs[request]

    def _needs(self, request: Request) -> Sequence[int]:
        """Positions in the `raw` list; an optional one is stored as its complement."""
        columns, index = self._columns[request.type], request.metric_index
        if (exception := columns["exceptions"].get(exception_key(index, request.submetric))) is not None:
            return list(exception)
        hw_unit = self.part["hw_units"][columns["hw_unit"][index]]
        ingredients = {
            "value": columns["value_needs"][index],
            "peak": columns["peak_needs"][index],
            "active": hw_unit["active"],
            "elapsed": hw_unit["elapsed"],
            "time": self.part["time"],
        }
        return [need for name in INGREDIENTS[request.submetric] for need in ingredients[name]]

    def units(self, request: Request) -> tuple[UnitFactor, ...]:
        """The dimensional units, in the real library's order."""
        submetric = request.submetric if self.answers(request) else Submetric.NONE
        return tuple(UnitFactor(*factor) for factor in self._unit_row(request)["factors"][submetric])

    def legacy_units(self, request: Request) -> str | None:
        """The units as the legacy context writes them, or None where it does not know the metric."""
        written: str | None = self._unit_row(request)["legacy"][request.submetric]
        return written

    def _unit_row(self, request: Request) -> Document:
        row: Document = self.part["unit_rows"][self._columns[request.type]["unit_row"][request.metric_index]]
        return row

    def hw_units(self) -> dict[str, int]:
        return {name: int(unit) for unit, name in self.part["hw_unit_names"].items()}

    def dim_units(self) -> dict[str, int]:
        """By plural name."""
        return {plural: int(unit) for unit, (_, plural) in self.part["dim_unit_names"].items()}

    def hw_unit_name(self, hw_unit: int) -> str:
        name: str = self.part["hw_unit_names"].get(str(hw_unit), UNRECOGNIZED)
        return name

    def dim_unit_names(self, unit: int) -> tuple[str, str]:
        """Singular and plural."""
        singular, plural = self.part["dim_unit_names"].get(str(unit), (UNRECOGNIZED, UNRECOGNIZED))
        return singular, plural
