"""Every call from every door passes through here: locking, faults, pointer errors and tracing happen once."""

import threading
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from fakeperf.abi.memory import BadPointer, Memory, NotText, TooLarge
from fakeperf.core import rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.faults import Faults
from fakeperf.core.log import Log
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.records import Caller, CallRecord, Violation
from fakeperf.core.rules import Misuse
from fakeperf.core.surface import Surface

Listener = Callable[[Call, Sequence[Any], CallRecord], None]
"""Told of each finished call, with its C arguments, while the client's memory is still within reach."""


class Dispatcher:
    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.log = Log()
        self.listeners: list[Listener] = []
        self.last_call = 0
        self.closed = False
        # Reentrant, since the garbage collector can run a binding's __del__ in the middle of a handler.
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self.waiting = 0

    def call(
        self,
        process: Process,
        surface: Surface,
        function: str,
        arguments: Sequence[Any],
        memory: Memory,
        caller: Caller,
    ) -> int:
        with self.lock:
            if self.closed:
                return surface.failure(function, surface.fallbacks.unavailable)
            self.last_call += 1
            call = Call(self, process, surface, function, memory, caller, self.last_call)
            try:
                result = self._run(call, arguments)
            except Answer as answer:
                result = surface.failure(function, answer.status)
            except (BadPointer, TooLarge, NotText, Misuse) as error:
                result = surface.failure(function, _refuse_argument(call, error))
            except BaseException as error:
                # Nothing can be raised through C, so it is kept for the end of the test.
                self.log.crash = self.log.crash or error
                result = surface.failure(function, surface.fallbacks.internal)
            self._record(call, arguments, result)
            if self.waiting:
                self.changed.notify_all()
            return result

    def _run(self, call: Call, arguments: Sequence[Any]) -> int:
        surface, function, process = call.surface, call.function, call.process
        if self.faults.presets and not self.offers(surface, function):
            return surface.failure(function, surface.fallbacks.unavailable)
        if self.faults.statuses and (injected := self.faults.status_for(function)) is not None:
            process.faulted.add(function)
            return surface.failure(function, injected)
        library = process.libraries.get(surface.library) or process.library(surface.library)
        return surface.functions[function].handler(library, call, *arguments) or 0

    def _record(self, call: Call, arguments: Sequence[Any], result: int) -> None:
        surface, function, log = call.surface, call.function, self.log
        if function in surface.status_functions:
            status = surface.status_names.get(result) or str(result)
        else:
            status = hex(result)
        record = (call.number, function, status, call.process.pid, call.caller, call.detail)
        log.counts[function] += 1
        log.ring.append(record)
        for violation in call.violations:
            log.add(violation)
        for listener in self.listeners:
            try:
                listener(call, arguments, CallRecord._make(record))
            except Exception as error:
                log.crash = log.crash or error

    def refuse_late(
        self, process: Process, surface: Surface, function: str, memory: Memory, caller: Caller, error: BadPointer
    ) -> int:
        """Refuse a call after its handler ran, because a write that the door had put off has failed."""
        with self.lock:
            call = Call(self, process, surface, function, memory, caller, self.last_call)
            status = _refuse_argument(call, error)
            self.report(call.violations)
            return surface.failure(function, status)

    def offers(self, surface: Surface, function: str) -> bool:
        """Whether a client that looks for `function` finds it."""
        if function not in surface.functions:
            return False
        hiding = [
            fault
            for fault in self.faults.declared(Preset.MISSING_SYMBOL)
            if fnmatchcase(function, fault.options["function"])
        ]
        for fault in hiding:
            fault.trigger.strikes += 1
        return not hiding

    def report(self, violations: Iterable[Violation]) -> None:
        """Record violations that belong to no call in progress."""
        with self.lock:
            for violation in violations:
                self.log.add(violation)

    def end_process(self, process: Process) -> None:
        with self.lock:
            self.end_sessions(process)
            self.report(process.leaks())
            process.handles.disown()

    def end_sessions(self, process: Process, after_call: int = 0) -> None:
        with self.lock:
            self.report(process.open_sessions(after_call))
            process.abandon_sessions(after_call)
            self.changed.notify_all()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.changed.notify_all()


def _refuse_argument(call: Call, error: BadPointer | TooLarge | NotText | Misuse) -> int:
    """Record the violation behind a bad argument, and give the status for it."""
    fallbacks = call.surface.fallbacks
    if isinstance(error, Misuse):
        call.flag(error.rule, f"was given {error}")
    elif isinstance(error, TooLarge):
        call.flag(rules.TOO_LARGE, f"was refused: {error}")
    elif isinstance(error, NotText):
        call.flag(rules.NOT_UTF8, f"was given the name {error}")
    elif error.address:
        call.flag(rules.BAD_POINTER, f"was given a pointer that made it {error}")
    else:
        call.flag(rules.NULL_POINTER, f"was given a null pointer to {error.access} through")
        return fallbacks.null_pointer
    return fallbacks.bad_argument
