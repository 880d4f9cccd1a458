"""What each raw counter holds, and how counters are made of them."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.model.activity import SECTOR_BYTES
from fakeperf.nvidia.catalog import PLACEHOLDER, Metrics, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.catalog.grammar import VALUE_SUBMETRIC
from fakeperf.nvidia.values.hardware import Hardware
from fakeperf.nvidia.values.quantities import ACTIVE, ANCHORS, DURATION, ELAPSED, NOTHING, Anchor

_SECTORS = "l2_sectors"
_BYTES_IN = {"bytes": 1, _SECTORS: SECTOR_BYTES}
_MEMORY_UNITS = ("dram", "dramc", "fbpa")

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


class Meanings(Shared):
    """One catalog on one GPU."""

    def __init__(self, metrics: Metrics, hardware: Hardware) -> None:
        self.metrics = metrics
        self.hardware = hardware

    def unit(self, kind: MetricType, index: int) -> str:
        return self.metrics.hw_unit_name(self.metrics.metric(kind, index).hw_unit)

    def own_raws(self, kind: MetricType, index: int) -> tuple[str, ...]:
        required = self.metrics.dependencies(Request(kind, index, Rollup.SUM, VALUE_SUBMETRIC[kind])).required
        return () if required == (PLACEHOLDER,) else required

    def peak(self, kind: MetricType, index: int, *, burst: bool = False) -> float:
        """A counter's peak for one instance and cycle, or a ratio's highest value."""
        metric, hardware = self.metrics.metric(kind, index), self.hardware
        peak = metric.burst_peak if burst and not math.isnan(metric.burst_peak) else metric.peak
        if not hardware.counts:
            return peak
        # The card decides the width of its memory, whatever a catalog saw with no card.
        unit = self.unit(kind, index)
        if (
            kind == MetricType.COUNTER
            and unit in _MEMORY_UNITS
            and (size := _BYTES_IN.get(self._dimension(kind, index)))
        ):
            return self._dram_bytes_per_ns / size / (hardware.instances(unit) * hardware.cycles_per_ns(unit))
        return peak if peak > 0 else 1.0

    @property
    def _dram_bytes_per_ns(self) -> float:
        hardware = self.hardware
        return hardware.dram_bytes_per_cycle * hardware.instances("dram") * hardware.cycles_per_ns("dram")

    def _dimension(self, kind: MetricType, index: int) -> str:
        if kind != MetricType.COUNTER:
            return _SECTORS
        factors = self.metrics.units(Request(kind, index, Rollup.SUM, Submetric.NONE))
        return " ".join(self.metrics.dim_unit_names(factor.unit)[1] for factor in factors)

    def _scale(self, kind: MetricType, index: int) -> Scale:
        unit, hardware = self.unit(kind, index), self.hardware
        per_ns = hardware.instances(unit) * hardware.cycles_per_ns(unit)
        if kind == MetricType.COUNTER:
            per_ns *= peak if math.isfinite(peak := self.peak(kind, index)) else 1
        elif unit in _MEMORY_UNITS:
            per_ns = self._dram_bytes_per_ns / SECTOR_BYTES
        return Scale(unit, self._dimension(kind, index), per_ns or 1.0)

    @cached_property
    def _users(self) -> list[tuple[MetricType, int, tuple[str, ...]]]:
        """Every metric with its raw counters. Those that say most about one come first."""
        every = [(kind, index) for kind in MetricType for index in range(len(self.metrics.names(kind)))]
        users = [(kind, index, self.own_raws(kind, index)) for kind, index in every]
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
        return self.own_raws(*place) if (place := self.metrics.find(name)) else ()

    def _anchor(self, found: dict[str, Meaning], anchor: Anchor) -> None:
        first, *others = map(self._raws_of, anchor.metrics)
        shared = [raw for raw in first if all(raw in other for other in others)]
        free = [raw for raw in shared if raw not in found]
        held = any(found[raw].quantity == anchor.quantity for raw in shared if raw in found)
        if free and not held and (place := self.metrics.find(anchor.metrics[0])):
            found[free[0]] = Meaning(anchor.quantity, self._scale(*place))

    def terms(self, index: int) -> Terms:
        """A counter's sum. Seeded raw counters are taken from a modelled one, as is all from elapsed cycles."""
        needed, scale = self.own_raws(MetricType.COUNTER, index), self._scale(MetricType.COUNTER, index)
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
        if raw.scale.dimension in _BYTES_IN and counter.dimension in _BYTES_IN:
            return _BYTES_IN[raw.scale.dimension] / _BYTES_IN[counter.dimension]
        return counter.per_ns / raw.scale.per_ns

    @cached_property
    def ceilings(self) -> dict[str, float]:
        """How much a seeded raw counter may gain in a nanosecond, so that no counter passes its peak."""
        found = {raw: meaning.scale.per_ns for raw, meaning in self.raws.items()}
        for kind, index, needed in self._users:
            if kind == MetricType.COUNTER:
                share = self._scale(kind, index).per_ns / max(len(needed), 1)
                for raw, weight in self.terms(index):
                    found[raw] = min(found[raw], share / abs(weight))
        return found


@lru_cache(maxsize=32)
def meanings_of(metrics: Metrics, hardware: Hardware) -> Meanings:
    return Meanings(metrics, hardware)
