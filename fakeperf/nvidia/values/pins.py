"""Sets a range's raw counters so that its pinned metrics read as pinned."""

import math
from collections.abc import Iterable

from fakeperf.core.errors import SettingError
from fakeperf.model.workload import Pin, PinConflict
from fakeperf.nvidia.catalog import MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.values.formulas import Readings, formula, ratio_ceiling, ratio_parts, throughput_raws
from fakeperf.nvidia.values.meanings import Meanings


def pinned_request(meanings: Meanings, pin: Pin) -> Request:
    """Raises SettingError for a metric that no raw counter's total decides."""
    request = meanings.metrics.parse(pin.metric)
    assert request, "only pins on known metrics get here"
    name = request.submetric.name
    if request.rollup in (Rollup.MIN, Rollup.MAX):
        raise SettingError(f"{pin} cannot hold: min and max follow from the total, so pin .sum or .avg")
    if name.startswith(("PEAK", "MAX_RATE")) or not movable_raws(meanings, request):
        raise SettingError(f"{pin} cannot hold: the hardware decides this metric")
    if name.endswith(("FRAME", "REGION")) or "__cycles_in_" in pin.metric:
        raise SettingError(f"{pin} cannot hold: the client's SetUserData decides this metric")
    return request


def movable_raws(meanings: Meanings, request: Request) -> list[str]:
    if request.type == MetricType.THROUGHPUT:
        return throughput_raws(meanings, request.metric_index)
    return list(meanings.own_raws(request.type, request.metric_index))


def apply_pins(meanings: Meanings, pins: Iterable[Pin], totals: dict[str, float]) -> None:
    """Of two pins on one metric the later holds. Raises PinConflict if others cannot all hold."""
    requests = {pin: pinned_request(meanings, pin) for pin in {pin.metric: pin for pin in pins}.values()}
    # Plain counters first, and the narrowest of them, so that the rest can make room.
    order = sorted(requests, key=lambda pin: (requests[pin].submetric != 0, len(movable_raws(meanings, requests[pin]))))
    owners: dict[str, Pin] = {}
    for pin in order:
        free = [raw for raw in movable_raws(meanings, requests[pin]) if raw not in owners]
        owners |= dict.fromkeys(free, pin)
        if math.isnan(pin.value):
            totals |= dict.fromkeys(free, math.nan)
        elif free:
            _SOLVERS[requests[pin].type](meanings, requests[pin], float(pin.value), free, totals)
    for pin in order:
        value = _read(meanings, requests[pin], totals)
        if not (math.isclose(value, pin.value, rel_tol=1e-12) or (math.isnan(value) and math.isnan(pin.value))):
            needed = meanings.metrics.dependencies(requests[pin]).required
            other = next((owners[raw] for raw in needed if owners.get(raw, pin) is not pin), None)
            raise PinConflict(pin, other) if other else PinConflict(pin, "the range's work, or the metric's own limits")


def _read(meanings: Meanings, request: Request, totals: dict[str, float]) -> float:
    return formula(meanings, request)(Readings(totals, totals, totals))


def _solve_counter(
    meanings: Meanings, request: Request, value: float, free: list[str], totals: dict[str, float]
) -> None:
    weights = dict(meanings.terms(request.metric_index))
    plain = request._replace(rollup=Rollup.SUM, submetric=Submetric.NONE)
    adjusted = next((raw for raw in free if weights[raw] > 0), free[0])
    if request != plain:
        probe = totals | {raw: 0.0 if weights[raw] < 0 else totals[raw] or 1.0 for raw in weights}
        per_unit = _read(meanings, request, probe) / _read(meanings, plain, probe)
        value = value / per_unit if per_unit else 0.0
    fixed = math.fsum(totals[raw] * weight for raw, weight in weights.items() if raw not in free)
    share = math.fsum(totals[raw] * weights[raw] for raw in free)
    scale = (value - fixed) / share if share > 0 and math.isfinite(value) else 0.0
    totals |= {raw: float(math.floor(totals[raw] * scale)) if scale > 0 else 0.0 for raw in free if raw != adjusted}
    rest = math.fsum(totals[raw] * weight for raw, weight in weights.items() if raw != adjusted)
    totals[adjusted] = max((value - rest) / weights[adjusted], 0.0)


def _solve_ratio(meanings: Meanings, request: Request, value: float, free: list[str], totals: dict[str, float]) -> None:
    index = request.metric_index
    if request.submetric == Submetric.PCT:
        value = value * meanings.peak(MetricType.RATIO, index) / 100
    if parts := ratio_parts(meanings, index):
        top, below = parts
    else:
        *tops, largest = sorted(movable_raws(meanings, request), key=totals.__getitem__)
        totals[largest] = totals[largest] or float(largest in free)
        totals |= {raw: totals[largest] * value / ratio_ceiling(meanings, index) for raw in tops if raw in free}
        return
    other = next(raw for raw in below if raw != top)
    if top not in free:
        whole = totals[top] / value if value else totals[other]
    elif other not in free and top in below:
        whole = totals[other] / (1 - value) if value < 1 else 0.0
    else:
        whole = math.fsum(totals[raw] for raw in below) or float(other in free)
    solved = {top: whole * value, other: max(whole - whole * value, 0.0) if top in below else whole}
    totals |= {raw: solved[raw] for raw in free}


def _solve_throughput(
    meanings: Meanings, request: Request, value: float, free: list[str], totals: dict[str, float]
) -> None:
    alone = totals | {raw: 0.0 for raw in movable_raws(meanings, request) if raw not in free}
    if not _read(meanings, request, alone):
        alone |= dict.fromkeys(free, 1.0)
    current = _read(meanings, request, alone)
    totals |= {raw: alone[raw] * value / current if current else 0.0 for raw in free}


_SOLVERS = {
    MetricType.COUNTER: _solve_counter,
    MetricType.RATIO: _solve_ratio,
    MetricType.THROUGHPUT: _solve_throughput,
}
