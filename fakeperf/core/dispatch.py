"""Every call from every door passes through here: locking, faults, pointer errors and tracing happen once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from fakeperf.abi.memory import BadPointer, Memory, NotText, TooLarge
from fakeperf.core import interrupts, rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.gate import Gate, Scripted
from fakeperf.core.log import Entry, Log, record_of
from fakeperf.core.process import Process
from fakeperf.core.records import Caller, CallRecord, Violation
from fakeperf.core.rules import Misuse
from fakeperf.core.surface import Function, Surface

Listener = Callable[[Call, CallRecord], None]
"""Told of each finished call."""


class Witness(Protocol):
    """Told, under the lock, of what a listener misses because it can happen between calls."""

    def reported(self, violation: Violation) -> None: ...

    def sessions_ended(self, process: Process) -> None: ...

    def submitted(self, process: Process, queue: int, buffers: Sequence[int]) -> None: ...


class Dispatcher(Gate):
    def __init__(self, scripted: Scripted) -> None:
        super().__init__(scripted)
        self.log = Log()
        self.listeners: list[Listener] = []
        self.witnesses: list[Witness] = []
        self.last_call = 0

    def call(
        self,
        process: Process,
        surface: Surface,
        function: Function,
        arguments: Sequence[Any],
        memory: Memory,
        prefetched: dict[int, bytes],
        caller: Caller,
    ) -> int:
        # One flat function, because it runs for every call and each further frame shows in the benchmark.
        name = function.name
        with self.lock:
            if self.closed:
                return surface.failure(name, surface.fallbacks.unavailable)
            self.last_call = number = self.last_call + 1
            memory.prefetched = prefetched
            touched: list[tuple[int, bytes]] = []
            memory.touched = touched
            call = Call(self, process, surface, name, memory, caller, number)
            try:
                faults = self.scripted.faults
                if faults.statuses or faults.presets:
                    self._inject_faults(call)
                states, make = process.states, surface.make_state
                state = states[make] if make in states else process.state(make)
                result = surface.handlers[name](state, call, *arguments) or 0
                if self.listeners:
                    memory.confirm_writes()
            except BaseException as error:
                result = surface.failure(name, self._status_after(call, error))

            if result and surface.on_failure and name in surface.status_functions:
                surface.on_failure(process, memory.thread, result)
            status = surface.status_names.get(result) if name in surface.status_functions else hex(result)
            raw = (surface.abi, memory.model, arguments, prefetched, touched)
            entry = (number, name, status or str(result), process.pid, caller, call.detail, raw)
            memory.call_number, log = number, self.log
            log.counts[name] += 1
            log.ring.append(entry)
            if call.violations or self.listeners or self.waiting:
                self._announce(call, entry)
            return result

    def _inject_faults(self, call: Call) -> None:
        if not self.offers(call.surface, call.function):
            raise Answer(call.surface.fallbacks.unavailable)
        if (injected := self.scripted.faults.status_for(call.surface.name, call.function)) is not None:
            call.process.faulted.add(call.function)
            raise Answer(injected)

    def _status_after(self, call: Call, error: BaseException) -> int:
        if isinstance(error, Answer):
            return error.status
        if isinstance(error, BadPointer | TooLarge | NotText | Misuse):
            return _refuse_argument(call, error)
        if interrupts.is_interrupt(error):
            interrupts.postpone(error)
            call.process.faulted.add(call.function)
        else:
            # Nothing can be raised through C, so it is kept for the end of the test.
            self.log.crash = self.log.crash or error
        return call.surface.fallbacks.internal

    def _announce(self, call: Call, entry: Entry) -> None:
        self.report(call.violations)
        for listener in self.listeners:
            try:
                listener(call, record_of(entry))
            except Exception as error:
                self._status_after(call, error)
        if self.waiting:
            self.changed.notify_all()

    def refuse_late(self, call: Call, error: BadPointer) -> int:
        """Refuse a call after its handler ran, because a write that the door had put off has failed."""
        with self.lock:
            status = call.surface.failure(call.function, _refuse_argument(call, error))
            if status and call.surface.on_failure:
                call.surface.on_failure(call.process, call.thread, status)
            self.log.correct_status(call.number, call.surface.status_names.get(status, str(status)))
            self.report(call.violations)
            return status

    def report(self, violations: Iterable[Violation]) -> None:
        """Record violations that belong to no call in progress."""
        with self.lock:
            for violation in violations:
                self.log.add(violation)
                for witness in self.witnesses:
                    witness.reported(violation)

    def end_process(self, process: Process) -> None:
        with self.lock:
            self.end_sessions(process)
            self.report(process.leaks())
            process.handles.disown()

    def end_sessions(self, process: Process, after_call: int = 0) -> None:
        with self.lock:
            self.report(process.open_sessions(after_call))
            process.abandon_sessions(after_call)
            for witness in self.witnesses:
                witness.sessions_ended(process)
            self.changed.notify_all()


def _refuse_argument(call: Call, error: BadPointer | TooLarge | NotText | Misuse) -> int:
    """Record the violation behind a bad argument, and give the status for it."""
    fallbacks = call.surface.fallbacks
    if isinstance(error, Misuse):
        call.flag(error.rule, f"was given {error}")
        if error.rule is rules.PIN_CONFLICT:
            # Like a fault, it is the test's doing, so the client is excused for what follows.
            call.process.faulted.add(call.function)
    elif isinstance(error, TooLarge):
        call.flag(rules.TOO_LARGE, f"was refused: {error}")
    elif isinstance(error, NotText):
        call.flag(rules.NOT_UTF8, f"was given the name {error}")
    elif error.address:
        call.flag(rules.BAD_POINTER, f"was given a pointer that made it {error}")
    else:
        call.flag(fallbacks.null_rule, f"was given a null pointer to {error.access} through")
        return fallbacks.null_pointer
    return fallbacks.bad_argument
