"""The three ways into one machine, opened when first needed."""

import os
import warnings
import weakref
from collections.abc import Mapping
from pathlib import Path

from fakeperf.core.errors import FakeperfWarning, unknown
from fakeperf.core.surface import Surface
from fakeperf.native.compiler import BuildError, supported
from fakeperf.native.dropins import child_environment
from fakeperf.native.emulator import Emulator
from fakeperf.native.forks import ForkSpool
from fakeperf.native.python_door import FakeCDLL
from fakeperf.native.same_process import loader
from fakeperf.native.server import Server

_open_doors: "weakref.WeakSet[Doors]" = weakref.WeakSet()


def load_drop_ins(surfaces: list[Surface]) -> None:
    """Make the vendors' sonames lead to the active machine, where that is possible."""
    if not supported():
        return
    try:
        loader.load(surfaces)
    except BuildError as error:
        warnings.warn(f"only Machine.binding and Machine.cdll reach fakeperf: {error}", FakeperfWarning, stacklevel=1)
    loader.refuse_real_libraries()


class Doors:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._libraries: dict[str, FakeCDLL] = {}
        self.server: Server | None = None
        self.forks = ForkSpool(emulator)
        _open_doors.add(self)

    def surface(self, name: str) -> Surface:
        """The library with this soname, or with a path that ends in it."""
        by_soname = {soname: surface for surface in self._emulator.surfaces.values() for soname in surface.sonames}
        if Path(name).name not in by_soname:
            raise unknown("library", name, by_soname)
        return by_soname[Path(name).name]

    def cdll(self, name: str) -> FakeCDLL:
        if name not in self._libraries:
            self._libraries[name] = FakeCDLL(name, self._emulator, self.surface(name))
        return self._libraries[name]

    def activate(self) -> None:
        load_drop_ins(list(self._emulator.surfaces.values()))
        loader.activate(self._emulator)

    @property
    def active(self) -> bool:
        return self._emulator in loader.active

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        emulator = self._emulator
        environment = child_environment(base, list(emulator.surfaces.values()), emulator.hidden_functions())
        with emulator.dispatcher.lock:
            self.server = self.server or Server(emulator)
        return {**environment, "FAKEPERF_SOCKET": str(self.server.path)}

    def settle(self) -> None:
        """Catch up with the processes that have ended, and with forks."""
        if self.server:
            self.server.settle()
        self.forks.drain()

    def close(self) -> None:
        if self.active:
            loader.deactivate(self._emulator)
        self._emulator.dispatcher.close()
        if self.server:
            self.server.close()
            self.server = None
        self.forks.end_children()
        self.forks.close()
        _open_doors.discard(self)

    def become_child(self) -> None:
        self.forks.become_child()
        if self.server:
            self.server.disown()
            self.server = None


_forking: list[list[Doors]] = []


def _before_fork() -> None:
    doors = sorted(_open_doors, key=id)
    for each in doors:
        each.forks.before_fork()
    _forking.append(doors)


def _in_parent() -> None:
    for doors in _forking.pop():
        doors.forks.in_parent()


def _in_child() -> None:
    for doors in _forking.pop():
        doors.become_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
