"""Finding a chip's catalog, and loading its parts on demand."""

from collections.abc import Callable, Mapping
from enum import IntEnum, StrEnum
from functools import cache, cached_property
from pathlib import Path
from types import MappingProxyType
from typing import TypeVar, cast

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog import files
from fakeperf.nvidia.catalog.files import CatalogError, Document
from fakeperf.nvidia.catalog.metrics import Metrics
from fakeperf.nvidia.catalog.raw import Domains, RawCounters
from fakeperf.nvidia.catalog.scheduler import Constraints

SHIPPED = Path(__file__).parent.parent / "data" / "catalogs"
SAMPLED = "sampled_"
"""Prefix of the parts that apply to the periodic sampler."""

Part = TypeVar("Part")


class Family(StrEnum):
    """CUDA has one set of metrics; the graphics APIs and the periodic sampler share another."""

    COMPUTE = "compute"
    GRAPHICS = "graphics"


class Activity(IntEnum):
    """NVPA_ActivityKind. Sampling reaches more SM counters at once than range profiling through a graphics API."""

    PROFILER = 1
    REALTIME_SAMPLED = 2
    REALTIME_PROFILER = 3


@cache
def _load(kind: Callable[[Document], object], folder: Path, name: str) -> object:
    """A part's name follows from its content, so a cached one never goes stale."""
    path = folder / name
    try:
        return kind(files.read(path))
    except (KeyError, TypeError) as error:
        raise CatalogError(f"{path} is not the part that {files.INDEX} takes it for: {error!r}") from error


class Chip(Shared):
    def __init__(self, name: str, entry: Document, folder: Path) -> None:
        self.name = name
        self.has_builder: bool = entry["builder"]
        self.instances: Mapping[str, int] = MappingProxyType(entry["instances"])
        """The full chip's count of each hardware unit, by name. Units that only graphics APIs have are not visible."""
        self.sample_bytes: Mapping[int, int] = MappingProxyType(dict(entry.get("sample_bytes", ())))
        """What using each domain adds to one sample of the periodic sampler. Domain 0 is what every sample has."""
        self._parts: dict[Family, Document] = {family: dict(entry[family]) for family in Family}
        self._folder = folder

    def check_files(self) -> None:
        """Parts load in the middle of a client's call, which is a bad time to learn that one is missing."""
        for parts in self._parts.values():
            for name in parts.values():
                if not (self._folder / name).is_file():
                    raise CatalogError(f"{self._folder / name} is missing; capture {self.name} again")

    def has_evaluator(self, family: Family) -> bool:
        return "metrics" in self._parts[family]

    def can_schedule(self, family: Family) -> bool:
        """Some old chips get a config on which no pass group ever opens."""
        return bool(self.raw_counters(family).names)

    def metrics(self, family: Family) -> Metrics:
        return self._part(Metrics, family, "metrics")

    def raw_counters(self, family: Family) -> RawCounters:
        return self._part(RawCounters, family, "raw")

    def constraints(self, family: Family, *, sampled: bool = False) -> Constraints:
        return self._part(Constraints, family, self._variant(family, "schedule", sampled))

    def has_domains(self, family: Family, *, sampled: bool = False) -> bool:
        return (SAMPLED + "domains" if sampled else "domains") in self._parts[family]

    def domains(self, family: Family, *, sampled: bool = False) -> Domains:
        return self._part(Domains, family, self._variant(family, "domains", sampled))

    def _variant(self, family: Family, name: str, sampled: bool) -> str:
        return SAMPLED + name if sampled and SAMPLED + name in self._parts[family] else name

    def _part(self, kind: Callable[[Document], Part], family: Family, name: str) -> Part:
        if name not in self._parts[family]:
            raise CatalogError(f"the {family} catalog of {self.name} in {self._folder} has no {name}")
        return cast(Part, _load(kind, self._folder, self._parts[family][name]))


def _read_chips(folder: Path) -> dict[str, Chip]:
    index = files.read(folder / files.INDEX)
    try:
        return {name.upper(): Chip(name, entry, folder) for name, entry in index["chips"].items()}
    except (AttributeError, KeyError, TypeError) as error:
        raise CatalogError(f"{folder / files.INDEX} is not a catalog index: {error!r}") from error


@cache
def _shipped_chips() -> dict[str, Chip]:
    return _read_chips(SHIPPED)


class Catalogs(Shared):
    """The shipped chips. Those of `extra_folder`, made by `fakeperf capture`, replace them or add to them."""

    def __init__(self, extra_folder: Path | str | None = None) -> None:
        self._extra = {} if extra_folder is None else _read_chips(Path(extra_folder).expanduser().absolute())
        for chip in self._extra.values():
            chip.check_files()

    @cached_property
    def _chips(self) -> dict[str, Chip]:
        return _shipped_chips() | self._extra

    @property
    def chip_names(self) -> tuple[str, ...]:
        """In the real library's order."""
        return tuple(chip.name for chip in self._chips.values())

    def chip(self, name: str | None) -> Chip | None:
        """The chip of that name, in any letter case."""
        return self._chips.get(name.upper()) if name else None
