"""The values that a counter data image stores for its raw counters, and how a sheet gives them.

The real library's raw counters are opaque. An image therefore counts how often each was collected, and keeps with it
the totals of the metrics that need it.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog import Metrics, MetricType
from fakeperf.nvidia.images.shape import EVERY_PASS
from fakeperf.nvidia.names.clocks import ACTIVE, ELAPSED
from fakeperf.nvidia.values.gauges import own_raws, unit_of
from fakeperf.nvidia.values.meters import COUNTER, RATIO, THROUGHPUT, TIME, NvpwMeters
from fakeperf.values.cells import ratio
from fakeperf.values.meters import Meter
from fakeperf.values.mixer import Values
from fakeperf.values.sheet import Sheet

NANOSECONDS = ":time"
TOP, BOTTOM = ":top", ":bottom"
STATED = "="
"""Before a full name: what was measured or pinned for just that name, or else UNSTATED."""
UNSTATED = -np.inf
_FEW_ROWS = 1024

Columns = dict[str, tuple[str, ...]]
"""The names of the values that are written with each raw counter."""


def cycles_column(unit: str, window: str) -> str:
    """The mean of the unit's instances."""
    return f"{unit}:{window}"


def stated_throughput(name: str, window: str) -> str:
    return f"{STATED}{name}.avg.pct_of_peak_sustained_{window}"


@lru_cache(maxsize=32)
def _carried(metrics: Metrics) -> dict[str, list[tuple[MetricType, int]]]:
    """Each metric goes with the raw counter that the fewest others need."""
    needs = {
        (kind, index): own_raws(metrics, kind, index)
        for kind in MetricType
        for index in range(len(metrics.names(kind)))
    }
    users = Counter(raw for raws in needs.values() for raw in raws)
    found: dict[str, list[tuple[MetricType, int]]] = {}
    for place, raws in needs.items():
        found.setdefault(min(raws, key=users.__getitem__, default=EVERY_PASS), []).append(place)
    return found


def columns_of(metrics: Metrics, raws: Iterable[str], measured: Collection[str] = ()) -> Columns:
    """`measured` are the full names for which the scenario has measurements."""
    carriers = {place: raw for raw in (*raws, EVERY_PASS) for place in _carried(metrics).get(raw, ())}
    waiting = [place for place in carriers if place[0] == THROUGHPUT]
    for place in waiting:
        metric = metrics.metric(*place)
        for part in (*((COUNTER, at) for at in metric.counters), *((THROUGHPUT, at) for at in metric.sub_throughputs)):
            if part not in carriers:
                carriers[part] = carriers[place]
                waiting.append(part)
    found: dict[str, dict[str, None]] = {EVERY_PASS: {NANOSECONDS: None}}
    for place, raw in carriers.items():
        found.setdefault(raw, {}).update(dict.fromkeys(_own_columns(metrics, *place)))
        found[EVERY_PASS] |= {cycles_column(unit_of(metrics, *place), window): None for window in (ACTIVE, ELAPSED)}
    for name in sorted(measured):
        if (request := metrics.parse(name)) and (place := (request.type, request.metric_index)) in carriers:
            found[carriers[place]][STATED + name] = None
    return {raw: tuple(names) for raw, names in found.items()}


def _own_columns(metrics: Metrics, kind: MetricType, index: int) -> list[str]:
    metric = metrics.metric(kind, index)
    if kind == COUNTER:
        return [metric.name]
    if kind == RATIO:
        return [metric.name + TOP, metric.name + BOTTOM]
    load = [] if metric.counters or metric.sub_throughputs else [metric.name]
    return [*load, *(stated_throughput(metric.name, window) for window in (ACTIVE, ELAPSED))]


def meters_shown(meters: NvpwMeters, raws: Iterable[str]) -> Iterator[Meter]:
    """Of the metrics that these raw counters carry."""
    metrics, ends = (
        meters.gauges.metrics,
        {COUNTER: ".sum", RATIO: ".ratio", THROUGHPUT: ".avg.pct_of_peak_sustained_elapsed"},
    )
    names = (metrics.names(kind)[index] + ends[kind] for raw in raws for kind, index in _carried(metrics).get(raw, ()))
    return filter(None, map(meters.meter, names))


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
