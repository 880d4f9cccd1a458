"""The door that needs no compiler: real C function pointers, made by ctypes."""

import ctypes
import sys
import weakref
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any

from fakeperf import binding
from fakeperf.abi.ctypes_view import prototype
from fakeperf.abi.layout import NATIVE
from fakeperf.abi.local_memory import LocalMemory
from fakeperf.core import interrupts
from fakeperf.core.records import Caller
from fakeperf.core.surface import Surface
from fakeperf.native.emulator import Emulator
from fakeperf.native.exports import Fetch, fetches_of
from fakeperf.native.protocol import argument_codec, wire_id, wire_name

_OWN_FILES = frozenset([binding.__file__, interrupts.__file__])
_STRING_BYTES = 256


def python_caller(frame: FrameType | None) -> Caller:
    """The client's line that called C from `frame`; None on a thread of C's own."""
    while frame:
        file = frame.f_code.co_filename
        if file not in _OWN_FILES:
            return file, frame.f_lineno
        frame = frame.f_back
    return None


@cache
def _fetches(surface: Surface, function: str) -> list[Fetch]:
    return list(fetches_of(surface.abi, function, NATIVE))


class Thunks:
    """Function pointers for one surface. They are never freed, since a client may keep one for ever."""

    def __init__(self, surface: Surface, emulator: Callable[[], Emulator | None]) -> None:
        self.surface = surface
        self.emulator = emulator
        self._thunks: dict[str, Any] = {}
        self._memory = LocalMemory(self.address)

    def address(self, function: str) -> int:
        if function not in self._thunks:

            def forward(arguments: tuple[Any, ...]) -> int:
                plain = [bytes(item) if isinstance(item, ctypes.Structure) else item for item in arguments]
                return self._serve(function, plain, python_caller(sys._getframe(1)))

            failure = self.surface.failure(function, self.surface.fallbacks.internal)
            thunk = prototype(self.surface.abi, function)(interrupts.shielded(forward, failure))
            self._thunks.setdefault(function, thunk)
        return ctypes.cast(self._thunks[function], ctypes.c_void_p).value or 0

    def _serve(self, name: str, arguments: list[Any], caller: Caller) -> int:
        emulator, surface = self.emulator(), self.surface
        if emulator is None:
            return surface.failure(name, surface.fallbacks.unavailable)
        packed = argument_codec(surface, name, NATIVE).pack(*arguments)
        fetched = self._prefetch(packed, _fetches(surface, name))
        if emulator.link:
            return emulator.link.call(surface, name, packed, self._memory, fetched, caller)
        if not (route := emulator.own_routes.get((self, name))):
            process = emulator.own_process
            if not (route := emulator.route(process, wire_id(surface, name, NATIVE), lambda _: self._memory)):
                return emulator.refuse_version(process, wire_name(surface, name), caller)
            emulator.own_routes[self, name] = route
        return route[1](arguments, fetched, caller)

    def _prefetch(self, packed: bytes, fetches: list[Fetch]) -> dict[int, bytes]:
        """As the shim does, so that the trace has the arguments of a call whose handler never read them."""
        fetched, last_struct = {}, b""
        for from_arguments, offset, size in fetches:
            pointer = (packed if from_arguments else last_struct)[offset : offset + NATIVE.pointer_size]
            address = int.from_bytes(pointer, "little")
            data = self._memory.fetch(address, size or _STRING_BYTES) if address else b""
            last_struct = data if from_arguments else last_struct
            if data:
                fetched[address] = data if size else data[: data.find(0) + 1 or None]
        return fetched


_every: dict[Surface, list[Thunks]] = {}


def _claim(surface: Surface, emulator: Emulator) -> Thunks:
    """Those of a machine that is gone are taken over, so that memory does not grow with each test."""
    made = _every.setdefault(surface, [])
    thunks = next((each for each in made if each.emulator() in (None, emulator)), None)
    if thunks is None:
        made.append(thunks := Thunks(surface, lambda: None))
    thunks.emulator = weakref.ref(emulator)
    return thunks


class FakeCDLL:
    """Stands in for `ctypes.CDLL(name)`: functions are attributes or items, and take `argtypes` and `restype`."""

    class _FuncPtr(ctypes._CFuncPtr):  # type: ignore[name-defined,misc]
        _flags_ = ctypes._FUNCFLAG_CDECL  # type: ignore[attr-defined]
        _restype_ = ctypes.c_int

    def __init__(self, name: str, emulator: Emulator, surface: Surface) -> None:
        self._name = name
        self._emulator = emulator
        self._thunks = _claim(surface, emulator)
        surface.load()
        interrupts.watch()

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
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        setattr(self, name, function := self[name])
        return function
