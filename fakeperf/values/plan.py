"""How long some ranges last, and the amounts of work that were declared or seeded for them."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TypeVar

import numpy as np

from fakeperf.values.cells import ratio
from fakeperf.values.mixer import Keys, Values, keys, uniform
from fakeperf.values.peaks import Peaks
from fakeperf.values.tables import FLOAT_KINDS
from fakeperf.values.work import DRAWING, SHAPES, Shape, Work

Key = TypeVar("Key")

SUSTAINED = 0.8
"""The share of a peak at which declared work runs when its duration is left out."""
FUSED_SHARE = 0.48
"""Fused multiply-adds for each floating-point operation."""
WARP_ACCESS_BYTES = 128

_EMPTY_RANGE_NS = 10_000
_TIMER_STEP_NS = 32
_DISPATCH_NS, _DRAW_NS = 2000, 50
_WAVE_NS = 1000
"""The least that a kernel takes for as many warps as the GPU holds."""
_WORK_OF_SHADERS = (*FLOAT_KINDS, "instructions", "tensor_ops", "shared_bytes", "local_bytes")
LAUNCHES = ("blocks", "threads", "dispatches")


def round_up(values: Values, step: Values | float) -> Values:
    result: Values = np.ceil(values / step) * step
    return result


def as_fractions(rates: Values) -> tuple[Values, Values]:
    """The smallest whole numbers in each ratio."""
    distinct, which = np.unique(rates, return_inverse=True)
    fractions = [Fraction(rate).limit_denominator(10**6).as_integer_ratio() for rate in distinct.tolist()]
    numerator, denominator = np.array(fractions, dtype=np.float64).reshape(-1, 2)[which].T
    return numerator, denominator


def share_out(total: Values, weights: Mapping[Key, Values | float]) -> dict[Key, Values]:
    """Whole parts that add up to the total. The first also takes what no weight asks for."""
    first, *others = weights
    so_far = np.zeros((len(weights) + 1, len(total)))
    for place, key in enumerate((*others, first), 1):
        so_far[place] = so_far[place - 1] + weights[key]
    reached = np.floor(total * ratio(so_far, so_far[-1]))
    reached[-1] = total
    *parts, rest = reached[1:] - reached[:-1]
    return {first: rest, **dict(zip(others, parts, strict=True))}


class Plan:
    def __init__(
        self, peaks: Peaks, seeds: Keys, work: Sequence[Work], *, graphics: bool, duration_ns: Values | None
    ) -> None:
        self.peaks = peaks
        self._seeds = seeds
        self._undeclared = np.full(len(work), np.nan)
        names = {name for declared in work for name in declared} - {"shape"}
        self._declared = {name: np.array([one.get(name, np.nan) for one in work], np.float64) for name in names}
        shapes = np.array([SHAPES[one.get("shape", "mixed")] for one in work]).reshape(-1, len(Shape._fields))
        self.shape: dict[str, Values] = dict(zip(Shape._fields, shapes.T, strict=True))
        if not graphics:
            for name in DRAWING:
                self._declared.pop(name, None)
        is_launch = self.is_given("warps")
        may_draw = graphics & (~is_launch | self.any_of("draws", "vertices"))
        for name in ("vertices", "pixels"):
            self.shape[name] = self.shape[name] * np.maximum(may_draw, np.sign(self.shape["others"]))
        self._waves = self.given("warps", 0) / peaks.resident_warps
        self.fill = np.where(
            is_launch & np.array(["shape" not in one for one in work], bool), np.minimum(self._waves, 1), 1
        )
        """How much of the GPU a launch keeps busy. A declared shape has its share of the peaks, whatever the grid."""
        for name in ("bytes_read", "bytes_written", "instructions"):
            self.shape[name] = self.shape[name] * self.fill
        self.shades = (self.shape["instructions"] > 0) | self.any_of(*_WORK_OF_SHADERS, *LAUNCHES)
        self.shades = self.given("instructions", self.shades | self.any_of(*DRAWING)) > 0
        self.elapsed_ns, self.busy_ns = self._times(duration_ns)
        self.instructions = self.given("instructions", self.seeded("instructions", peaks.instructions))
        """Other work may need more than was seeded."""

    def given(self, name: str, otherwise: Values | np.ndarray | float) -> Values:
        declared = self._declared.get(name, self._undeclared)
        return np.where(np.isnan(declared), otherwise, declared)

    def is_given(self, name: str) -> np.ndarray:
        result: np.ndarray = ~np.isnan(self._declared.get(name, self._undeclared))
        return result

    def any_of(self, *names: str) -> np.ndarray:
        """Where some of one of these quantities was declared."""
        result: np.ndarray = np.any([self.given(name, 0) > 0 for name in names], axis=0)
        return result

    def draw(self, name: str) -> Values:
        return uniform(self._seeds, keys([name]))[:, 0]

    def varied(self, name: str) -> Values:
        return 0.85 + 0.15 * self.draw(name)

    def seeded(self, name: str, peak: float) -> Values:
        """The shape's share of a peak, for the busy time. Shaders do all that is seeded this way."""
        amount: Values = np.floor(peak * self.busy_ns * self.shape[name] * self.varied(name) * self.shades)
        return amount

    def _times(self, elapsed_ns: Values | None) -> tuple[Values, Values]:
        needed_ns, busy = self._needed_ns(), self.shape["busy"]
        busy = np.where(self.shades & (busy == 0), SHAPES["mixed"].busy, busy)
        if elapsed_ns is None:
            # Cubed, so that most ranges are short and a few reach 2 ms.
            length = self.draw("duration")
            seeded_ns = np.ceil(self.shape["busy"]) * 2e6 * length * length * length
            natural_ns = _EMPTY_RANGE_NS + np.where(needed_ns > 0, needed_ns / SUSTAINED, seeded_ns)
            launch_ns = np.maximum(needed_ns / SUSTAINED, _DISPATCH_NS + self._waves * _WAVE_NS * (1 + 3 * length))
            natural_ns = np.where(self.is_given("warps"), launch_ns, natural_ns)
            declared_ns = np.rint(self.given("duration", np.nan) * 1e9)
            elapsed_ns = np.where(np.isnan(declared_ns), round_up(natural_ns, _TIMER_STEP_NS), declared_ns)
        busy_ns = np.maximum(np.floor(elapsed_ns * busy * (0.98 + 0.02 * self.draw("busy"))), np.ceil(needed_ns))
        return elapsed_ns, np.minimum(busy_ns, elapsed_ns)

    def _needed_ns(self) -> Values:
        """The time that the declared work takes at the peak of whatever limits it most."""
        peaks, lanes = self.peaks, self.peaks.lanes

        def some(name: str) -> Values:
            return self.given(name, 0)

        floats = {name: some(name) * (1 - FUSED_SHARE) / lanes for name in FLOAT_KINDS}
        accesses = (some("shared_bytes") + some("local_bytes")) / WARP_ACCESS_BYTES
        warps = np.maximum(some("threads") / lanes, some("blocks"))
        issued = sum(floats.values(), accesses + some("tensor_ops") / peaks.tensor_width + 16 * warps)
        times = [
            (some("bytes_read") + some("bytes_written")) / peaks.dram_bytes,
            self.given("instructions", issued) / peaks.instructions,
            floats["fp32_ops"] / peaks.fp32_instructions,
            floats["fp64_ops"] / peaks.fp64_instructions,
            floats["fp16_ops"] / peaks.fp16_instructions,
            some("tensor_ops") / peaks.tensor_ops,
            accesses / min(peaks.memory_instructions, peaks.shared_bytes / WARP_ACCESS_BYTES),
            some("local_bytes") / 32 / peaks.l2_sectors * 2,
            np.maximum(some("vertices"), 3 * some("draws")) / peaks.vertices,
            some("pixels") / peaks.pixels,
            some("dispatches") * _DISPATCH_NS + some("draws") * _DRAW_NS,
        ]
        result: Values = np.maximum.reduce(times)
        return result
