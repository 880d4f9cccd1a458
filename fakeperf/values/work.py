"""What a test can say that a range did."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

from fakeperf.core.errors import SettingError, spelled, unknown
from fakeperf.core.units import BYTES, COUNT, FRACTION, SECONDS, Units, amount

MAX_COUNT = 2**53
MAX_SECONDS = 86_400

Work = Mapping[str, Any]
"""A shape and amounts, by the names in QUANTITIES. What is left out is seeded, within the shape."""


class Shape(NamedTuple):
    """The share of each peak that a kind of work uses, before seeded variation, and its rates."""

    bytes_read: float = 0
    bytes_written: float = 0
    instructions: float = 0
    fp32: float = 0
    """FP32 operations for each thread instruction."""
    l1_hit_rate: float = 0
    l2_hit_rate: float = 0
    busy: float = 0
    compute: bool = True
    """Whether it dispatches when it also draws."""
    vertices: float = 0
    pixels: float = 0
    others: float = 0
    """The share of their peaks for the other precisions, tensor cores, and shared and local memory."""


_BUSY = 0.97
SHAPES = {
    "mixed": Shape(0.30, 0.15, 0.35, 0.50, 0.60, 0.60, _BUSY, vertices=0.10, pixels=0.10),
    "compute-bound": Shape(0.04, 0.02, 0.85, 0.75, 0.90, 0.85, _BUSY),
    "memory-bound": Shape(0.62, 0.28, 0.08, 0.15, 0.15, 0.35, _BUSY),
    "draw": Shape(0.25, 0.15, 0.40, 0.60, 0.80, 0.70, _BUSY, compute=False, vertices=0.25, pixels=0.30),
    "copy": Shape(0.43, 0.43, busy=_BUSY),
    "idle": Shape(),
    "everything": Shape(0.25, 0.15, 0.40, 0.30, 0.60, 0.60, _BUSY, vertices=0.10, pixels=0.10, others=0.05),
}


class _Kind(NamedTuple):
    units: Units
    limit: int
    expected: str


_COUNT = _Kind(COUNT, MAX_COUNT, "a whole number from 0 to 2**53 (pin the metric for more)")
_AMOUNTS = {
    "duration": _Kind(SECONDS, MAX_SECONDS, f"a number of seconds from 0 to {MAX_SECONDS}"),
    **dict.fromkeys(("bytes_read", "bytes_written", "shared_bytes", "local_bytes"), _COUNT._replace(units=BYTES)),
    **dict.fromkeys(
        ("l1_hit_rate", "l2_hit_rate", "branch_divergence", "occupancy"), _Kind(FRACTION, 1, "a fraction from 0 to 1")
    ),
    **dict.fromkeys(("instructions", "fp32_ops", "fp64_ops", "fp16_ops", "tensor_ops"), _COUNT),
    **dict.fromkeys(("blocks", "threads", "dispatches", "vertices", "pixels", "draws"), _COUNT),
}
QUANTITIES = ("shape", *_AMOUNTS)
DRAWING = ("vertices", "pixels", "draws")
GRID = ("blocks", "threads", "warps", "dispatches")
"""What a launch that was seen decides. Only those have "warps"."""
ADDING = frozenset((*GRID, *(name for name, kind in _AMOUNTS.items() if kind.limit > 1)))
"""The quantities that are no rates."""


def turns(name: str, value: Any) -> tuple[Any, ...]:
    """One value, or a list of them with one for each round or sample."""
    if not isinstance(value, list | tuple):
        return (value,)
    if not value:
        raise SettingError(f"{name} is an empty list, and needs at least one value")
    return tuple(value)


def checked(quantities: Mapping[str, Any]) -> dict[str, tuple[Any, ...]]:
    """The turns of each quantity that is not None, with units applied and the shape in lower case."""
    for name in quantities:
        if name not in QUANTITIES:
            raise unknown("quantity of work", name, QUANTITIES)
    given = {name: turns(name, value) for name, value in quantities.items() if value is not None}
    return {name: tuple(_checked(name, value) for value in values) for name, values in given.items()}


def _checked(name: str, value: Any) -> Any:
    if name == "shape":
        return spelled("shape", value, SHAPES)
    units, limit, expected = _AMOUNTS[name]
    value = amount(name, value, units)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value <= limit and (limit != MAX_COUNT or value == int(value))):
        raise SettingError(f"{name} must be {expected}, not {value!r}")
    return value
