"""A kind of GPU, and one of them in a machine."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Self


class Vendor(IntEnum):
    """By PCI id."""

    NVIDIA = 0x10DE
    AMD = 0x1002


@dataclass(frozen=True, eq=False)
class Device:
    name: str
    product: str
    vendor: Vendor
    chip: str
    device_id: int
    revision: int
    units: Mapping[str, int]
    """How many of each hardware unit are enabled, under the vendor's names."""
    core_mhz: int
    memory_mhz: int
    bytes_per_ns: int
    """Peak memory bandwidth, which is GB/s."""
    instructions_per_cycle: int
    """Peak warp or wave instructions for the whole GPU; likewise vertices and pixels."""
    vertices_per_cycle: int
    pixels_per_cycle: int
    graphics_profiling: bool = True

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Gpu:
    """Shared by all the processes of a machine, so that a second one finds the counters busy."""

    def __init__(self, device: Device, index: int) -> None:
        self.device = device
        self.index = index
        """Its place among all the machine's GPUs."""
        self.owner: object = None
        """The session that holds the counters."""
        self.clock_setting = 0
        """In the vendor's numbering; 0 until someone sets it."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def release(self, owner: object) -> None:
        """Free the counters, if `owner` holds them: a fork's copy of a session does not."""
        if self.owner is owner:
            self.owner = None
