"""The names that the legacy context lists and takes. Unlike the evaluator, it knows burst peaks."""

from typing import NamedTuple

from fakeperf.nvidia.catalog import Metrics, MetricType, Request

_PEAKS = ("burst", "sustained")
_WINDOWS = ("active", "elapsed", "region", "frame")
_PEAK = [f".peak_{peak}{end}" for peak in _PEAKS for end in ("", "_active", "_elapsed", "_frame", "_region")]
_PER_CYCLE = [".per_cycle_active", ".per_cycle_elapsed", ".per_cycle_in_region", ".per_cycle_in_frame", ".per_second"]
_PCT = [f".pct_of_peak_{peak}_{window}" for peak in _PEAKS for window in _WINDOWS]


class Hidden(NamedTuple):
    peak: bool
    per_cycle: bool
    pct: bool
    pct_on_throughputs: bool


def suffixes(kind: MetricType, hidden: Hidden) -> list[str]:
    """In the real library's order."""
    if kind == MetricType.RATIO:
        return ["max_rate", "pct", "ratio"]
    if kind == MetricType.THROUGHPUT:
        ends = [".pct_of_peak_sustained_elapsed"] * (not hidden.pct_on_throughputs) if hidden.pct else _PCT
        return [rollup + end for rollup in ("avg", "min", "max") for end in ends]
    ends = ["", *_PEAK * (not hidden.peak), *_PER_CYCLE * (not hidden.per_cycle), *_PCT * (not hidden.pct)]
    return [rollup + end for rollup in ("sum", "avg", "min", "max") for end in ends]


def full_names(metrics: Metrics, hidden: Hidden) -> list[str]:
    ends = {kind: suffixes(kind, hidden) for kind in MetricType}
    return sorted(f"{name}.{end}" for kind in MetricType for name in metrics.names(kind) for end in ends[kind])


def parse(metrics: Metrics, name: str) -> tuple[Request, bool] | None:
    """The request for the sustained form of a name, and whether the name is the burst form."""
    request = metrics.parse(name.replace("peak_burst", "peak_sustained"))
    return (request, "peak_burst" in name) if request else None
