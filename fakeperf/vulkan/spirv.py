"""The size of a compute shader's workgroup, from its SPIR-V."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

_HEADER_WORDS = 5
_ENTRY_POINT, _EXECUTION_MODE, _EXECUTION_MODE_ID, _DECORATE, _FUNCTION = 15, 16, 331, 71, 54
_CONSTANTS, _COMPOSITES = (43, 50), (44, 51)
_COMPUTE, _LOCAL_SIZE, _LOCAL_SIZE_ID = 5, 17, 38
_SPEC_ID, _BUILT_IN, _WORKGROUP_SIZE = 1, 11, 25


class Extent(NamedTuple):
    default: int
    """0 for one that the shader computes."""
    spec_id: int | None = None


class GroupSize(NamedTuple):
    extents: list[Extent]

    def threads(self, specialized: Mapping[int | None, int]) -> int:
        """0 if it is not known."""
        return math.prod(specialized.get(extent.spec_id, extent.default) for extent in self.extents)


def group_sizes(code: bytes) -> dict[bytes, GroupSize]:
    """By the names of the compute entry points. Whether the code is valid is for lavapipe to say."""
    names: dict[int, bytes] = {}
    literal: dict[int, list[int]] = {}
    by_id: dict[int, list[int]] = {}
    values: dict[int, int] = {}
    spec_ids: dict[int, int] = {}
    composites: dict[int, list[int]] = {}
    built_in = None
    for opcode, operands in _declarations(code):
        first, second, *rest = operands
        if opcode == _ENTRY_POINT and first == _COMPUTE:
            names[second] = np.array(rest, "<u4").tobytes().partition(b"\0")[0]
        elif (opcode, second) == (_EXECUTION_MODE, _LOCAL_SIZE):
            literal[first] = rest
        elif (opcode, second) == (_EXECUTION_MODE_ID, _LOCAL_SIZE_ID):
            by_id[first] = rest
        elif (opcode, second) == (_DECORATE, _SPEC_ID):
            spec_ids[first] = rest[0]
        elif (opcode, second, rest[0]) == (_DECORATE, _BUILT_IN, _WORKGROUP_SIZE):
            built_in = first
        elif opcode in _CONSTANTS:
            values[second] = rest[0]
        elif opcode in _COMPOSITES:
            composites[second] = rest

    def size_of(entry: int) -> GroupSize:
        # The built-in holds over the execution mode.
        if ids := composites.get(built_in or 0) or by_id.get(entry):
            return GroupSize([Extent(values.get(id_, 0), spec_ids.get(id_)) for id_ in ids])
        return GroupSize([*map(Extent, literal.get(entry, [0]))])

    return {name: size_of(entry) for entry, name in names.items()}


def _declarations(code: bytes) -> Iterator[tuple[int, list[int]]]:
    """The instructions before the first function that have three operands or more."""
    words, place = np.frombuffer(code, "<u4", len(code) // 4), _HEADER_WORDS
    while place < len(words):
        length, opcode = divmod(int(words[place]), 1 << 16)
        if not length or opcode == _FUNCTION:
            return
        if len(operands := words[place + 1 : place + length]) >= 3:
            yield opcode, operands.tolist()
        place += length
