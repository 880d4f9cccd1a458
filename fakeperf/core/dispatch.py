"""Every call from every door passes through here: locking, faults, pointer errors and tracing happen once."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol

from fakeperf.abi.memory import BadPointer, Memory, NotText, TooLarge
from fakeperf.core import interrupts, rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.gate import Gate, Scripted
from fakeperf.core.log import Callee, Entry, Log, record_of
from fakeperf.core.process import Process
from fakeperf.core.records import Caller, CallRecord, Violation
from fakeperf.core.rules import Misuse
from fakeperf.core.surface import Surface

Listener = Callable[[Call, CallRecord], None]
"""Told of each finished call."""
Entrance = Callable[[Sequence[Any], dict[int, bytes], Caller], int]
"""Serves one call, given its arguments, the memory that came along with it, and its caller."""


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

    def entrance(self, process: Process, surface: Surface, name: str, memory: Memory) -> Entrance:
        """All that stays the same between a client's calls to one function is looked up once, here."""
        with self.lock:
            serve = surface.handlers[name]
        lock, scripted, listeners, make_state = self.lock, self.scripted, self.listeners, surface.make_state
        callee = Callee(surface, name, memory.model)

        # One flat function, because it runs for every call and each further frame shows in the benchmark.
        def enter(arguments: Sequence[Any], prefetched: dict[int, bytes], caller: Caller) -> int:
            with lock:
                if self.closed:
                    return surface.failure(name, surface.fallbacks.unavailable)
                call, memory.prefetched = Call(), prefetched
                call.gate, call.process, call.surface = self, process, surface
                call.function, call.memory, call.caller = name, memory, caller
                call.detail, call.violations = "", ()
                call.number = self.last_call = number = self.last_call + 1
                touched: list[tuple[int, bytes]] = []
                memory.touched = touched
                try:
                    if scripted.faults.statuses or scripted.faults.presets:
                        self._inject_faults(call)
                    state = process.states.get(make_state) or process.state(make_state)
                    result = serve(state, call, arguments) or 0
                    if listeners:
                        memory.confirm_writes()
                except BaseException as error:
                    result = surface.failure(name, self._status_after(call, error))

                if result and surface.on_failure and name in surface.status_functions:
                    surface.on_failure(process, memory.thread, result)
                entry = (number, callee, result, process.pid, caller, call.detail, arguments, prefetched, touched)
                self.log.counts[name] += 1
                self.log.ring.append(entry)
                if call.violations or listeners or self.waiting:
                    self._announce(call, entry)
                memory.last_call = call
                return result

        return enter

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
            call.violations = ()
            status = call.surface.failure(call.function, _refuse_argument(call, error))
            if status and call.surface.on_failure:
                call.surface.on_failure(call.process, call.thread, status)
            self.log.correct_result(call.number, status)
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
