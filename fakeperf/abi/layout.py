"""Sizes and offsets of C types, computed for a client's data model."""

import ctypes
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False)
class DataModel:
    """What differs between the C ABIs of clients. All are little-endian."""

    name: str
    pointer_size: int
    long_size: int
    max_alignment: int
    wchar_size: int = 4

    @property
    def pointer_code(self) -> str:
        """The `struct` format of a pointer or a size_t."""
        return "Q" if self.pointer_size == 8 else "I"


LP64 = DataModel("LP64", pointer_size=8, long_size=8, max_alignment=8)
LLP64 = DataModel("LLP64", pointer_size=8, long_size=4, max_alignment=8, wchar_size=2)
ILP32 = DataModel("ILP32", pointer_size=4, long_size=4, max_alignment=4)
NATIVE = next(
    model
    for model in (LP64, LLP64, ILP32)
    if (model.pointer_size, model.long_size) == (ctypes.sizeof(ctypes.c_void_p), ctypes.sizeof(ctypes.c_long))
)


class Storage(NamedTuple):
    """How a value is stored. `code` is a `struct` format; arrays and nested structs are byte strings."""

    code: str
    size: int
    alignment: int


class Member(NamedTuple):
    name: str
    type: str
    storage: Storage


class Field(NamedTuple):
    name: str
    type: str
    offset: int
    size: int
    codec: struct.Struct


class Layout:
    """A struct's fields at their offsets. Each slot holds one member, or the members of an anonymous union."""

    def __init__(self, name: str, slots: Iterable[Iterable[Member]]) -> None:
        self.name = name
        self.fields: dict[str, Field] = {}
        self.alignment = 1
        self.end = 0
        """Where the last field ends, before tail padding: NVIDIA's STRUCT_SIZE."""
        names, codes, packed = [], "<", 0
        for slot in map(list, slots):
            alignment = max(member.storage.alignment for member in slot)
            offset = align(self.end, alignment)
            for member in slot:
                codec = struct.Struct("<" + member.storage.code)
                self.fields[member.name] = Field(member.name, member.type, offset, codec.size, codec)
            names.append(slot[0].name)
            codes += f"{offset - packed}x{slot[0].storage.code}"
            packed = offset + slot[0].storage.size
            self.alignment = max(self.alignment, alignment)
            self.end = offset + max(member.storage.size for member in slot)
        self.size = align(self.end, self.alignment)
        self.names = tuple(names)
        self.codec = struct.Struct(codes)
        """Reads the fields in `names` at once; a union appears as its first member."""

    def unpack(self, data: bytes, offset: int = 0) -> dict[str, Any]:
        if len(self.names) == len(self.fields):
            return dict(zip(self.names, self.codec.unpack_from(data, offset), strict=False))
        return {name: field.codec.unpack_from(data, offset + field.offset)[0] for name, field in self.fields.items()}

    def pack(self, **values: Any) -> bytes:
        """The whole struct, with zeros where no value is given."""
        data = bytearray(self.size)
        for name, value in values.items():
            field = self.fields[name]
            field.codec.pack_into(data, field.offset, value)
        return bytes(data)


def align(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
