"""The values of ranges and samples whose kernel launches were seen. Those with no launch are idle."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fakeperf.driver.launches import Launch
from fakeperf.driver.ranges import Pushes, RangePath, sample_name, spell
from fakeperf.driver.tallies import Tallies
from fakeperf.values import tables as t
from fakeperf.values.cells import Cell, Counts
from fakeperf.values.meters import Meters
from fakeperf.values.mixer import Values
from fakeperf.values.peaks import peaks_of
from fakeperf.values.relations import declared_meters
from fakeperf.values.sheet import Seen, Sheet
from fakeperf.values.tallied import sheet_of_tallies
from fakeperf.values.work import ADDING, GRID
from fakeperf.values.workload import Moment, Statements

_IDLE = {"shape": "idle", "duration": 0}
_EMPTY_RANGE = {"shape": "idle", "duration": 10e-6}
"""About what a range with nothing in it lasts on an H100."""
_READ_OFF = ("bytes_read", "bytes_written", "instructions", "l1_hit_rate", "l2_hit_rate")


class Ran(NamedTuple):
    launch: Launch
    moment: Moment
    """A kernel keeps the work and pins of the time of its launch."""
    number: int | None = None
    """Its place among the auto ranges, if it is one."""


class Overlap(NamedTuple):
    """The part of a kernel's run that lies in a sample, from 0 to 1."""

    ran: Ran
    begin: float
    end: float


Launches = Mapping[RangePath, Sequence[Ran]]
"""Those of a pass, by the innermost range that was open."""


class _Kernels:
    """A sheet with one row for all launches that have the same values."""

    def __init__(self) -> None:
        self.statements: list[Statements] = []
        self._rows: dict[object, int] = {}

    def row(self, ran: Ran, range_name: str) -> int:
        stated = ran.moment.of_launch(ran.launch, range_name)
        row = self._rows.setdefault(stated.key, len(self._rows))
        if row == len(self.statements):
            self.statements.append(stated)
        return row

    def sheet(self, moment: Moment, meters: Meters) -> Sheet:
        return sheet_of_kernels(moment, meters, self.statements)


def sheet_of_kernels(moment: Moment, meters: Meters, statements: list[Statements]) -> Sheet:
    rows: Pushes = {(str(row),): 1 for row in range(len(statements))}
    return Sheet(moment, meters, rows, seen=Seen(statements, {}, None))


def sheet_of_pass(
    moment: Moment, meters: Meters, pushes: Pushes, launches: Launches | None, tallies: Tallies | None = None
) -> Sheet:
    """With neither launches nor tallies, the work was not seen."""
    if tallies is not None:
        return sheet_of_tallies(moment, meters, pushes, tallies)
    if launches is None:
        return Sheet(moment, meters, pushes)
    kernels, parents = _Kernels(), {path[:-1] for path in pushes}
    statements, held = list[Statements](), list[Counter[int]]()
    for path, times in pushes.items():
        own = launches.get(path, ())
        if len(own) == times == 1 and path not in parents:
            launch, then, number = own[0]
            # The range is the launch, so what is stated about either reads back exactly.
            of_range = (moment if number is None else then).entries(path, by_label=False)
            statements.append(then.of_launch(launch, spell(path), of_range, moment.turns(path, number)))
            held.append(Counter())
        else:
            statements.append(moment.statements(path))
            held.append(Counter(kernels.row(ran, spell(path)) for ran in own))
    inner = kernels.sheet(moment, meters)
    parts = [(row, kernel, count) for row, some in enumerate(held) for kernel, count in some.items()]
    rows, sources, counts = np.array(parts, np.intp).reshape(-1, 3).T
    added = _summed(len(pushes), rows, {cell: some[sources] * counts for cell, some in inner.counts.stored.items()})
    totals, entered = Counts(len(pushes), added), dict(pushes)
    for row, (path, stated) in enumerate(zip(pushes, statements, strict=True)):
        if stated.launched:
            continue
        if not (stated.declarations or stated.measurements):
            is_empty = not held[row] and path not in parents
            plain = _plain(stated, holds_launches=bool(held[row]))
            statements[row] = plain._replace(launched=_EMPTY_RANGE) if is_empty else plain
        elif held[row]:
            of_kernels = [kernels.statements[kernel] for kernel in held[row]]
            statements[row] = _declared_over(stated, entered[path], of_kernels, _quantities(moment, totals, row))
            entered[path] = 1
            for values in added.values():
                values[row] = 0
    return Sheet(moment, meters, entered, seen=Seen(statements, added, inner))


