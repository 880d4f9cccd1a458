"""What a counter data image keeps of the GPU that wrote it."""

from typing import NamedTuple, Self

from fakeperf.driver.device import Device

UNITS = ("gpc", "tpc", "sm", "smsp", "l1tex", "lts", "fbpa", "dram")


class GpuFacts(NamedTuple):
    """All zeros until a GPU has written."""

    counts: tuple[int, ...] = (0,) * len(UNITS)
    """The instances of each of UNITS."""
    core_mhz: int = 0
    memory_mhz: int = 0
    bytes_per_ns: int = 0

    @classmethod
    def of(cls, device: Device) -> Self:
        counts = tuple(device.units[unit] for unit in UNITS)
        return cls(counts, device.core_mhz, device.memory_mhz, device.bytes_per_ns)


FORMAT_1_SPEEDS = {
    "TU104": (1710, 7000, 448),
    "GA102": (1695, 9751, 936),
    "AD102": (2520, 10501, 1008),
    "GA100": (1410, 1215, 1555),
    "GH100": (1980, 2619, 3352),
}
"""Format 1 stores only the counts, since each chip had one card."""
