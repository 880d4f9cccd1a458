"""The ways into one machine, opened when first needed."""

import os
import secrets
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from fakeperf.core.errors import FakeperfWarning, unknown
from fakeperf.core.records import Violation
from fakeperf.core.rules import UNSERVED
from fakeperf.core.surface import Surface
from fakeperf.native.compiler import BuildError, supported
from fakeperf.native.dropins import redirection
from fakeperf.native.emulator import Emulator
from fakeperf.native.hub import hub
from fakeperf.native.link import Link
from fakeperf.native.python_door import FakeCDLL
from fakeperf.native.same_process import loader
from fakeperf.native.server import Server

_NO_DESCRIPTOR = "a client had no descriptor left to call fakeperf with"
_GIL_HELD = (
    "a native thread's call waited in vain for the GIL, which another thread held, as when an extension joins its "
    "service thread. Release the GIL there, or run `fakeperf run -- pytest` without the fixture"
)

_open_doors: "weakref.WeakSet[Doors]" = weakref.WeakSet()


def load_drop_ins(surfaces: list[Surface]) -> None:
    """Make the vendors' sonames lead to the active machine, where that is possible."""
    try:
        if supported():
            loader.load(surfaces)
    except BuildError as error:
        warnings.warn(f"only Machine.binding and Machine.cdll reach fakeperf: {error}", FakeperfWarning, stacklevel=1)


class Doors:
    def __init__(self, emulator: Emulator, on_link: Callable[[], None]) -> None:
        """`on_link` is told when `emulator.link` has changed."""
        for surface in emulator.surfaces.values():
            # So that what the system lacks is said at once.
            surface.variables()
        self._emulator = emulator
        self._on_link = on_link
        self._libraries: dict[str, FakeCDLL] = {}
        self._server: Server | None = None
        self._sonames = tuple(soname for surface in emulator.surfaces.values() for soname in surface.sonames)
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

    def activate(self, *, drop_ins: bool) -> None:
        if not supported():
            return
        if drop_ins:
            load_drop_ins(list(self._emulator.surfaces.values()))
            loader.refuse_real_libraries(self._sonames)
        socket = hub.activate(self._emulator)
        if drop_ins:
            loader.activate(self._emulator, socket)

    def refresh(self) -> None:
        """After the functions that children may find have changed."""
        if self._emulator in hub.active[-1:]:
            hub.refresh()

    def refuse_real_libraries(self) -> None:
        if self._emulator in loader.active:
            loader.refuse_real_libraries(self._sonames)
        if hub.watch and self._emulator in hub.active:
            hub.watch.refuse(self._sonames)

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        emulator = self._emulator
        variables = redirection(list(emulator.surfaces.values()), emulator.hidden_functions()).added_to(base)
        emulator.count_hidden_functions()
        return {**base, **variables, "FAKEPERF_SOCKET": str(self._socket())}

    def _socket(self) -> Path:
        """One that leads to this machine, whichever is active."""
        if self._emulator.link:
            return self._emulator.link.path
        with self._emulator.dispatcher.lock:
            emulator = self._emulator
            if self._server is None:
                self._server = Server(Path(tempfile.mkdtemp(prefix="fakeperf-")).absolute(), lambda _: emulator)
        return self._server.path

    def settle(self) -> None:
        """Catch up with the processes that have ended, and with the calls that never arrived."""
        emulator, lost = self._emulator, []
        for server in filter(None, (self._server, hub.server if emulator in hub.active[-1:] else None)):
            server.settle()
            lost += [_NO_DESCRIPTOR] * server.lost_a_call()
        if loader.host.starved and emulator in loader.active[-1:]:
            loader.host.starved = 0
            lost.append(_GIL_HELD)
        with emulator.dispatcher.lock:
            emulator.children.end_dead()
            emulator.answers.count()
            emulator.dispatcher.report(Violation.of(UNSERVED, cause, os.getpid()) for cause in lost)

    def close(self) -> None:
        """Processes that still run count as ended."""
        emulator = self._emulator
        self.settle()
        if emulator in loader.active:
            loader.deactivate(emulator)
        emulator.dispatcher.close()
        emulator.answers.forget()
        if emulator in hub.active:
            hub.deactivate(emulator)
        if self._server:
            self._server.close()
            shutil.rmtree(self._server.path.parent, ignore_errors=True)
            self._server = None
        with emulator.dispatcher.lock:
            emulator.children.end_all()
            emulator.answers.count()
        _open_doors.discard(self)

    def before_fork(self, lineage: int) -> None:
        emulator = self._emulator
        emulator.dispatcher.lock.acquire()
        if emulator.link:
            emulator.link.bequeath(lineage)
        else:
            emulator.children.bequeath(emulator.own_process, lineage)
            # With no descriptor to spare the fork gets no socket, and its calls fail.
            with suppress(OSError):
                self._socket()

    def after_fork(self, lineage: int | None) -> None:
        """`lineage` is the child's own, and None in the parent."""
        emulator = self._emulator
        emulator.dispatcher.lock.release()
        if lineage is None:
            return
        emulator.answers.disown()
        way_back = self._server or emulator.link
        if way_back:
            way_back.disown()
        self._server, emulator.link = None, Link(way_back.path if way_back else Path(os.devnull, "none"), lineage)
        self._on_link()

    def take_over(self, *, drop_ins: bool) -> None:
        """In a fork: let its copy of the machine serve it, apart from the parent's."""
        emulator = self._emulator
        emulator.link, emulator.own_process.pid = None, os.getpid()
        emulator.children.forget()
        emulator.own_process.become_child()
        # They write to the parent's files.
        emulator.dispatcher.listeners.clear()
        self._on_link()
        self.activate(drop_ins=drop_ins)


_forking: list[tuple[list[Doors], int]] = []


def _before_fork() -> None:
    doors, lineage = sorted(_open_doors, key=id), secrets.randbits(63) + 2
    _forking.append((doors, lineage))
    loader.host.heir = lineage
    for each in doors:
        each.before_fork(lineage)


def _in_parent() -> None:
    loader.host.heir = 0
    for doors in _forking.pop()[0]:
        doors.after_fork(None)


def _in_child() -> None:
    doors, lineage = _forking.pop()
    loader.active.clear()
    hub.become_child()
    for each in doors:
        each.after_fork(lineage)


if supported():
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