def sheet_of_samples(
    moment: Moment, meters: Meters, samples: Sequence[tuple[int, int]], overlaps: Sequence[Sequence[Overlap]] | None
) -> Sheet:
    """A sample with declared work has that in place of its launches. With None, launches were not seen."""
    if overlaps is None:
        return Sheet.of_samples(moment, meters, samples)
    kernels, statements, parts = _Kernels(), list[Statements](), []
    for row, ((number, _), within) in enumerate(zip(samples, overlaps, strict=True)):
        stated = moment.statements((sample_name(number),), number)
        if not (stated.declarations or stated.measurements):
            parts += [(row, kernels.row(ran, sample_name(number)), begin, end) for ran, begin, end in within]
            stated = _plain(stated, holds_launches=bool(within))
        statements.append(stated)
    inner = kernels.sheet(moment, meters)
    rows, sources, begins, ends = np.array(parts, float).reshape(-1, 4).T

    def done_by(share: Values, cell: Cell, whole: Values) -> Values:
        """Rounded so that the parts of a kernel add up to it."""
        return np.where(share < 1, np.floor(whole * share / cell.step) * cell.step, whole)

    of_kernels = {cell: some[sources.astype(np.intp)] for cell, some in inner.counts.stored.items()}
    shares = {cell: done_by(ends, cell, some) - done_by(begins, cell, some) for cell, some in of_kernels.items()}
    added, lengths = _summed(len(samples), rows.astype(np.intp), shares), np.array([ns for _, ns in samples], float)
    added |= {cell: np.minimum(added[cell], lengths * (cell is not t.ELAPSED)) for cell in added.keys() & t.TIMES}
    pushes: Pushes = {(sample_name(number),): 1 for number, _ in samples}
    return Sheet(moment, meters, pushes, samples, seen=Seen(statements, added, inner))


def _summed(length: int, rows: np.ndarray, parts: Mapping[Cell, Values]) -> dict[Cell, Values]:
    return {
        cell: np.bincount(rows, some, length).astype(float) for cell, some in parts.items() if cell is not t.CONSTANT
    }


def _plain(stated: Statements, *, holds_launches: bool) -> Statements:
    """For a row that does nothing but its launches."""
    return stated._replace(launched=_IDLE, kept=GRID * holds_launches)


def _quantities(moment: Moment, counts: Counts, row: int) -> dict[str, float]:
    one = Counts(1, {cell: some[row : row + 1] for cell, some in counts.stored.items()})
    return {name: float(meter.read(one)[0]) for name, meter in declared_meters(peaks_of(moment.device)).items()}


def _declared_over(stated: Statements, times: int, kernels: list[Statements], totals: dict[str, float]) -> Statements:
    """A range's own work holds over that of its launches, which give the grid and what was stated about them."""
    names = {*GRID, *(name for kernel in kernels for name in kernel.work if name in totals)}
    if any(kernel.pins or kernel.measurements for kernel in kernels):
        names.update(_READ_OFF)
    if not all("duration" in kernel.work for kernel in kernels):
        names.discard("duration")
    launched = {name: totals[name] if name in ADDING else round(totals[name], 3) for name in names}
    work = {name: amount * times if name in ADDING else amount for name, amount in stated.work.items()}
    return stated._replace(work=work, launched=launched, kept=GRID)
