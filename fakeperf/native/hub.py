"""Leads every process that this one starts to whichever machine is active, also one that outlives a test."""

import multiprocessing
import os
from collections.abc import Mapping

from fakeperf.native.cache import BuildError
from fakeperf.native.emulator import Emulator
from fakeperf.native.joining import Invitation
from fakeperf.native.linux.loader import ChildWatch
from fakeperf.native.platforms import HOST, LINUX, Platform
from fakeperf.native.same_process import attachment
from fakeperf.native.server import Server
from fakeperf.native.transport import Identity


class _Environment:
    """Variables that are set for a while. What others change meanwhile stays, less our part of it."""

    def __init__(self) -> None:
        self._changes: dict[str, tuple[str | None, str]] = {}

    def set(self, variables: Mapping[str, str]) -> None:
        self._changes = {name: (os.environ.get(name), value) for name, value in variables.items()}
        os.environ.update(variables)

    def restore(self) -> None:
        for name, (before, ours) in self._changes.items():
            now = os.environ.get(name)
            if now is not None and now != ours:
                separator = ";" if name == "WINEPATH" else os.pathsep
                added = set(ours.split(separator)) - set((before or "").split(separator))
                os.environ[name] = separator.join(entry for entry in now.split(separator) if entry not in added)
            elif now is not None and before is not None:
                os.environ[name] = before
            elif now is not None:
                del os.environ[name]
        self._changes = {}


class Hub:
    def __init__(self) -> None:
        self.active: list[Emulator] = []
        self.servers: dict[Platform, Server] = {}
        self.watch: ChildWatch | None = None
        self.lingers = False
        """Whether to keep listening between machines, as is worth it where each test has one."""
        self._environment = _Environment()

    def activate(self, emulator: Emulator) -> bytes:
        """Gives the address for this process's own threads. Raises BuildError if Wine's clients can have no DLLs."""
        for platform in emulator.platforms:
            if platform is not HOST:
                emulator.drop_ins(platform)
        if not all(server.listener.is_reachable() for server in self.servers.values()):
            self.stop_listening()
        for platform in emulator.platforms:
            if platform not in self.servers:
                self.servers[platform] = Server(platform.listen(True), self._target, _beat)
        for outer in self.active:
            outer.answers.forget()
        self.active.append(emulator)
        _beat()  # A server that lingers may have had no turn since a call was given up.
        self.refresh()
        return self.servers[HOST].listener.address

    def deactivate(self, emulator: Emulator) -> None:
        self.active.remove(emulator)
        self.refresh()
        if self.active:
            return
        for server in self.servers.values():
            server.hang_up()
        if not self.lingers:
            self.stop_listening()
        if self.watch:
            self.watch.close()
            self.watch = None

    def stop_listening(self) -> None:
        """Unless a machine is active."""
        for platform, server in list(self.servers.items()):
            if not (self.active or server.listener.outlasts_machines):
                self.servers.pop(platform).close()

    def refresh(self) -> None:
        """Make the environment that of the active machine, as it is now."""
        self._environment.restore()
        # multiprocessing has no public way to pass something to every child.
        inherited = multiprocessing.current_process()._config  # type: ignore[attr-defined]
        inherited.pop("fakeperf", None)
        if not self.active:
            return
        emulator, variables, libraries = self.active[-1], dict[str, str](), list[str]()
        for platform in emulator.platforms:
            try:
                drop_ins = emulator.drop_ins(platform)
            except BuildError as error:
                if platform is LINUX:
                    self.watch = self.watch or ChildWatch(error)
                    variables |= self.watch.variables
                continue
            variables |= platform.loader.variables(drop_ins, os.environ) | self.servers[platform].listener.variables
            libraries += drop_ins.libraries
        self._environment.set(variables)
        inherited["fakeperf"] = Invitation(variables, libraries)

    def become_child(self) -> None:
        """The environment stays, so that this fork's own children reach the parent's machines."""
        for server in self.servers.values():
            server.disown()
        self.active, self.servers, self.watch, self._environment = [], {}, None, _Environment()

    def _target(self, client: Identity) -> list[Emulator]:
        return attachment.active if client.is_own else self.active


def _beat() -> None:
    attachment.host.heartbeat += 1


hub = Hub()
