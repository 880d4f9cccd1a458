"""Reads cffi declarations. cffi is not imported here: a binding that uses it has done that."""

from contextlib import suppress
from typing import Any

from fakeperf.contract.bindings.declared import Constant, CType, Declared, Function, Kind, Member, Struct


def _size(ffi: Any, type_: Any) -> int:
    """0 for void and for what is opaque. Asking an opaque struct for its fields can abort cffi."""
    with suppress(ValueError, TypeError, getattr(ffi, "error", ValueError)):
        return int(ffi.sizeof(type_))
    return 0


def _type(ffi: Any, type_: Any) -> CType:
    name, size = type_.cname.removeprefix("struct "), _size(ffi, type_)
    if not size:
        return CType(Kind.VOID, 0, name)
    if type_.kind == "pointer":
        return CType(Kind.POINTER, size, name, _type(ffi, type_.item))
    if type_.kind in ("primitive", "enum"):
        if name in ("float", "double", "long double"):
            return CType(Kind.FLOAT, size, name)
        return CType(Kind.SIGNED if int(ffi.cast(type_, -1)) < 0 else Kind.UNSIGNED, size, name)
    return CType(Kind.POINTER if type_.kind == "function" else Kind.BLOCK, size, name)


def _function(ffi: Any, name: str, type_: Any) -> Function:
    return Function(name, _type(ffi, type_.result), tuple(_type(ffi, argument) for argument in type_.args))


def read_ffi(ffi: Any, declared: Declared) -> None:
    typedefs, structs, _ = ffi.list_types()
    for name in (*typedefs, *(f"struct {name}" for name in structs)):
        # Through a pointer, since cffi refuses the bare name of a function type.
        type_ = ffi.typeof(f"{name} *")
        type_ = type_.item if type_.kind == "pointer" else type_
        if type_.kind == "struct" and _size(ffi, type_):
            members = {key: Member(field.offset, _type(ffi, field.type)) for key, field in type_.fields}
            declared.structs.append(Struct(name.removeprefix("struct "), ffi.sizeof(type_), members))
        elif type_.kind == "function":
            declared.functions.append(_function(ffi, name, type_))
        elif type_.kind == "enum":
            declared.constants += (Constant(key, value, name) for key, value in type_.relements.items())
    if parser := getattr(ffi, "_parser", None):
        # cffi has no public way to a declared function but through a loaded library.
        for key, (model, _) in parser._declarations.items():
            if key.startswith("function "):
                with ffi._lock:
                    type_ = ffi._get_cached_btype(model)
                declared.functions.append(_function(ffi, key.removeprefix("function "), type_))
        declared.constants += map(Constant, parser._int_constants, parser._int_constants.values())


def read_library(ffi: Any, library: Any, declared: Declared) -> None:
    """The functions and constants of a `lib` that cffi built out of line."""
    for name in dir(library):
        with suppress(AttributeError, TypeError, ffi.error):
            if isinstance(value := getattr(library, name), int):
                declared.constants.append(Constant(name, value))
            elif (type_ := ffi.typeof(value)).kind == "function":
                declared.functions.append(_function(ffi, name, type_))
