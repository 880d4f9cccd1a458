"""How many of each unit a GPU has, and how fast they run."""

from functools import lru_cache
from typing import NamedTuple, Self

from fakeperf.driver.cards import DEVICES
from fakeperf.nvidia.catalog import Chip
from fakeperf.nvidia.images.gpu_facts import UNITS, GpuFacts

_COUNTED_AS = {
    "idc": "sm", "vaf": "tpc", "dramc": "dram", "fbp": "fbpa", "lrc": "lts",
    "crop": "gpc", "zrop": "gpc", "prop": "gpc", "raster": "gpc", "pes": "gpc", "vpc": "gpc",
}  # fmt: skip


class Hardware(NamedTuple):
    """With no counts it stands for an image that no GPU has written."""

    counts: tuple[tuple[str, int], ...] = ()
    core_mhz: int = 1000
    memory_mhz: int = 1000
    dram_bytes_per_cycle: int = 0
    """For one channel."""

    @classmethod
    @lru_cache(maxsize=32)
    def of(cls, gpu: GpuFacts) -> Self:
        if not any(gpu.counts):
            return cls()
        counts = dict(zip(UNITS, gpu.counts, strict=True))
        if not gpu.core_mhz * gpu.memory_mhz * counts["dram"]:
            return cls(tuple(sorted(counts.items())))
        width = max(round(1000 * gpu.bytes_per_ns / (counts["dram"] * gpu.memory_mhz)), 1)
        return cls(tuple(sorted(counts.items())), gpu.core_mhz, gpu.memory_mhz, width)

    @classmethod
    def of_full_chip(cls, chip: Chip) -> Self:
        """With the speeds of its first card. A catalog with no counts of its own has that card's too."""
        card = next((cls.of(GpuFacts.of(device)) for device in DEVICES.values() if device.chip == chip.name), cls())
        return card._replace(counts=tuple(sorted(chip.instances.items())) or card.counts)

    def instances(self, unit: str) -> int:
        counts = dict(self.counts)
        return counts.get(unit, counts.get(_COUNTED_AS.get(unit, unit), int(bool(counts))))

    def cycles_per_ns(self, unit: str) -> float:
        return (self.memory_mhz if unit in ("dram", "dramc") else self.core_mhz) / 1000
