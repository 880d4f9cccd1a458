"""The ways into one machine, opened when first needed."""

import os
import secrets
import warnings
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from fakeperf.abi.layout import NATIVE
from fakeperf.core.errors import FakeperfWarning, SettingError, unknown
from fakeperf.core.records import Violation
from fakeperf.core.rules import UNSERVED
from fakeperf.core.surface import Surface
from fakeperf.native.cache import BuildError
from fakeperf.native.emulator import Emulator
from fakeperf.native.hub import hub
from fakeperf.native.linux.link import Link
from fakeperf.native.platforms import HOST, LINUX, WINDOWS, Platform, is_supported
from fakeperf.native.python_door import FakeCDLL
from fakeperf.native.same_process import attachment
from fakeperf.native.server import Server

_NO_DESCRIPTOR = "a client had no descriptor left to call fakeperf with"
_GIL_HELD = (
    "a native thread's call waited in vain for the GIL, which another thread held, as when an extension joins its "
    "service thread. Release the GIL there, or run `fakeperf run -- pytest` without the fixture"
)

_open_doors: "weakref.WeakSet[Doors]" = weakref.WeakSet()


def load_drop_ins(surfaces: list[Surface]) -> None:
    """Make the vendors' library names lead to the active machine, where that is possible."""
    try:
        if is_supported():
            attachment.load(surfaces)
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
        self._servers: dict[Platform, Server] = {}
        """They lead to this machine, whichever is active."""
        self._names = tuple(name for surface in emulator.surfaces.values() for name in surface.file_names(NATIVE))
        self._way_back: dict[str, str] = {}
        """In a fork, the variables of the real machine's servers."""
        _open_doors.add(self)

    def surface(self, name: str) -> Surface:
        """The library with this name on either platform, or with a path that ends in it."""
        surfaces = self._emulator.surfaces.values()
        if found := next((surface for surface in surfaces if surface.is_named(PureWindowsPath(name).name)), None):
            return found
        raise unknown("library", name, (known for surface in surfaces for known in surface.names))

    def cdll(self, name: str) -> FakeCDLL:
        if name not in self._libraries:
            self._libraries[name] = FakeCDLL(name, self._emulator, self.surface(name))
        return self._libraries[name]

    def activate(self, *, drop_ins: bool) -> None:
        if not is_supported():
            return
        for surface in self._emulator.surfaces.values():
            surface.load()  # An import within a call could meet a signal, a fork or the loader's lock.
        if drop_ins:
            load_drop_ins(list(self._emulator.surfaces.values()))
            attachment.refuse_real_libraries(self._names)
        address = hub.activate(self._emulator)
        if drop_ins:
            attachment.activate(self._emulator, address)

    def refresh(self) -> None:
        """After the functions that children may find have changed."""
        if self._emulator in hub.active[-1:]:
            hub.refresh()

    def refuse_real_libraries(self) -> None:
        if self._emulator in attachment.active:
            attachment.refuse_real_libraries(self._names)
        if hub.watch and self._emulator in hub.active:
            hub.watch.refuse(self._names)

    def environment(self, base: Mapping[str, str]) -> dict[str, str]:
        emulator = self._emulator
        if HOST is WINDOWS and not all(surface.dll_names for surface in emulator.surfaces.values()):
            raise SettingError("there are no DLLs for `cuda` or `cupti`; on Windows only Machine.cdll has them")
        # Windows ignores the case of names, and would get two of `Path` and `PATH`.
        environment = {name.upper(): value for name, value in base.items()} if HOST is WINDOWS else dict(base)
        for platform in emulator.platforms:
            environment |= platform.loader.variables(emulator.drop_ins(platform), environment)
            if not emulator.link:
                environment |= self._server(platform).listener.variables
        emulator.count_hidden_functions()
        return environment | self._way_back if emulator.link else environment

    def _server(self, platform: Platform) -> Server:
        emulator = self._emulator
        with emulator.dispatcher.lock:
            if platform not in self._servers:
                self._servers[platform] = Server(platform.listen(False), lambda _: [emulator])
            return self._servers[platform]

    def settle(self) -> None:
        """Catch up with the processes that have ended, and with the calls that never arrived."""
        emulator, lost = self._emulator, []
        if self not in _open_doors:
            return
        emulator.children.await_hang_ups()
        for server in [*self._servers.values(), *(hub.servers.values() if emulator in hub.active[-1:] else ())]:
            server.settle()
            lost += [_NO_DESCRIPTOR] * server.listener.lost_a_call()
        if attachment.host.starved and emulator in attachment.active[-1:]:
            attachment.host.starved = 0
            lost.append(_GIL_HELD)
        with emulator.dispatcher.lock:
            emulator.children.end_dead()
            emulator.answers.count()
            emulator.dispatcher.report(Violation.of(UNSERVED, cause, os.getpid()) for cause in lost)

    def close(self) -> None:
        """Processes that still run count as ended."""
        emulator = self._emulator
        self.settle()
        if emulator in attachment.active:
            attachment.deactivate(emulator)
        emulator.dispatcher.close()
        emulator.answers.forget()
        if emulator in hub.active:
            hub.deactivate(emulator)
        while self._servers:
            self._servers.popitem()[1].close()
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
                for platform in emulator.platforms:
                    self._server(platform)

    def after_fork(self, lineage: int | None) -> None:
        """`lineage` is the child's own, and None in the parent."""
        emulator = self._emulator
        emulator.dispatcher.lock.release()
        if lineage is None:
            return
        emulator.answers.disown()
        if emulator.link:
            emulator.link.disown()
        else:
            self._way_back = {"FAKEPERF_SOCKET": f"{os.devnull}/none"}
        while self._servers:
            _, server = self._servers.popitem()
            server.disown()
            self._way_back |= server.listener.variables
        emulator.link = Link(Path(self._way_back["FAKEPERF_SOCKET"]), lineage)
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
    hub.stop_listening()  # Python warns of a fork among threads, and this one may have nothing to do with fakeperf.
    doors, lineage = sorted(_open_doors, key=id), secrets.randbits(63) + 2
    _forking.append((doors, lineage))
    attachment.host.heir = lineage
    for each in doors:
        each.before_fork(lineage)


def _in_parent() -> None:
    attachment.host.heir = 0
    for doors in _forking.pop()[0]:
        doors.after_fork(None)


def _in_child() -> None:
    doors, lineage = _forking.pop()
    attachment.active.clear()
    hub.become_child()
    for each in doors:
        each.after_fork(lineage)


if HOST is LINUX and is_supported():
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
