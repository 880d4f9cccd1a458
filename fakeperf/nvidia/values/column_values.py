"""What a sheet gives for the columns of a counter data image."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.names.clocks import ACTIVE, ELAPSED
from fakeperf.nvidia.values.columns import BOTTOM, NANOSECONDS, STATED, UNSTATED
from fakeperf.nvidia.values.meters import RATIO, THROUGHPUT, TIME, NvpwMeters
from fakeperf.values.cells import ratio
from fakeperf.values.mixer import Values
from fakeperf.values.sheet import Sheet

_FEW_ROWS = 1024


class ColumnValues(Shared):
    """For each row of a sheet. A column of a metric that the catalog lacks is NaN."""

    def __init__(self, meters: NvpwMeters, sheet: Sheet) -> None:
        self._meters = meters
        self._metrics = meters.gauges.metrics
        self._hardware = meters.gauges.hardware
        self.sheet = sheet
        self._columns: dict[str, Values] = {}

    def table(self, columns: Collection[str], rows: NDArray[np.intp] | None = None) -> Values:
        """By row and column."""
        count = len(self.sheet.rows if rows is None else rows)
        # Other levels will ask for the other rows. A later round may ask again, but that is not worth much memory.
        known = self._columns if count < len(self.sheet.rows) or count <= _FEW_ROWS else {}
        with np.errstate(all="ignore"):
            known |= {name: self._worked_out(name) for name in columns if name not in known}
        chosen = [known[name] if rows is None else known[name][rows] for name in columns]
        return np.array(chosen).reshape(len(columns), count).T

    def _worked_out(self, column: str) -> Values:
        name, _, part = column.removeprefix(STATED).partition(":")
        if column == NANOSECONDS:
            return self._with_measured(self.sheet.count(TIME), "gpu__time_duration", 1)
        if column.startswith(STATED):
            return self._stated(name)
        if part in (ACTIVE, ELAPSED):
            instances = self._hardware.instances(name)
            total = self.sheet.count(self._meters.cycles(name, part))
            return self._with_measured(total, f"{name}__cycles_{part}", instances) / instances
        if not (place := self._metrics.find(name)):
            return self.sheet.counts.zeros + np.nan
        kind, index = place
        if kind == RATIO:
            return self._ratio(name, index)[f":{part}" == BOTTOM]
        if kind == THROUGHPUT:
            top, _, scale = self._meters.load(index)
            return self.sheet.count(top) * scale
        instances = self._hardware.instances(self._meters.gauges.unit(kind, index))
        return self._with_measured(self.sheet.count(self._meters.counter(index)), name, instances)

    def _with_measured(self, totals: Values, counter: str, instances: int) -> Values:
        """A counter's other submetrics go by its measured total, even where its cells could not reach that."""
        if not self.sheet.has_measurements:
            return totals
        totals = totals.copy()
        if "__cycles_elapsed" in counter:
            for row, hertz in self.sheet.measured(f"{counter}.avg.per_second").items():
                totals[row] = np.rint(hertz * self.sheet.count(TIME)[row] / 1e9) * instances
        for row, mean in self.sheet.measured(f"{counter}.avg").items():
            totals[row] = np.rint(mean * instances)
        for row, total in self.sheet.measured(f"{counter}.sum").items():
            totals[row] = total
        return totals

    def _given(self, metric: str) -> dict[int, float]:
        if not self.sheet.has_statements or not (meter := self._meters.meter(metric)):
            return {}
        return self.sheet.measured(metric) | self.sheet.pinned(meter)

    def _stated(self, metric: str) -> Values:
        values = self.sheet.counts.zeros + UNSTATED
        # The sum and the mean of a throughput are the same share of their peaks.
        twin = (
            metric.replace(".avg.pct", ".sum.pct")
            if (self._metrics.find(metric) or [None])[0] == THROUGHPUT
            else metric
        )
        for row, value in (self._given(twin) | self._given(metric)).items():
            values[row] = value
        return values

    def _ratio(self, name: str, index: int) -> tuple[Values, Values]:
        top, bottom, scale = self._meters.ratio(index)
        assert bottom
        above, below = self.sheet.count(top) * scale, self.sheet.count(bottom).copy()
        whole = self._meters.gauges.peak(RATIO, index)
        for end, size in ((".ratio", 1), (".pct", 100 / whole)):
            for row, value in self._given(name + end).items():
                if ratio(size * above[row], below[row]) != value:
                    above[row], below[row] = value * (below[row] or 1) / size, below[row] or 1
        return above, below
