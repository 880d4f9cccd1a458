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
        prefetched: dict[int, bytes],
        caller: Caller,
    ) -> int:
        # One flat function, because it runs for every call and each further frame shows in the benchmark.
        with self.lock:
            if self.closed:
                return surface.failure(function, surface.fallbacks.unavailable)
            self.last_call = number = self.last_call + 1
            memory.prefetched = prefetched
            call = Call(self, process, surface, function, memory, caller, number)
            try:
                if self.faults.statuses or self.faults.presets:
                    self._inject_faults(call)
                libraries, make = process.libraries, surface.library
                library = libraries[make] if make in libraries else process.library(make)
                result = surface.functions[function].handler(library, call, *arguments) or 0
            except BaseException as error:
                result = surface.failure(function, self._status_after(call, error))

            status = surface.status_names.get(result) if function in surface.status_functions else hex(result)
            record = (number, function, status or str(result), process.pid, caller, call.detail)
            log = self.log
            log.counts[function] += 1
            log.ring.append(record)
            if call.violations or self.listeners or self.waiting:
                self._announce(call, arguments, CallRecord._make(record))
            return result

    def _inject_faults(self, call: Call) -> None:
        if not self.offers(call.surface, call.function):
            raise Answer(call.surface.fallbacks.unavailable)
        if (injected := self.faults.status_for(call.surface.name, call.function)) is not None:
            call.process.faulted.add(call.function)
            raise Answer(injected)

    def _status_after(self, call: Call, error: BaseException) -> int:
        if isinstance(error, Answer):
            return error.status
        if isinstance(error, BadPointer | TooLarge | NotText | Misuse):
            return _refuse_argument(call, error)
        # Nothing can be raised through C, so it is kept for the end of the test.
        self.log.crash = self.log.crash or error
        return call.surface.fallbacks.internal

    def _announce(self, call: Call, arguments: Sequence[Any], record: CallRecord) -> None:
        self.report(call.violations)
        for listener in self.listeners:
            try:
                listener(call, arguments, record)
            except Exception as error:
                self.log.crash = self.log.crash or error
        if self.waiting:
            self.changed.notify_all()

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
