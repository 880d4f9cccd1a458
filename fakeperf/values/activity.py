"""Fills the tables from declared work, and from seeded numbers for the rest."""

from collections.abc import Sequence

import numpy as np

from fakeperf.values import tables as t
from fakeperf.values.cells import Cell, Counts
from fakeperf.values.mixer import Keys, Values
from fakeperf.values.peaks import Peaks
from fakeperf.values.plan import Plan, round_up
from fakeperf.values.shaders import shader_counts
from fakeperf.values.traffic import traffic
from fakeperf.values.work import Work

_RARE_EVENTS_PER_NS = 1 / 4096
_ROWS_AT_ONCE = 2048
"""The steps on the way take more memory than the result."""


def derive(peaks: Peaks, seeds: Keys, work: Sequence[Work], *, graphics: bool, duration_ns: Values | None) -> Counts:
    """What each range did itself. `duration_ns` overrides the work's, as a sampling interval does."""
    stored: dict[Cell, Values] = {}
    for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(work), _ROWS_AT_ONCE)):
        durations = None if duration_ns is None else duration_ns[rows]
        plan = Plan(peaks, seeds[rows], work[rows], graphics=graphics, duration_ns=durations)
        for cell, values in _cells(plan).items():
            if values.any():
                if cell not in stored:
                    stored[cell] = np.zeros(len(work))
                stored[cell][rows] = values
    return Counts(len(work), stored)


def _cells(plan: Plan) -> dict[Cell, Values]:
    peaks = plan.peaks
    cells: dict[Cell, Values] = {
        t.ELAPSED: plan.elapsed_ns,
        t.BUSY: plan.busy_ns,
        t.CONSTANT: np.ones_like(plan.busy_ns),
    }
    cells[t.RARE] = np.sign(plan.shape["others"]) * np.maximum(np.floor(plan.busy_ns * _RARE_EVENTS_PER_NS), 2)
    cells[t.VERTICES] = plan.given("vertices", round_up(plan.seeded("vertices", peaks.vertices), 3))
    cells[t.PIXELS] = plan.given("pixels", plan.seeded("pixels", peaks.pixels))
    drawn = np.maximum(np.ceil(cells[t.VERTICES] / 3000), np.sign(cells[t.PIXELS]))
    cells[t.DRAWS] = plan.given("draws", drawn)
    cells[t.VERTICES] = plan.given("vertices", np.maximum(cells[t.VERTICES], 3 * plan.given("draws", 0)))
    cells |= traffic(plan, cells[t.VERTICES], cells[t.PIXELS])
    return cells | shader_counts(plan, cells)
