"""The drop-ins in this process: loaded once under the vendors' names, and forwarding to the active machine."""

import atexit
import ctypes
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.local_memory import LocalMemory
from fakeperf.core import interrupts
from fakeperf.core.surface import Surface
from fakeperf.native.emulator import Emulator
from fakeperf.native.loader import RealLibraryError
from fakeperf.native.platforms import HOST
from fakeperf.native.protocol import CALL, wire_id
from fakeperf.native.python_door import Thunks, python_caller
from fakeperf.native.shim_memory import ShimMemory

_NO_MACHINE = 1
_ARGUMENTS_AT = CALL.size
_PYTHON_FUNCTIONS = (
    "PyGILState_GetThisThreadState", "PyGILState_Ensure", "PyGILState_Release", "PyErr_Fetch", "PyErr_Restore",
    "PyErr_WriteUnraisable", "PyEval_GetFrame", "PyLong_FromVoidPtr", "PyLong_AsLongLong", "PyBytes_FromStringAndSize",
    "PyDict_New", "PyDict_SetItem", "PyObject_CallFunctionObjArgs", "Py_DecRef", "PyLong_AsUnsignedLongLongMask",
    "PyBytes_AsString", "PyCFunction_NewEx",
)  # fmt: skip
"""As in `struct python` of python.c, which ends with None."""


class ShimHost(ctypes.Structure):
    """`fakeperf_shim_host` of shim.c, which explains the fields."""

    _fields_ = (
        ("forward", ctypes.c_void_p),
        ("python", ctypes.c_void_p),
        ("socket", ctypes.c_void_p),
        *((name, ctypes.c_uint64) for name in ("heir", "heartbeat", "starved")),
    )


class _Attachment:
    def __init__(self) -> None:
        self.active: list[Emulator] = []
        self.host = ShimHost()
        """A stand-in, until the shim is loaded."""
        self.runtime: Any = None
        self._count_loads: Callable[[], int] | None = None
        """Only Linux can tell cheaply that no library was loaded."""
        self._names: set[str] = set()
        self._checked: tuple[int, tuple[str, ...]] | None = None

    def load(self, surfaces: Iterable[Surface]) -> None:
        """Load the drop-ins whose names are new: the first version to be loaded decides the exports."""
        new = [surface for surface in surfaces if not self._names.issuperset(surface.file_names(NATIVE))]
        if not new:
            return
        toolchain = HOST.loader.toolchain
        folder = toolchain.folder(new)
        if self.runtime is None:
            self._attach(ctypes.PyDLL(str(folder / toolchain.runtime)))
        for name in toolchain.names(new):
            ctypes.CDLL(str(folder / name))
            self._names.add(name)

    def _attach(self, runtime: Any) -> None:
        self.runtime, self.host = runtime, ShimHost.in_dll(runtime, "fakeperf_shim_host")
        self._count_loads = getattr(runtime, "fakeperf_shim_loads", None)
        runtime.fakeperf_shim_lookup.restype = ctypes.c_size_t
        runtime.fakeperf_shim_lookup.argtypes = [ctypes.c_size_t, ctypes.c_uint64]
        functions = [ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value for name in _PYTHON_FUNCTIONS]
        self.host.python = LocalMemory(int).constant_array("P", [*functions, id(None)])
        # Destructors of C++ statics may call after the interpreter is gone.
        atexit.register(setattr, self.host, "forward", None)

    def refuse_real_libraries(self, names: tuple[str, ...]) -> None:
        now = (self._count_loads(), names) if self._count_loads else None
        for path in HOST.loader.real_libraries_here(names) if now is None or now != self._checked else ():
            raise RealLibraryError(
                f"the real {path} is loaded in this process, where it answers instead of fakeperf. Load libraries "
                "by name and only once fakeperf has started (see the ini option fakeperf_preload), run the client "
                "under `fakeperf run`, which on Linux also redirects paths, or turn the setting `drop_ins` off"
            )
        self._checked = now

    def activate(self, emulator: Emulator, address: bytes) -> None:
        """`address` leads to the active machine, for threads that Python does not know and for forks."""
        interrupts.watch()
        self.active.append(emulator)
        self.host.socket = LocalMemory(int).constant(address + b"\0")
        self.host.forward = id(_forward)

    def deactivate(self, emulator: Emulator) -> None:
        self.active.remove(emulator)
        if not self.active:
            self.host.forward = None

    def share(self, path: bytes) -> None:
        self.runtime.fakeperf_shim_share(path)

    def entry_point(self, library: int, surface: Surface, function: str) -> int:
        """The address that dlsym gives, unless the loaded version lacks the function."""
        stub: int = self.runtime.fakeperf_shim_lookup(library, wire_id(surface, function, NATIVE))
        return stub or _lasting_thunks(surface).address(function)


attachment = _Attachment()


@cache
def _memory(library: int, surface: Surface) -> LocalMemory:
    return ShimMemory(attachment.runtime, partial(attachment.entry_point, library, surface))


def _serve_shim(given: tuple[Any, ...]) -> int:
    """python.c says what is given."""
    function, message, fetched, frame = given
    caller = python_caller(frame) or CALL.unpack_from(message)[1]
    try:
        emulator = attachment.active[-1]
    except IndexError:
        return _NO_MACHINE
    if not (route := emulator.own_routes.get(function)):
        library, _, _, id_, name, _, _ = CALL.unpack_from(message)
        if not (route := emulator.route(emulator.own_process, id_, partial(_memory, library), attachment.share)):
            return emulator.refuse_version(emulator.own_process, ctypes.string_at(name), caller)
        emulator.own_routes[function] = route
    unpack, enter, _ = route
    return enter(unpack(message, _ARGUMENTS_AT), fetched, caller)


_forward = interrupts.shielded(_serve_shim, _NO_MACHINE)


@cache
def _lasting_thunks(surface: Surface) -> Thunks:
    return Thunks(surface, lambda: attachment.active[-1] if attachment.active else None)
