"""The values of user-defined counters, from those of predefined ones."""

import math
from collections.abc import Callable
from fractions import Fraction

from fakeperf.nvidia.catalog import MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.user_metrics.definitions import Counter
from fakeperf.nvidia.values.formulas import divide

Read = Callable[[Request], float]
"""Gives the value of a predefined metric."""


class Counted:
    def __init__(self, read: Read, instances: Callable[[int], int]) -> None:
        self._read, self._instances = read, instances

    def _counter(self, index: int, rollup: Rollup, submetric: Submetric) -> float:
        return self._read(Request(MetricType.COUNTER, index, rollup, submetric))

    def total(self, counter: Counter, rollup: Rollup, submetric: Submetric = Submetric.NONE) -> float:
        """With PEAK_SUSTAINED, the sum of the peaks of what it adds."""
        result, across = 0.0, self._instances(counter.hw_unit) if rollup is Rollup.SUM else 1
        for (index, counts), weight in counter.weights.items():
            if submetric is Submetric.NONE or weight > 0:
                scale = math.prod((Fraction(self._instances(unit) or 1) ** power for unit, power in counts), start=1)
                each = 1.0 if index is None else self._counter(index, _of_instance(rollup), submetric)
                result += weight * each * float(scale * across)
        # Means of whole counts need not add up to a whole sum exactly.
        return float(round(result)) if math.isfinite(result) and math.isclose(result, round(result)) else result

    def submetric(self, counter: Counter, rollup: Rollup, submetric: Submetric) -> float:
        name = submetric.name
        if submetric is Submetric.NONE:
            return self.total(counter, rollup)
        if submetric is Submetric.PEAK_SUSTAINED:
            return self._peak(counter, rollup)
        if submetric is Submetric.PER_SECOND:
            per_second = divide(self._cycles(counter, "ELAPSED_PER_SECOND"), self._cycles(counter, "ELAPSED"))
            return self.total(counter, rollup) * per_second
        if name.startswith("PEAK"):
            return self._peak(counter, rollup) * self._cycles(counter, name.removeprefix("PEAK_SUSTAINED_"))
        per_cycle = divide(self.total(counter, rollup), self._cycles(counter, name.rpartition("_")[2]))
        return per_cycle if name.startswith("PER") else divide(100 * per_cycle, self._peak(counter, rollup))

    def _peak(self, counter: Counter, rollup: Rollup) -> float:
        if counter.sustained_rate is None:
            return self.total(counter, rollup, Submetric.PEAK_SUSTAINED)
        return counter.sustained_rate * (self._instances(counter.hw_unit) if rollup is Rollup.SUM else 1)

    def _cycles(self, counter: Counter, window: str) -> float:
        peak_in_window = self._counter(counter.clock, Rollup.AVG, Submetric[f"PEAK_SUSTAINED_{window}"])
        return divide(peak_in_window, self._counter(counter.clock, Rollup.AVG, Submetric.PEAK_SUSTAINED))


def _of_instance(rollup: Rollup) -> Rollup:
    return Rollup.AVG if rollup is Rollup.SUM else rollup
