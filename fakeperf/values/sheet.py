"""The values of some ranges: their own work, their children's, and what was measured or pinned."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fakeperf.core.lifetimes import Shared
from fakeperf.driver.ranges import Pushes, sample_name
from fakeperf.values import tables as t
from fakeperf.values.activity import derive
from fakeperf.values.cells import Cell, Counts, Form
from fakeperf.values.entries import Pin, PinConflict
from fakeperf.values.ledger import Ledger
from fakeperf.values.measuring import Measured
from fakeperf.values.meters import Meter, Meters
from fakeperf.values.mixer import Keys, Values, keys, mix
from fakeperf.values.peaks import peaks_of
from fakeperf.values.pinning import Pinned, fit_pins
from fakeperf.values.work import DRAWING, Work
from fakeperf.values.workload import Moment, Statements

OVERHEAD: Work = {"shape": "idle", "duration": 2.048e-6}
"""What a parent adds to its children unless its own work is declared."""


class Seen(NamedTuple):
    """For rows whose launches are known."""

    statements: list[Statements]
    added: dict[Cell, Values]
    """What each row's launches did, besides its own work."""
    kernels: "Sheet | None"
    """Where that came from."""


class Sheet(Shared):
    """A row for each range of `pushes`. `samples` gives the number and nanoseconds of each, if they are samples."""

    def __init__(
        self,
        moment: Moment,
        meters: Meters,
        pushes: Pushes,
        samples: Sequence[tuple[int, int]] | None = None,
        *,
        seen: Seen | None = None,
    ) -> None:
        self.meters = meters
        self.device = moment.device
        self._peaks = peaks_of(moment.device)
        self._paths = list(pushes)
        self._is_sampled = samples is not None
        self.rows = {path: row for row, path in enumerate(pushes)}
        numbers = [number for number, _ in samples] if samples is not None else [None] * len(pushes)
        self._statements, self._added, self._kernels = seen or Seen(
            [*map(moment.statements, pushes, numbers)], {}, None
        )
        self.seeds: Keys = mix(keys(stated.name for stated in self._statements) ^ keys([moment.seed]))
        """For what an API seeds by itself."""
        self.conflicts: dict[int, PinConflict] = {}
        """By row. The values of such a row mean nothing."""
        self._reach: dict[Pin, set[Cell]] = {}
        self._pinned: dict[Meter, dict[int, float]] = {}
        self._pinned_counts: dict[Form, dict[int, float]] = {}
        self._unknown: dict[Form, list[int]] = {}
        """The rows where a count is pinned to NaN, which every sum of it then is too."""
        with np.errstate(all="ignore"):
            durations = None if samples is None else np.array([float(length) for _, length in samples])
            self._measured = Measured(self._peaks, meters, self._statements, is_sampled=self._is_sampled)
            work = list(self._own_work())
            self.counts = derive(self._peaks, self.seeds, work, graphics=meters.graphics, duration_ns=durations)
            """Without the part of a pin that no whole counts can give: `count` and `read` have that."""
            if decided := self._measured.work(self.counts):
                work = [{**own, **decided.get(row, {})} for row, own in enumerate(work)]
                self.counts = derive(self._peaks, self.seeds, work, graphics=meters.graphics, duration_ns=durations)
            self.counts.stored |= meters.own_counts(self._paths)
            self._measured.fit(self.counts)
            self._add_up(np.fromiter(pushes.values(), np.float64, len(pushes)))

    @classmethod
    def of_samples(cls, moment: Moment, meters: Meters, samples: Sequence[tuple[int, int]]) -> "Sheet":
        return cls(moment, meters, {(sample_name(number),): 1 for number, _ in samples}, samples)

    @property
    def has_measurements(self) -> bool:
        return bool(self._measured.values)

    @property
    def has_statements(self) -> bool:
        """Whether anything was measured or pinned."""
        return bool(self._measured.values or self._pinned)

    def count(self, form: Form) -> Values:
        unknown = {row: math.nan for part, rows in self._unknown.items() if part.cells <= form.cells for row in rows}
        return _overlaid(_overlaid(self.counts.count(form), unknown), self._pinned_counts.get(form))

    def read(self, meter: Meter) -> Values:
        with np.errstate(all="ignore"):
            return _overlaid(meter.read(self._with_pins), self._pinned.get(meter))

    def pinned(self, meter: Meter) -> dict[int, float]:
        """By row, and exactly as the test gave them."""
        return self._pinned.get(meter, {})

    def measured(self, metric: str) -> dict[int, float]:
        """By row, where neither work, pins nor children have changed what the metric is made of."""
        if not (values := self._measured.values.get(metric)) or not (meter := self.meters.meter(metric)):
            return {}
        with np.errstate(all="ignore"):
            unchanged = meter.read(self._measured.counts) == meter.read(self._with_pins)
        return {row: value for row, value in values.items() if unchanged[row] and row not in self.pinned(meter)}

    def value(self, metric: str) -> Values:
        """Of a metric that the catalog has."""
        meter = self.meters.meter(metric)
        assert meter
        return _overlaid(self.read(meter), self.measured(self.meters.spelling(metric)))

    def check(self, rows: Iterable[int] | None = None) -> None:
        """Raises PinConflict."""
        if self._kernels:
            self._kernels.check()
        for row in self.conflicts if rows is None else rows:
            if row in self.conflicts:
                raise self.conflicts[row]

    def mark_used(self, collected: Iterable[Meter], rows: Iterable[int] | None = None) -> None:
        """A client has collected these metrics, so the entries that show in them have applied."""
        if self._kernels and self._kernels.rows:
            self._kernels.mark_used(collected := list(collected))
        statements = self._with_entries if rows is None else [self._statements[row] for row in rows]
        shown: set[Cell] | None = None
        for stated in statements:
            for entry in (*stated.declarations, *stated.measurements):
                entry.used = True
            for pin, _ in stated.pins:
                if not pin.used and pin in self._reach:
                    shown = {cell for meter in collected for cell in meter.inputs} if shown is None else shown
                    pin.used = not shown.isdisjoint(self._reach[pin])

    @cached_property
    def _with_entries(self) -> list[Statements]:
        return [stated for stated in self._statements if stated.declarations or stated.measurements or stated.pins]

    @cached_property
    def _with_pins(self) -> Counts:
        return _PinnedCounts(self)

    def _own_work(self) -> Iterator[Work]:
        parents = {path[:-1] for path in self._paths}
        for path, stated in zip(self._paths, self._statements, strict=True):
            if not self.meters.graphics:
                for name in DRAWING:
                    stated.work.pop(name, None)
            if self._is_sampled:
                stated.work.pop("duration", None)
            measured = {name: amount for entry in stated.measurements for name, amount in entry.work.items()}
            work = {**measured, **stated.launched, **stated.work}
            if "warps" in work and not stated.work.keys().isdisjoint(("blocks", "threads")):
                work["warps"] = work["blocks"] * math.ceil(work["threads"] / max(work["blocks"], 1) / self._peaks.lanes)
            is_plain_parent = path in parents and not (stated.declarations or stated.measurements or stated.launched)
            yield OVERHEAD if is_plain_parent else work

    def _add_up(self, times: Values) -> None:
        """Pins are about a range's total, so each level is fitted before its parents take it in."""
        stored = self.counts.stored
        for cell, values in stored.items() if (times != 1).any() else ():
            values *= 1 if cell is t.CONSTANT else times
        stored |= {cell: stored.get(cell, 0) + values for cell, values in self._added.items()}
        levels: dict[int, list[int]] = {}
        # Sorted, so that sums too large to be exact do not depend on the order of the pushes.
        for path in sorted(self.rows):
            levels.setdefault(len(path), []).append(self.rows[path])
        for depth, rows in sorted(levels.items(), reverse=True):
            self._fit_pins(rows)
            if depth > 1:
                parents = np.array([self.rows[self._paths[row][:-1]] for row in rows])
                children = np.array(rows)
                for cell, values in stored.items():
                    if cell is not t.CONSTANT:
                        np.add.at(values, parents, values[children])

    def _fit_pins(self, rows: list[int]) -> None:
        groups: dict[tuple[object, ...], dict[int, list[Pinned]]] = {}
        for row in (row for row in rows if self._statements[row].pins):
            stated, latest = self._statements[row], dict[str, Pinned]()
            for pin, value in stated.pins:
                if (meter := self.meters.meter(pin.metric)) and not meter.refusal:
                    self._reach.setdefault(pin, {*meter.moves})
                    latest[self.meters.spelling(pin.metric)] = Pinned(pin, meter, value)
            pins = [latest[name] for name in sorted(latest)]
            for _, meter, value in pins:
                self._pinned.setdefault(meter, {})[row] = value
            if pins:
                signature = (
                    frozenset(stated.work),
                    stated.kept,
                    *((meter, math.isfinite(value)) for _, meter, value in pins),
                )
                groups.setdefault(signature, {})[row] = pins
        for group in groups.values():
            members = list(group)
            ledger, stated = Ledger(self.counts, np.array(members), self._peaks), self._statements[members[0]]
            work = {*stated.work, *stated.kept}
            outcome = fit_pins(ledger, list(group.values()), sorted(work), is_sampled=self._is_sampled)
            ledger.commit()
            self.conflicts |= {members[place]: conflict for place, conflict in outcome.conflicts.items()}
            for pin, cells in outcome.reach:
                self._reach[pin] |= cells
            for form, values in outcome.counts.items():
                self._pinned_counts.setdefault(form, {}).update(zip(members, values.tolist(), strict=True))
                if np.isnan(values).any():
                    self._unknown.setdefault(form, []).extend(np.array(members)[np.isnan(values)].tolist())


class _PinnedCounts(Counts):
    def __init__(self, sheet: Sheet) -> None:
        super().__init__(len(sheet.rows), {})
        self._sheet = sheet

    def count(self, form: Form, without: frozenset[Cell] = frozenset()) -> Values:
        return self._sheet.count(form)


def _overlaid(values: Values, stated: dict[int, float] | None) -> Values:
    if stated:
        values = values.copy()
        values[list(stated)] = [float(value) for value in stated.values()]
    return values
