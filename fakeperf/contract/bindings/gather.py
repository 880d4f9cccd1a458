"""Finds the declarations in a module, its submodules, and the classes and objects that they hold."""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from types import ModuleType
from typing import Any

from fakeperf.contract.bindings import from_cffi, from_ctypes
from fakeperf.contract.bindings.declared import Constant, Declared
from fakeperf.contract.bindings.from_ctypes import FunctionPointer

_DEPTH = 4


def gather(module: ModuleType) -> Declared:
    declared, ffis, libraries = Declared(), list[Any](), list[Any]()
    for owner, name, value in _walk(module, module.__name__, set(), _DEPTH):
        kind = type(value)
        if isinstance(value, type) and issubclass(value, ctypes.Structure):
            names = {name, value.__name__.removeprefix("struct_")} if hasattr(value, "_fields_") else ()
            declared.structs += (from_ctypes.read_struct(each, value) for each in sorted(names))
        elif isinstance(value, FunctionPointer):
            declared.functions.append(from_ctypes.read_function(getattr(value, "__name__", name), value))
        elif isinstance(value, type) and issubclass(value, FunctionPointer):
            declared.functions.append(from_ctypes.read_function(name, value))
        elif isinstance(number := value.value if isinstance(value, Enum | ctypes._SimpleCData) else value, int):
            declared.constants.append(Constant(name, int(number), owner))
        elif kind.__name__ in ("FFI", "CompiledFFI") and "cffi" in kind.__module__ and value not in ffis:
            ffis.append(value)
        elif kind.__name__ == "Lib" and "cffi" in kind.__module__:
            libraries.append(value)
    for ffi in ffis:
        from_cffi.read_ffi(ffi, declared)
    for library in libraries if ffis else ():
        from_cffi.read_library(ffis[0], library, declared)
    return declared


def _walk(holder: Any, package: str, seen: set[int], depth: int) -> Iterator[tuple[str, str, Any]]:
    """The name of the class that holds it, a name and a value."""
    if id(holder) in seen or not depth:
        return
    seen.add(id(holder))
    items: Mapping[Any, Any] = {}
    with suppress(TypeError):
        items = holder if isinstance(holder, dict) else vars(holder)
    if isinstance(holder, type) and issubclass(holder, Enum):
        items = holder.__members__
    for name, value in list(items.items()):
        if isinstance(name, str) and not name.startswith("__"):
            yield holder.__name__ if isinstance(holder, type) else "", name, value
            if _belongs(value, package):
                yield from _walk(value, package, seen, depth - 1)


def _belongs(value: Any, package: str) -> bool:
    """Whether the binding's own declarations may lie inside `value`."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] == package.partition(".")[0]
    if isinstance(value, type):
        return issubclass(value, Enum) or value.__module__.partition(".")[0] == package.partition(".")[0]
    holders = ("CDLL", "PyDLL", "FakeCDLL", "SimpleNamespace", "dict")
    return type(value).__name__ in holders or (not isinstance(value, Enum) and _belongs(type(value), package))
