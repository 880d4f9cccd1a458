"""The door that needs no compiler: real C function pointers, made by ctypes."""

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fakeperf import binding
from fakeperf.abi.ctypes_view import prototype
from fakeperf.abi.local_memory import LocalMemory
from fakeperf.core.records import Caller
from fakeperf.core.surface import Surface
from fakeperf.native.emulator import Emulator

_BINDING_FILE = str(Path(binding.__file__))


def python_caller() -> Caller:
    """The Python line that called C, seen from the function that C called; None on a thread of C's own."""
    frame = sys._getframe(1).f_back
    while frame and frame.f_code.co_filename == _BINDING_FILE:
        frame = frame.f_back
    return (frame.f_code.co_filename, frame.f_lineno) if frame else None


class Thunks:
    """Function pointers for one surface. They stay valid as long as this object lives."""

    def __init__(self, surface: Surface, serve: Callable[["Thunks", str, list[Any], Caller], int]) -> None:
        self.surface = surface
        self._serve = serve
        self._thunks: dict[str, Any] = {}
        self.memory = LocalMemory(self.address)

    def address(self, function: str) -> int:
        if function not in self._thunks:

            def forward(*arguments: Any) -> int:
                plain = [bytes(item) if isinstance(item, ctypes.Structure) else item for item in arguments]
                return self._serve(self, function, plain, python_caller())

            self._thunks.setdefault(function, prototype(self.surface.abi, function)(forward))
        return ctypes.cast(self._thunks[function], ctypes.c_void_p).value or 0


class FakeCDLL:
    """Stands in for `ctypes.CDLL(name)`: functions are attributes or items, and take `argtypes` and `restype`."""

    class _FuncPtr(ctypes._CFuncPtr):  # type: ignore[name-defined,misc]
        _flags_ = ctypes._FUNCFLAG_CDECL  # type: ignore[attr-defined]
        _restype_ = ctypes.c_int

    def __init__(self, name: str, emulator: Emulator, surface: Surface) -> None:
        self._name = name
        self._emulator = emulator
        self._thunks = Thunks(surface, self._serve)

    def __repr__(self) -> str:
        return f"<FakeCDLL {self._name!r}>"

    def __getitem__(self, name: str) -> Any:
        surface = self._thunks.surface
        if not (self._emulator.dispatcher.offers(surface, name) and surface.functions[name].exported):
            raise AttributeError(f"{self._name}: undefined symbol: {name}")
        function = self._FuncPtr(self._thunks.address(name))
        function.__name__ = name
        function._library = self
        return function

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        setattr(self, name, function := self[name])
        return function

    def _serve(self, thunks: Thunks, function: str, arguments: list[Any], caller: Caller) -> int:
        emulator, surface = self._emulator, thunks.surface
        return emulator.dispatcher.call(
            emulator.own_process, surface, surface.functions[function], arguments, thunks.memory, {}, caller
        )
