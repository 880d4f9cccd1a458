"""All that a door needs to serve calls."""

import os
from collections.abc import Iterable

from fakeperf.abi.layout import NATIVE
from fakeperf.core.dispatch import Dispatcher
from fakeperf.core.process import Process
from fakeperf.core.records import Caller, Violation
from fakeperf.core.rules import WRONG_VERSION
from fakeperf.core.surface import Surface
from fakeperf.model.computer import Computer
from fakeperf.native.protocol import Router

# The status of a function whose whole library the machine lacks: "unknown error" to CUPTI, and no API's success.
_NO_LIBRARY = 999


class Emulator:
    def __init__(self, computer: Computer, surfaces: Iterable[Surface]) -> None:
        self.computer = computer
        self.surfaces = {surface.name: surface for surface in surfaces}
        self.dispatcher = Dispatcher(computer)
        self.own_process = Process(computer, os.getpid(), NATIVE)
        self.own_router = Router(self.surfaces, NATIVE)

    def refuse_version(self, process: Process, wire_name: bytes, caller: Caller) -> int:
        """Answer a call to a drop-in that was built for other settings than this machine's."""
        surface_name, _, function = wire_name.decode(errors="replace").partition(" ")
        surface = self.surfaces.get(surface_name)
        lack = f"is not declared so in version {surface.abi.version}" if surface else "is in no library"
        message = f"{function} {lack} of this machine"
        self.dispatcher.report(
            [Violation(WRONG_VERSION.id, WRONG_VERSION.severity, function, message, process.pid, caller)]
        )
        return surface.fallbacks.unavailable if surface else _NO_LIBRARY

    def hidden_functions(self) -> frozenset[str]:
        """The functions that a missing-symbol fault takes out of the exports."""
        if not self.computer.faults.presets:
            return frozenset()
        surfaces = self.surfaces.values()
        return frozenset(name for s in surfaces for name in s.functions if not self.dispatcher.offers(s, name))
