"""The values that a counter data image stores for its raw counters.

The real library's raw counters are opaque. An image therefore counts how often each was collected, and keeps with it
the totals of the metrics that need it.
"""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

import numpy as np

from fakeperf.nvidia.catalog import PLACEHOLDER, Metrics, MetricType
from fakeperf.nvidia.images.shape import EVERY_PASS
from fakeperf.nvidia.names.clocks import ACTIVE, ELAPSED
from fakeperf.nvidia.values.gauges import unit_of
from fakeperf.nvidia.values.meters import COUNTER, RATIO, THROUGHPUT, NvpwMeters
from fakeperf.values.meters import Meter

NANOSECONDS = ":time"
TOP, BOTTOM = ":top", ":bottom"
STATED = "="
"""Before a full name: what was measured or pinned for just that name, or else UNSTATED."""
UNSTATED = -np.inf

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
    found: dict[str, list[tuple[MetricType, int]]] = {}
    for place in metrics.places():
        raw = metrics.rarest_need(*place)
        found.setdefault(EVERY_PASS if raw == PLACEHOLDER else raw, []).append(place)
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
