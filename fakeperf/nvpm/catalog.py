"""The counters of each generation, and the passes that they need."""

import json
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.nvpm.tables import DATA, FLAT, TABLE

GPU_BOTTLENECK = "GPU Bottleneck"
UNITS = {
    FLAT: ("2D", "IDX", "GEOM", "ZCULL", "SHD", "TEX", "FB", "ROP"),
    TABLE: ("IA", "Primitive Setup", "Rasterization", "ZCull", "Stream Out", "L2", "SHD", "TEX", "ROP", "FB"),
}
"""In the order of GPU Bottleneck's values."""

_SOL_UNITS = {FLAT: UNITS[FLAT], TABLE: (*(unit for unit in UNITS[TABLE] if unit != "L2"), "Tessellator")}
_RATIO_WORDS = ("_busy", "_idle", "_waits_for_", "rate", "%", "sleeping", " waits for ")


class Kind(IntEnum):
    GPU = 0
    OGL = 1
    D3D = 2
    SIMEXP = 3


class Counter(NamedTuple):
    number: int
    name: str
    kind: Kind
    units: tuple[str, ...] = ()
    """Those that a simplified experiment examines, with a pass for each."""

    @property
    def is_ratio(self) -> bool:
        """Whether it means value / cycles, rather than the value alone."""
        if self.kind is Kind.SIMEXP:
            return self.name != GPU_BOTTLENECK
        return any(word in self.name for word in _RATIO_WORDS)

    @property
    def is_hit_rate(self) -> bool:
        """Its value is the hits, a double in the table interface, and its cycles are the lookups."""
        return self.name.endswith("hitrate")

    @property
    def description(self) -> str:
        if self.name == GPU_BOTTLENECK:
            return "The unit that limited the GPU most; NVPMGetGPUBottleneckName names it."
        if self.kind is Kind.SIMEXP:
            measure = "its peak that it reached" if self.name.endswith("SOL") else "time that it limited the GPU"
            return f"For the unit {self.units[0]}, the percentage of {measure}."
        source = {Kind.GPU: "GPU", Kind.OGL: "OpenGL driver", Kind.D3D: "Direct3D driver"}[self.kind]
        words = self.name.removeprefix(f"{self.kind.name} ").replace("_", " ")
        return f"{source}: {words}{', as value over cycles' if self.is_ratio else ''}."


class Catalog(Shared):
    def __init__(self, generation: str) -> None:
        self.generation = generation
        self.units = UNITS[generation]
        kinds = json.loads((DATA / "counters.json").read_bytes())["kinds"]
        rows: list[tuple[str, Kind, tuple[str, ...]]] = [
            *((name, Kind[kind], ()) for kind, names in kinds.items() for name in names),
            *((f"{unit} Bottleneck", Kind.SIMEXP, (unit,)) for unit in self.units),
            *((f"{unit} SOL", Kind.SIMEXP, (unit,)) for unit in _SOL_UNITS[generation]),
            (GPU_BOTTLENECK, Kind.SIMEXP, self.units),
        ]
        self.counters = [Counter(number, *row) for number, row in enumerate(rows)]
        self.by_name = {counter.name: counter for counter in self.counters}


load_catalog = cache(Catalog)


def passes_for(counters: Iterable[Counter]) -> int:
    return 1 + len({unit for counter in counters for unit in counter.units})
