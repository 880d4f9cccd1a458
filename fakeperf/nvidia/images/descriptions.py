"""The images that are only a header and a JSON description: config, prefix and availability."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeVar

from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.images.header import Buffer, Kind, damaged, read_sealed, seal


@dataclass(frozen=True)
class Described:
    KIND: ClassVar[Kind]
    chip: str
    catalog: str = field(default="", kw_only=True)
    """The one that its raw counters are from. Images of format 1 name none."""

    def description(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_description(cls, chip: str, description: dict[str, Any]) -> Self:
        raise NotImplementedError

    def to_bytes(self) -> bytes:
        description = self.description() | ({"catalog": self.catalog} if self.catalog else {})
        return seal(self.KIND, self.chip, json.dumps(description, separators=(",", ":")).encode())

    @classmethod
    def read(cls, buffer: Buffer, address: int, size: int | None = None) -> Self:
        header, description = read_sealed(buffer, address, size, cls.KIND)
        return parse(cls, header.chip, description)


Image = TypeVar("Image", bound=Described)


def _parse(kind: type[Image], chip: str, description: bytes) -> Image:
    try:
        fields = json.loads(description)
        return replace(kind.from_description(chip, fields), catalog=str(fields.get("catalog", "")))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(kind.KIND, "has a description which cannot be understood") from None


parse: Callable[[type[Image], str, bytes], Image] = lru_cache(maxsize=32)(_parse)  # type: ignore[assignment]


@dataclass(frozen=True)
class Config(Described):
    KIND = Kind.CONFIG
    family: Family
    activity: int
    """The NVPA_ActivityKind."""
    passes: tuple[tuple[str, ...], ...]
    """The raw counters of each pass. There is at least one pass, which may be empty."""

    def description(self) -> dict[str, Any]:
        return {"family": self.family, "activity": self.activity, "passes": self.passes}

    @classmethod
    def from_description(cls, chip: str, description: dict[str, Any]) -> Self:
        passes = tuple(tuple(map(str, counters)) for counters in description["passes"]) or ((),)
        return cls(chip, Family(description["family"]), int(description["activity"]), passes)


@dataclass(frozen=True)
class Prefix(Described):
    KIND = Kind.PREFIX
    counters: Mapping[str, bool]
    """Each raw counter, in the order of an image's columns, and whether its instances are kept."""

    def description(self) -> dict[str, Any]:
        return {"counters": {name: bool(keep) for name, keep in self.counters.items()}}

    @classmethod
    def from_description(cls, chip: str, description: dict[str, Any]) -> Self:
        return cls(chip, {name: bool(keep) for name, keep in description["counters"].items()})


@dataclass(frozen=True)
class Availability(Described):
    """Every raw counter of the chip is available on an emulated GPU, so this names only the chip."""

    KIND = Kind.AVAILABILITY

    def description(self) -> dict[str, Any]:
        return {}

    @classmethod
    def from_description(cls, chip: str, description: dict[str, Any]) -> Self:
        return cls(chip)
