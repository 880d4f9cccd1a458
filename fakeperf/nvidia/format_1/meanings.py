"""What each raw counter of format 1 holds, and how counters are made of them."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from fakeperf.nvidia.catalog import Metrics, MetricType
from fakeperf.nvidia.format_1.anchors import ACTIVE, ANCHORS, DURATION, ELAPSED, NOTHING, Anchor
from fakeperf.nvidia.values.gauges import BYTES_IN, MEMORY_UNITS, Gauges, own_raws
from fakeperf.nvidia.values.hardware import Hardware

_SECTORS = "l2_sectors"

Terms = tuple[tuple[str, float], ...]
"""Raw counters with their weights."""


class Scale(NamedTuple):
    """What a value counts, where, and how much of it the whole GPU can count in a nanosecond."""

    unit: str
    dimension: str
    per_ns: float


class Meaning(NamedTuple):
    quantity: str | None
    """None for a raw counter that is seeded."""
    scale: Scale


class _Hardware(Hardware):
    def instances(self, unit: str) -> int:
        if unit in dict(self.counts) or unit not in ("idc", "lrc"):
            return super().instances(unit)
        return super().instances("tpc") if unit == "idc" else int(bool(self.counts))


class Meanings(Gauges):
    def bytes_per_ns(self, unit: str) -> float:
        return super().bytes_per_ns(unit) if unit in MEMORY_UNITS else 0

    def _scale(self, kind: MetricType, index: int) -> Scale:
        unit, hardware = self.unit(kind, index), self.hardware
        per_ns = hardware.instances(unit) * hardware.cycles_per_ns(unit)
        if kind == MetricType.COUNTER:
            per_ns *= peak if math.isfinite(peak := self.peak(kind, index)) else 1
        elif unit in MEMORY_UNITS:
            per_ns = self.bytes_per_ns(unit) / BYTES_IN[_SECTORS]
        return Scale(unit, self.dimension(index) if kind == MetricType.COUNTER else _SECTORS, per_ns or 1.0)

    @cached_property
    def _users(self) -> list[tuple[MetricType, int, tuple[str, ...]]]:
        """Every metric with its raw counters. Those that say most about one come first."""
        users = [(kind, index, own_raws(self.metrics, kind, index)) for kind, index in self.metrics.places()]
        return sorted(users, key=lambda user: (user[0], len(user[2])))

    @cached_property
    def raws(self) -> dict[str, Meaning]:
        """Those that some metric needs."""
        found: dict[str, Meaning] = {}
        for anchor in ANCHORS:
            self._anchor(found, anchor)
        for quantity in (ELAPSED, ACTIVE):
            for name in self.metrics.names(MetricType.COUNTER):
                if name.endswith(f"__cycles_{quantity}") and len(self._raws_of(name)) == 1:
                    self._anchor(found, Anchor(quantity, (name,)))
        for anchor in ANCHORS:
            # Some chips split a quantity over several raw counters. The first holds all of it.
            needed = self._raws_of(anchor.metrics[0])
            if held := [found[raw] for raw in needed if raw in found and found[raw].quantity == anchor.quantity]:
                found |= {raw: held[0]._replace(quantity=NOTHING) for raw in needed if raw not in found}
        for kind, index, needed in self._users:
            for raw in needed:
                if raw not in found:
                    found[raw] = Meaning(None, self._scale(kind, index))
        return found

    def _raws_of(self, name: str) -> tuple[str, ...]:
        return own_raws(self.metrics, *place) if (place := self.metrics.find(name)) else ()

    def _anchor(self, found: dict[str, Meaning], anchor: Anchor) -> None:
        first, *others = map(self._raws_of, anchor.metrics)
        shared = [raw for raw in first if all(raw in other for other in others)]
        free = [raw for raw in shared if raw not in found]
        held = any(found[raw].quantity == anchor.quantity for raw in shared if raw in found)
        if free and not held and (place := self.metrics.find(anchor.metrics[0])):
            found[free[0]] = Meaning(anchor.quantity, self._scale(*place))

    def terms(self, index: int) -> Terms:
        """A counter's sum. Seeded raw counters are taken from a modelled one, as is all from elapsed cycles."""
        needed, scale = own_raws(self.metrics, MetricType.COUNTER, index), self._scale(MetricType.COUNTER, index)
        held = {raw: self.raws[raw].quantity for raw in needed}
        modelled = [raw for raw in needed if held[raw]]
        minuends = [raw for raw in needed if held[raw] == ELAPSED] or modelled
        added: Sequence[str] = minuends if len(minuends) == 1 else needed
        return tuple((raw, self._weight(self.raws[raw], scale) * (1 if raw in added else -1)) for raw in needed)

    def _weight(self, raw: Meaning, counter: Scale) -> float:
        counts_cycles = counter.dimension.endswith("_cycles") and " " not in counter.dimension
        if raw.quantity == DURATION and counts_cycles:
            return counter.per_ns
        if raw.scale.dimension == counter.dimension and not counts_cycles:
            return 1.0
        if raw.scale.dimension in BYTES_IN and counter.dimension in BYTES_IN:
            return BYTES_IN[raw.scale.dimension] / BYTES_IN[counter.dimension]
        return counter.per_ns / raw.scale.per_ns


@lru_cache(maxsize=32)
def meanings_of(metrics: Metrics, hardware: Hardware) -> Meanings:
    return Meanings(metrics, _Hardware(*hardware))
