"""An ABI table as ctypes types, for this process's data model."""

import ctypes
from functools import cache
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.table import Abi

_SCALARS = {
    "b": ctypes.c_int8,
    "B": ctypes.c_uint8,
    "h": ctypes.c_int16,
    "H": ctypes.c_uint16,
    "i": ctypes.c_int32,
    "I": ctypes.c_uint32,
    "q": ctypes.c_int64,
    "Q": ctypes.c_uint64,
    "f": ctypes.c_float,
    "d": ctypes.c_double,
}


@cache
def ctype(abi: Abi, type_: str) -> Any:
    """The ctypes type that stores `type_`. Pointers are plain integers, so null reads as 0."""
    type_ = abi.resolve(type_)
    if type_ == "void":
        return None
    if array := abi.array(type_):
        return ctype(abi, array[0]) * array[1]
    if type_ in abi.structs:
        return _structure(abi, type_)
    return _SCALARS[abi.storage(type_, NATIVE).code]


def _structure(abi: Abi, name: str) -> Any:
    slots: dict[int, list[tuple[str, Any]]] = {}
    for field in abi.layout(name, NATIVE).fields.values():
        slots.setdefault(field.offset, []).append((field.name, ctype(abi, field.type)))
    unions = {
        f"_union_{offset}": type("Union", (ctypes.Union,), {"_fields_": members})
        for offset, members in slots.items()
        if len(members) > 1
    }
    fields = [
        members[0] if len(members) == 1 else (f"_union_{offset}", unions[f"_union_{offset}"])
        for offset, members in slots.items()
    ]
    return type(name, (ctypes.Structure,), {"_anonymous_": tuple(unions), "_fields_": fields})


def prototype(abi: Abi, name: str, pointer: Any = ctypes.c_size_t) -> Any:
    """The CFUNCTYPE of a function or callback type, with `pointer` as the type of its pointer arguments."""
    signature = abi.signature(name)
    arguments = [pointer if abi.is_pointer(type_) else ctype(abi, type_) for type_, _ in signature.arguments]
    return ctypes.CFUNCTYPE(ctype(abi, signature.returns), *arguments)
