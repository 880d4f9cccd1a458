"""All that a door needs to serve calls."""

import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import filter as matching
from functools import partial
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.memory import Memory
from fakeperf.core.dispatch import Dispatcher, Entrance, Listener
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.records import Caller, Violation
from fakeperf.core.rules import WRONG_VERSION
from fakeperf.core.surface import Surface
from fakeperf.model.computer import Computer
from fakeperf.native.answers import Answers, Share
from fakeperf.native.children import Children
from fakeperf.native.linux.link import Link
from fakeperf.native.loader import DropIns
from fakeperf.native.platforms import Platform, served
from fakeperf.native.protocol import argument_codec, function_with_id

# The status of a function whose whole library the machine lacks: "unknown error" to CUPTI, and no API's success.
_NO_LIBRARY = 999

Route = tuple[Callable[[bytes, int], Sequence[Any]], Entrance, Memory]
"""For one function: what unpacks its arguments at an offset of a message, what serves them, and its memory."""


class Emulator:
    def __init__(self, computer: Computer, surfaces: Iterable[Surface]) -> None:
        self.computer = computer
        self.surfaces = {surface.name: surface for surface in surfaces}
        self.platforms = served(windows=computer.settings.windows)
        self.dispatcher = Dispatcher(computer)
        self.own_process = Process(computer, os.getpid(), NATIVE)
        self.own_routes: dict[Hashable, Route] = {}
        """Those of this process, under whatever tells a door's functions apart."""
        self.answers = Answers(self.dispatcher)
        self.children = Children(self.dispatcher, self.own_process, self.answers)
        computer.end_dead_processes = partial(self.children.end_dead, holding_sessions=True)
        self.link: Link | None = None
        """In a fork, where this is only a copy: the way to the real one."""
        self.steer: Callable[[Process, str, list[Any], dict[str, Any]], object] = lambda *_: None
        """Does what a fork asks of its copy of the machine."""

    def route(
        self, process: Process, id_: int, memory_for: Callable[[Surface], Memory], share: Share | None = None
    ) -> Route | None:
        """None if this machine has no such function. `share` is given where a drop-in can repeat answers."""
        if not (found := function_with_id(self.surfaces.values(), id_, process.model)):
            return None
        surface, function = found
        memory = memory_for(surface)
        enter = self.dispatcher.entrance(process, surface, function.name, memory)
        if function.constant and share:
            enter = self.answers.remembering(enter, memory, id_, share)
        return argument_codec(surface, function.name, process.model).unpack_from, enter, memory

    def listen(self, listener: Listener) -> None:
        with self.dispatcher.lock:
            self.dispatcher.listeners.append(listener)
            self.answers.forget()

    def refuse_version(self, process: Process, wire_name: bytes, caller: Caller) -> int:
        """Answer a call to a drop-in that was built for other settings than this machine's."""
        surface_name, _, function = wire_name.decode(errors="replace").partition(" ")
        surface = self.surfaces.get(surface_name)
        lack = f"is not declared so in version {surface.abi.version}" if surface else "is in no library"
        message = f"{function} {lack} of this machine"
        self.dispatcher.report([Violation.of(WRONG_VERSION, message, process.pid, function, caller)])
        return surface.fallbacks.unavailable if surface else _NO_LIBRARY

    def hidden_functions(self) -> frozenset[str]:
        """The functions that a missing-symbol fault takes out of the exports."""
        globs = [fault.options["function"] for fault in self.computer.faults.declared(Preset.MISSING_SYMBOL)]
        return frozenset(name for glob in globs for s in self.surfaces.values() for name in matching(s.functions, glob))

    def drop_ins(self, platform: Platform) -> DropIns:
        """Raises BuildError."""
        return platform.loader.drop_ins(list(self.surfaces.values()), self.hidden_functions())

    def count_hidden_functions(self) -> None:
        """A child looks symbols up unseen, so such a fault counts as applied once there is one."""
        for fault in self.computer.faults.declared(Preset.MISSING_SYMBOL):
            fault.trigger.strikes += 1
