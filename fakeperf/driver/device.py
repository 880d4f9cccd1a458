"""A kind of GPU."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from fakeperf.core.lifetimes import Shared


class Vendor(IntEnum):
    """By PCI id."""

    NVIDIA = 0x10DE
    AMD = 0x1002


@dataclass(frozen=True, eq=False)
class Device(Shared):
    name: str
    product: str
    vendor: Vendor
    chip: str
    device_id: int
    revision: int
    units: Mapping[str, int]
    """How many of each hardware unit are enabled, under the vendor's names."""
    base_mhz: int
    core_mhz: int
    """With boost, as the card runs unless its clocks are locked."""
    memory_mhz: int
    memory_mib: int
    bytes_per_ns: int
    """Peak memory bandwidth, which is GB/s."""
    instructions_per_cycle: int
    """Peak warp or wave instructions for the whole GPU; likewise vertices and pixels."""
    vertices_per_cycle: int
    pixels_per_cycle: int
    graphics_profiling: bool = True
    compute_capability: tuple[int, int] | None = None
