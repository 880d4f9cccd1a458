"""The drop-ins in this process: loaded once under the vendors' sonames, and forwarding to the active machine.

This is the only state that machines share, since the loader's is per process.
"""

import atexit
import ctypes
import os
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.local_memory import LocalMemory
from fakeperf.core.records import Caller
from fakeperf.core.surface import Surface
from fakeperf.native.dropins import RUNTIME, library_folder
from fakeperf.native.emulator import Emulator
from fakeperf.native.protocol import parse_call, wire_id, wire_name
from fakeperf.native.python_door import Thunks, python_caller


class RealLibraryError(RuntimeError):
    """A vendor's own library is loaded here, and would answer in fakeperf's place."""


class _Loader:
    def __init__(self) -> None:
        self.active: list[Emulator] = []
        self._runtime: Any = None
        self._sonames: set[str] = set()
        self._loads_checked = -1

    def load(self, surfaces: Iterable[Surface]) -> None:
        """Load the drop-ins whose sonames are new: the first version to be loaded decides the exports."""
        new = [surface for surface in surfaces if surface.sonames[0] not in self._sonames]
        if not new:
            return
        folder = library_folder(new)
        if self._runtime is None:
            self._runtime = ctypes.PyDLL(str(folder / RUNTIME))
            self._runtime.fakeperf_shim_loads.restype = ctypes.c_uint64
            self._runtime.fakeperf_shim_lookup.restype = ctypes.c_size_t
            self._runtime.fakeperf_shim_lookup.argtypes = [ctypes.c_size_t, ctypes.c_uint64]
            # Destructors of C++ statics may call after the interpreter is gone.
            atexit.register(self._forward_to, None)
        for soname in (soname for surface in new for soname in surface.sonames):
            ctypes.CDLL(str(folder / soname))
            self._sonames.add(soname)

    def refuse_real_libraries(self) -> None:
        if self._runtime is None or self._loads_checked == self._runtime.fakeperf_shim_loads():
            return
        for path in {
            Path(os.fsdecode(line.split(None, 5)[-1])) for line in Path("/proc/self/maps").read_bytes().splitlines()
        }:
            if path.name in self._sonames and not _is_drop_in(path):
                raise RealLibraryError(
                    f"the real {path} is loaded in this process, where it answers instead of fakeperf. Load libraries "
                    "by name and only once fakeperf has started (see the ini option fakeperf_preload), run the client "
                    "under `fakeperf run`, which also redirects paths, or turn the setting `drop_ins` off"
                )
        self._loads_checked = self._runtime.fakeperf_shim_loads()

    def activate(self, emulator: Emulator) -> None:
        self.active.append(emulator)
        self._forward_to(_forward)

    def deactivate(self, emulator: Emulator) -> None:
        self.active.remove(emulator)
        if not self.active:
            self._forward_to(None)

    def _forward_to(self, function: Any) -> None:
        if self._runtime is not None:
            slot = ctypes.c_void_p.in_dll(self._runtime, "fakeperf_shim_forward")
            slot.value = ctypes.cast(function, ctypes.c_void_p).value

    def entry_point(self, library: int, surface: Surface, function: str) -> int:
        """The address that dlsym gives, unless the loaded version lacks the function."""
        stub: int = self._runtime.fakeperf_shim_lookup(library, wire_id(surface, function, NATIVE))
        return stub or _lasting_thunks(surface).address(function)


def _is_drop_in(path: Path) -> bool:
    try:
        # A handle finds the symbols of the libraries that it needs, too.
        return hasattr(ctypes.CDLL(str(path), os.RTLD_NOLOAD), "fakeperf_shim_call")
    except OSError:
        return True  # Only mapped as a file, so it answers nothing.


loader = _Loader()
_NO_MACHINE = 1


@cache
def _memory(library: int, surface: Surface) -> LocalMemory:
    return LocalMemory(partial(loader.entry_point, library, surface))


def _serve_shim(message: Any, size: int) -> int:
    library, return_address, _, id_, name, _, arguments, fetched = parse_call(message[:size])
    caller = python_caller() or return_address
    try:
        emulator = loader.active[-1]
    except IndexError:
        return _NO_MACHINE
    route = emulator.own_router[id_]
    if route is None:
        return emulator.refuse_version(emulator.own_process, ctypes.string_at(name), caller)
    surface, function, codec = route
    memory = _memory(library, surface)
    return emulator.dispatcher.call(
        emulator.own_process, surface, function, codec.unpack(arguments), memory, fetched, caller
    )


_forward = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_char), ctypes.c_size_t)(_serve_shim)


@cache
def _lasting_thunks(surface: Surface) -> Thunks:
    return Thunks(surface, _serve_thunk)


def _serve_thunk(thunks: Thunks, function: str, arguments: list[Any], caller: Caller) -> int:
    if not loader.active:
        return thunks.surface.failure(function, thunks.surface.fallbacks.unavailable)
    emulator = loader.active[-1]
    route = emulator.own_router[wire_id(thunks.surface, function, NATIVE)]
    if route is None:
        return emulator.refuse_version(emulator.own_process, wire_name(thunks.surface, function), caller)
    memory = _lasting_thunks(route.surface).memory
    return emulator.dispatcher.call(emulator.own_process, route.surface, route.function, arguments, memory, {}, caller)
