"""The layout of a counter data image, which is fixed when it is initialized."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32  # Several times as fast as zlib's, and every pass checks every row.

from fakeperf.abi.layout import align
from fakeperf.abi.memory import MAX_BYTES, MAX_ELEMENTS, MAX_STRING, TooLarge, bounded
from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.images.descriptions import Described, Prefix
from fakeperf.nvidia.images.gpu_facts import UNITS
from fakeperf.nvidia.images.header import VERSION, Kind

EVERY_PASS = ""
"""Stands beside the raw counters, for the values that each pass writes."""
Rows = NDArray[np.void]

STATES = {1: struct.Struct(f"<5I{len(UNITS)}II"), VERSION: struct.Struct(f"<5I{len(UNITS)}I3I4xI")}
"""By format version."""
NODE = struct.Struct("<Ii")
_FORMAT_1_CELL = np.dtype([("total", "<f8"), ("low", "<f8"), ("high", "<f8"), ("count", "<f8")])


class Mode(StrEnum):
    RANGES = "ranges"
    LINEAR_SAMPLES = "linear"
    CIRCULAR_SAMPLES = "circular"


@dataclass(frozen=True, eq=False)
class ImageShape(Described, Shared):
    """Compared by identity, since the order of its mappings matters. Equal descriptions are parsed into the same."""

    __eq__, __hash__ = object.__eq__, object.__hash__
    KIND = Kind.COUNTER_DATA
    counters: Mapping[str, bool]
    family: Family
    mode: Mode
    max_ranges: int
    max_nodes: int = 0
    name_length: int = 0
    """With the trailing NUL."""
    values: Mapping[str, Sequence[str]] | None = field(default_factory=dict)
    """The names of the values that are written with each raw counter. None in format 1, which has raw values."""

    def __post_init__(self) -> None:
        bounded("the number of ranges or samples", self.max_ranges, MAX_ELEMENTS)
        bounded("the number of range tree nodes", self.max_nodes, 4 * MAX_ELEMENTS)
        bounded("the length of range names", self.name_length, MAX_STRING)

    def description(self) -> dict[str, Any]:
        limits = {"max_ranges": self.max_ranges, "max_nodes": self.max_nodes, "name_length": self.name_length}
        return {**self.prefix.description(), "family": self.family, "mode": self.mode, **limits, "values": self.values}

    @classmethod
    def from_description(cls, chip: str, description: dict[str, Any]) -> Self:
        limits = [int(description[name]) for name in ("max_ranges", "max_nodes", "name_length")]
        counters = Prefix.from_description(chip, description).counters
        values = description.get("values")
        if values is not None:
            values = {raw: tuple(map(str, values[raw])) for raw in (*counters, EVERY_PASS) if raw in values}
        try:
            if min(limits) >= 0:
                ranges, nodes, name_length = limits
                family, mode = Family(description["family"]), Mode(description["mode"])
                return cls(chip, counters, family, mode, ranges, nodes, name_length, values)
        except TooLarge:
            pass
        raise ValueError("a limit is out of range")

    @property
    def prefix(self) -> Prefix:
        return Prefix(self.chip, self.counters, catalog=self.catalog)

    @cached_property
    def columns(self) -> Mapping[str, int]:
        """The place of each raw counter, and of EVERY_PASS, in a row's `counts`."""
        return {name: column for column, name in enumerate({**self.counters, EVERY_PASS: False})}

    @cached_property
    def value_columns(self) -> Mapping[str, int]:
        """The place of each name in a row's `values`."""
        return {name: column for column, name in enumerate(self.carrier_of)}

    @cached_property
    def carriers(self) -> NDArray[np.intp]:
        """For each of a row's `values`, the place of its raw counter in `counts`."""
        return np.array([self.columns[raw] for raw in self.carrier_of.values()], np.intp)

    def names_of(self, raws: Iterable[str]) -> list[str]:
        """The values that are written with these raw counters."""
        return [name for raw in raws for name in (self.values or {}).get(raw, ())]

    @cached_property
    def carrier_of(self) -> Mapping[str, str]:
        return {name: raw for raw, names in (self.values or {}).items() for name in names}

    @cached_property
    def row_type(self) -> np.dtype[np.void]:
        """`node` is a range's; the trigger count, completeness and Unix nanoseconds are a sample's.

        `counts` says how often each raw counter was collected, and `values` are added up over those collections.
        """
        head = [*((name, "<u4") for name in ("crc", "node", "trigger", "complete")), ("start", "<u8"), ("end", "<u8")]
        if self.values is None:
            return np.dtype([*head, ("cells", _FORMAT_1_CELL, (len(self.counters),))])
        return np.dtype(
            [*head, ("values", "<f8", (len(self.carriers),)), ("counts", "<u4", (len(self.columns),))], align=True
        )

    def offset_of(self, field: str) -> int:
        assert self.row_type.fields
        return self.row_type.fields[field][1]

    @cached_property
    def node_size(self) -> int:
        return NODE.size + align(max(self.name_length, 1), 8)

    @cached_property
    def row_size(self) -> int:
        return self.row_type.itemsize

    def checks_of(self, rows: bytes | bytearray | memoryview) -> list[int]:
        view, size, of_zeros = memoryview(rows), self.row_size, self._crc_of_zeros
        return [crc32(view[start + 4 : start + size]) ^ of_zeros for start in range(0, len(view), size)]

    def check_of(self, row: bytes) -> int:
        return crc32(row[4:]) ^ self._crc_of_zeros

    @cached_property
    def _crc_of_zeros(self) -> int:
        """Offsets each check, so that a row of zeros is valid."""
        return crc32(bytes(self.row_size - 4))

    @cached_property
    def size(self) -> int:
        head = len(self.to_bytes()) + STATES[VERSION].size
        size = head + self.max_nodes * self.node_size + self.max_ranges * self.row_size
        return bounded("the size of the image", size, MAX_BYTES)
