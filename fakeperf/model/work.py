"""What a test says that a range did."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, NamedTuple

from fakeperf.core.errors import SettingError, spelled, unknown
from fakeperf.core.units import BYTES, COUNT, FRACTION, SECONDS, Units, amount

MAX_COUNT = 2**53
MAX_SECONDS = 86_400


class Shape(NamedTuple):
    """The share of each peak that a kind of work uses, before seeded variation, and its hit rates."""

    read: float
    write: float
    instructions: float
    fp32: float
    """FP32 operations for each thread instruction."""
    vertices: float
    pixels: float
    l1_hit_rate: float
    l2_hit_rate: float
    busy: float


SHAPES = {
    "mixed": Shape(0.30, 0.15, 0.35, 0.50, 0.10, 0.10, 0.60, 0.60, 0.90),
    "compute-bound": Shape(0.04, 0.02, 0.80, 0.85, 0, 0, 0.90, 0.85, 0.92),
    "memory-bound": Shape(0.60, 0.28, 0.08, 0.15, 0, 0, 0.15, 0.25, 0.92),
    "draw": Shape(0.25, 0.15, 0.40, 0.60, 0.25, 0.30, 0.80, 0.70, 0.90),
    "copy": Shape(0.44, 0.44, 0, 0, 0, 0, 0, 0, 0.92),
    "idle": Shape(0, 0, 0, 0, 0, 0, 0, 0, 0),
}


@dataclass(frozen=True)
class Work:
    """What is left out is seeded, within the `shape`."""

    shape: str | None = None
    bytes_read: float | None = None
    """From DRAM; likewise `bytes_written`."""
    bytes_written: float | None = None
    l1_hit_rate: float | None = None
    """From 0 to 1; likewise `l2_hit_rate`."""
    l2_hit_rate: float | None = None
    instructions: float | None = None
    """Counted for each warp or wave."""
    fp32_ops: float | None = None
    """Counted for each thread; a fused multiply-add is two."""
    vertices: float | None = None
    pixels: float | None = None
    duration: float | None = None
    """In seconds."""

    def __post_init__(self) -> None:
        if self.shape is not None and self.shape not in list(SHAPES):
            raise unknown("shape", str(self.shape), SHAPES)
        for name, value in self.given().items():
            if name != "shape":
                _check_quantity(name, value)

    @classmethod
    def of(cls, **quantities: Any) -> "Work":
        """As Work(...), but with units, a shape in any letter case, and the nearest name for an unknown quantity."""
        for name in quantities:
            if name not in QUANTITIES:
                raise unknown("quantity of work", name, QUANTITIES)
        shape = quantities.pop("shape", None)
        numbers = {name: amount(name, value, _units_of(name)) for name, value in quantities.items()}
        return cls(None if shape is None else spelled("shape", shape, SHAPES), **numbers)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


QUANTITIES = tuple(field.name for field in fields(Work))


def _units_of(name: str) -> Units:
    if name.endswith("_hit_rate"):
        return FRACTION
    return SECONDS if name == "duration" else BYTES if name.startswith("bytes_") else COUNT


def _check_quantity(name: str, value: Any) -> None:
    if name.endswith("_hit_rate"):
        limit, expected = 1, "a fraction from 0 to 1"
    elif name == "duration":
        limit, expected = MAX_SECONDS, f"a number of seconds from 0 to {MAX_SECONDS}"
    else:
        limit, expected = MAX_COUNT, "a whole number from 0 to 2**53 (pin the metric for more)"
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and 0 <= value <= limit and (limit != MAX_COUNT or value == int(value))):
        raise SettingError(f"{name} must be {expected}, not {value!r}")
