"""How many of each unit a GPU has, and how fast they run."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from fakeperf.driver.nvidia_devices import NVIDIA_DEVICES

_COUNTED_AS = {
    "idc": "tpc", "vaf": "tpc", "dramc": "dram", "fbp": "fbpa",
    "crop": "gpc", "zrop": "gpc", "prop": "gpc", "raster": "gpc", "pes": "gpc", "vpc": "gpc",
}  # fmt: skip
_DEVICES = {device.chip: device for device in NVIDIA_DEVICES}


class Hardware(NamedTuple):
    """With no counts it stands for an image that no GPU has written."""

    counts: tuple[tuple[str, int], ...] = ()
    core_mhz: int = 1000
    memory_mhz: int = 1000
    dram_bytes_per_cycle: int = 0
    """For one channel."""

    @classmethod
    def of(cls, chip: str, units: Mapping[str, int]) -> Self:
        if not any(units.values()):
            return cls()
        counts = tuple(sorted(units.items()))
        if (device := _DEVICES.get(chip)) is None:
            return cls(counts)
        width = round(1000 * device.bytes_per_ns / (device.units["dram"] * device.memory_mhz))
        return cls(counts, device.core_mhz, device.memory_mhz, width)

    def instances(self, unit: str) -> int:
        counts = dict(self.counts)
        return counts.get(unit, counts.get(_COUNTED_AS.get(unit, unit), int(bool(counts))))

    def cycles_per_ns(self, unit: str) -> float:
        return (self.memory_mhz if unit in ("dram", "dramc") else self.core_mhz) / 1000
