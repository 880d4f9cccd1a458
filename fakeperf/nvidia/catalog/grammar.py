"""Metric names: `counter.rollup[.submetric]`, `ratio.submetric` and `throughput.rollup.submetric`.

The enums have the values of NVPW's own.
"""

from enum import IntEnum
from typing import NamedTuple


class MetricType(IntEnum):
    COUNTER = 0
    RATIO = 1
    THROUGHPUT = 2


class Rollup(IntEnum):
    AVG = 0
    MAX = 1
    MIN = 2
    SUM = 3


class Submetric(IntEnum):
    NONE = 0
    PEAK_SUSTAINED = 1
    PEAK_SUSTAINED_ACTIVE = 2
    PEAK_SUSTAINED_ACTIVE_PER_SECOND = 3
    PEAK_SUSTAINED_ELAPSED = 4
    PEAK_SUSTAINED_ELAPSED_PER_SECOND = 5
    PEAK_SUSTAINED_FRAME = 6
    PEAK_SUSTAINED_FRAME_PER_SECOND = 7
    PEAK_SUSTAINED_REGION = 8
    PEAK_SUSTAINED_REGION_PER_SECOND = 9
    PER_CYCLE_ACTIVE = 10
    PER_CYCLE_ELAPSED = 11
    PER_CYCLE_IN_FRAME = 12
    PER_CYCLE_IN_REGION = 13
    PER_SECOND = 14
    PCT_OF_PEAK_SUSTAINED_ACTIVE = 15
    PCT_OF_PEAK_SUSTAINED_ELAPSED = 16
    PCT_OF_PEAK_SUSTAINED_FRAME = 17
    PCT_OF_PEAK_SUSTAINED_REGION = 18
    MAX_RATE = 19
    PCT = 20
    RATIO = 21


class Request(NamedTuple):
    """One full metric name, in numbers. A ratio's rollup means nothing."""

    type: MetricType
    metric_index: int
    rollup: Rollup
    submetric: Submetric


def _span(first: Submetric, last: Submetric) -> tuple[Submetric, ...]:
    return tuple(submetric for submetric in Submetric if first <= submetric <= last)


SUBMETRICS = {
    MetricType.COUNTER: _span(Submetric.NONE, Submetric.PCT_OF_PEAK_SUSTAINED_REGION),
    MetricType.RATIO: _span(Submetric.MAX_RATE, Submetric.RATIO),
    MetricType.THROUGHPUT: _span(Submetric.PCT_OF_PEAK_SUSTAINED_ACTIVE, Submetric.PCT_OF_PEAK_SUSTAINED_REGION),
}
"""The submetrics that a name of each type can have."""

ANSWERED_SUBMETRICS = {**SUBMETRICS, MetricType.THROUGHPUT: (Submetric.NONE, *SUBMETRICS[MetricType.THROUGHPUT])}
"""Those that have dependencies and units: a hand-made request may also give a throughput none."""

VALUE_SUBMETRIC = {
    MetricType.COUNTER: Submetric.NONE,
    MetricType.RATIO: Submetric.RATIO,
    MetricType.THROUGHPUT: Submetric.NONE,
}
"""The one that depends on a metric's own raw counters alone."""


def suffix(metric_type: MetricType, rollup: Rollup, submetric: Submetric) -> str:
    """What follows the base name, with its leading dot."""
    head = "" if metric_type == MetricType.RATIO else f".{rollup.name}"
    tail = "" if submetric == Submetric.NONE else f".{submetric.name}".replace("_PER_SECOND", ".PER_SECOND")
    return (head + tail).lower()


SUFFIXES = {
    metric_type: {
        suffix(metric_type, rollup, submetric): (rollup, submetric)
        for rollup in ([Rollup.AVG] if metric_type == MetricType.RATIO else Rollup)
        for submetric in submetrics
    }
    for metric_type, submetrics in SUBMETRICS.items()
}
"""Every legal suffix of each type, and what it means."""
