"""Reads ctypes declarations."""

import ctypes
from collections.abc import Iterator
from typing import Any

from fakeperf.contract.bindings.declared import CType, Function, Kind, Member, Struct

FunctionPointer = ctypes._CFuncPtr  # type: ignore[attr-defined]

_KINDS = {
    **dict.fromkeys("bhilqc", Kind.SIGNED),
    **dict.fromkeys("BHILQ?u", Kind.UNSIGNED),
    **dict.fromkeys("fdg", Kind.FLOAT),
    **dict.fromkeys("zZPO", Kind.POINTER),
}


def _is_c_type(type_: Any) -> bool:
    return hasattr(type_, "from_buffer")


def _type(type_: Any) -> CType:
    if type_ is None:
        return CType(Kind.VOID, 0, "None")
    if not _is_c_type(type_):
        # A result goes to a plain callable as an int.
        return CType(Kind.SIGNED, ctypes.sizeof(ctypes.c_int), "c_int")
    size, name, inner = ctypes.sizeof(type_), type_.__name__, getattr(type_, "_type_", None)
    if issubclass(type_, ctypes._Pointer):
        return CType(Kind.POINTER, size, name, _type(inner) if inner else None)
    if issubclass(type_, FunctionPointer):
        return CType(Kind.POINTER, size, name)
    return CType(_KINDS[inner] if isinstance(inner, str) else Kind.BLOCK, size, name)


def _members(type_: Any, base: int) -> Iterator[tuple[str, Member]]:
    for owner in reversed(type_.__mro__):
        for name, inner, *_ in vars(owner).get("_fields_", ()):
            offset = base + getattr(type_, name).offset
            if issubclass(inner, ctypes.Union) or name in getattr(type_, "_anonymous_", ()):
                yield from _members(inner, offset)
            else:
                yield name, Member(offset, _type(inner))


def read_struct(name: str, type_: Any) -> Struct:
    return Struct(name, ctypes.sizeof(type_), dict(_members(type_, 0)))


def read_function(name: str, function: Any) -> Function:
    """From a function pointer, or from a prototype such as CFUNCTYPE makes."""
    if isinstance(function, type):
        returns, arguments = (getattr(function, part, None) for part in ("_restype_", "_argtypes_"))
    else:
        returns, arguments = function.restype, function.argtypes
    return Function(name, _type(returns), None if arguments is None else tuple(map(_argument, arguments)))


def _argument(type_: Any) -> CType:
    """An array is passed as a pointer, and a converter of the binding's own can pass anything."""
    if not _is_c_type(type_):
        return CType(Kind.VOID, 0, "")
    return _type(ctypes.POINTER(type_._type_) if issubclass(type_, ctypes.Array) else type_)
