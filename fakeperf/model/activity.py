"""Turns declared work, and seeded numbers for the rest, into quantities that agree with each other."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from fakeperf.driver.device import Device
from fakeperf.model.mixer import Keys, Values, keys, uniform
from fakeperf.model.work import SHAPES, Shape

SECTOR_BYTES = 32
WARP_THREADS = 32

_EMPTY_RANGE_NS = 10_000
_TIMER_STEP_NS = 32
_SUSTAINED = 0.8
"""The share of a peak at which declared work runs when its duration is left out."""
_DRAWS = ("duration", "memory", "instructions", "vertices", "pixels", "l1", "l2", "busy")


class Activity(NamedTuple):
    """What some ranges did themselves, without their children: one value for each range.

    All are whole numbers, and all add up over ranges.
    """

    duration_ns: Values
    busy_ns: Values
    """At most `duration_ns`, and 0 for an idle range."""
    bytes_read: Values
    bytes_written: Values
    l1_hits: Values
    """In sectors, like the misses and L2's."""
    l1_misses: Values
    l2_hits: Values
    l2_misses: Values
    instructions: Values
    fp32_ops: Values
    vertices: Values
    pixels: Values


def derive_activity(
    device: Device, seeds: Keys, declared: Sequence[Mapping[str, Any]], duration_ns: Values | None = None
) -> Activity:
    """`declared` holds the Work fields of each range. `duration_ns` overrides theirs, as a sampling interval does."""
    draw = dict(zip(_DRAWS, uniform(seeds, keys(_DRAWS)).T, strict=True))
    shapes = np.array([SHAPES[work.get("shape", "mixed")] for work in declared]).reshape(-1, len(Shape._fields))
    shape = dict(zip(Shape._fields, shapes.T, strict=True))

    def given(name: str, otherwise: Values | float = np.nan) -> Values:
        values = np.array([work.get(name, np.nan) for work in declared], dtype=np.float64)
        return np.where(np.isnan(values), otherwise, values)

    def varied(name: str) -> Values:
        result: Values = 0.7 + 0.3 * draw[name]
        return result

    cycles_per_ns = device.core_mhz / 1000
    peaks = {
        "instructions": device.instructions_per_cycle * cycles_per_ns,
        "vertices": device.vertices_per_cycle * cycles_per_ns,
        "pixels": device.pixels_per_cycle * cycles_per_ns,
    }
    declared_bytes = given("bytes_read", 0) + given("bytes_written", 0)
    fp32_instructions = np.ceil(given("fp32_ops", 0) / WARP_THREADS)
    needed_ns = np.maximum.reduce(
        [
            declared_bytes / device.bytes_per_ns,
            fp32_instructions / peaks["instructions"],
            *(given(name, 0) / peak for name, peak in peaks.items()),
        ]
    )
    if duration_ns is None:
        # Cubed, so that most ranges are short and a few reach 2 ms.
        seeded_ns = np.ceil(shape["busy"]) * 2e6 * draw["duration"] * draw["duration"] * draw["duration"]
        natural_ns = _EMPTY_RANGE_NS + np.where(needed_ns > 0, needed_ns / _SUSTAINED, seeded_ns)
        duration_ns = np.rint(given("duration") * 1e9)
        duration_ns = np.where(np.isnan(duration_ns), _round_up(natural_ns, _TIMER_STEP_NS), duration_ns)

    busy_ns = np.maximum(np.floor(duration_ns * shape["busy"] * (0.95 + 0.05 * draw["busy"])), np.ceil(needed_ns))
    busy_ns = np.minimum(busy_ns, duration_ns)
    spare_sectors = np.maximum(device.bytes_per_ns * busy_ns - declared_bytes, 0) * varied("memory") / SECTOR_BYTES
    bytes_read = given("bytes_read", np.floor(spare_sectors * shape["read"]) * SECTOR_BYTES)
    bytes_written = given("bytes_written", np.floor(spare_sectors * shape["write"]) * SECTOR_BYTES)
    seeded = {name: np.floor(peak * busy_ns * shape[name] * varied(name)) for name, peak in peaks.items()}
    instructions = given("instructions", np.maximum(seeded["instructions"], fp32_instructions))
    sectors = np.ceil((bytes_read + bytes_written) / SECTOR_BYTES)

    def lookups(level: str, at_least: Values) -> tuple[Values, Values]:
        rate = given(f"{level}_hit_rate", np.floor(100 * shape[f"{level}_hit_rate"] * varied(level)) / 100)
        return _hits_and_misses(rate, at_least, declared=~np.isnan(given(f"{level}_hit_rate")))

    l2_hits, l2_misses = lookups("l2", sectors)
    l1_hits, l1_misses = lookups("l1", np.minimum(l2_hits + l2_misses, instructions))
    return Activity(
        duration_ns,
        busy_ns,
        bytes_read,
        bytes_written,
        l1_hits,
        l1_misses,
        l2_hits,
        l2_misses,
        instructions,
        given("fp32_ops", np.floor(instructions * shape["fp32"]) * WARP_THREADS),
        given("vertices", _round_up(seeded["vertices"], 3)),
        given("pixels", seeded["pixels"]),
    )


def _round_up(values: Values, step: Values | float) -> Values:
    result: Values = np.ceil(values / step) * step
    return result


def _hits_and_misses(rate: Values, traffic: Values, declared: Any) -> tuple[Values, Values]:
    """Whole numbers in exactly the ratio `rate`, with about `traffic` misses. A declared rate always has lookups."""
    rates, which = np.unique(rate, return_inverse=True)
    fractions = [Fraction(value).limit_denominator(10**6).as_integer_ratio() for value in rates.tolist()]
    numerator, denominator = np.array(fractions, dtype=np.float64).reshape(-1, 2)[which].T
    # No more than ten lookups for each miss that leaves the cache, or a rate near 1 would need unbounded traffic.
    batches = np.ceil(np.maximum(traffic, declared) / np.maximum(denominator - numerator, denominator / 10))
    return batches * numerator, batches * (denominator - numerator)
