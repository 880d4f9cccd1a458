"""One call in progress: all that a handler may do besides changing its library's state."""

from collections.abc import Callable
from typing import TypeVar

from fakeperf.abi.layout import Layout
from fakeperf.abi.memory import Memory
from fakeperf.core.faults import PresetFault
from fakeperf.core.gate import Gate
from fakeperf.core.handles import Entry
from fakeperf.core.presets import Preset
from fakeperf.core.process import Abandonable, Hold, Process
from fakeperf.core.records import Caller, Origin, Violation
from fakeperf.core.rules import WARNING, Rule
from fakeperf.core.surface import Surface

Target = TypeVar("Target")


class Answer(Exception):
    """Ends a call with a status, from any depth of a handler. By itself it is an ordinary "no", not a violation."""

    def __init__(self, status: int) -> None:
        self.status = status


class Call:
    """Dispatch fills it in, which spares every call the frame of an `__init__`."""

    __slots__ = (
        "caller", "detail", "function", "gate", "memory", "number", "process", "surface", "violations",
    )  # fmt: skip

    gate: Gate
    process: Process
    surface: Surface
    function: str
    memory: Memory
    caller: Caller
    number: int
    detail: str
    """Shown beside the call in traces, such as the name of a range."""
    violations: tuple[Violation, ...]

    @property
    def origin(self) -> Origin:
        # As Origin(...), without the cost of its Python-level __new__.
        return tuple.__new__(Origin, (self.number, self.function, self.caller))

    @property
    def thread(self) -> int:
        """Tells the client's threads apart."""
        return self.memory.thread

    def layout(self, struct: str) -> Layout:
        """One of this library's structs, as the client lays it out."""
        return self.surface.abi.layout(struct, self.memory.model)

    def flag(self, rule: Rule, message: str, *, guess: str = "", state: str = "", legal: tuple[str, ...] = ()) -> None:
        """Record a violation and carry on. `message` continues a sentence that the function's name begins.

        A finding that rests on a guess of ours is only a warning: `guess` names it, and says how to remove it.
        """
        if not self.process.excused(rule):
            text, severity = f"{self.function} {message}", rule.severity
            if guess:
                text, severity = f"{text}. This rests on a guess: {guess}", WARNING
            pid = self.process.pid
            self.violations += (Violation(rule.id, severity, self.function, text, pid, self.caller, state, legal),)

    def refuse(self, rule: Rule, status: int, message: str) -> Answer:
        """Record a violation. Raise the result to answer with `status`."""
        self.flag(rule, message)
        return Answer(status)

    def new_handle(self, target: object, *, must_destroy: bool = True) -> int:
        """A handle for `target`. Messages call it by the name of its class."""
        return self.process.handles.add(Entry(target, type(target).__name__, self.origin, must_destroy))

    def find(self, handle: int, kind: type[Target]) -> Target | None:
        """What `handle` stands for, if it is a live `kind`."""
        entry = self.process.handles.live.get(handle)
        return entry.target if entry and isinstance(entry.target, kind) else None

    def resolve(self, handle: int, kind: type[Target], status: int) -> Target:
        """Like `find`, but a bad handle is a violation that says what is wrong, and ends the call with `status`."""
        target = self.find(handle, kind)
        if target is None:
            rule, message = self.process.handles.diagnose(handle, kind.__name__)
            raise self.refuse(rule, status, message)
        return target

    def destroy_handle(self, handle: int) -> None:
        self.process.handles.remove(handle, self.origin)

    def begin_session(self, session: Abandonable, rule: Rule, what: str, ending: str = "ended") -> None:
        """Unless `end_session` follows, the end of the test or process breaks `rule` and abandons the session."""
        self.process.sessions[session] = Hold(rule, what, self.origin, ending)

    def end_session(self, session: Abandonable) -> None:
        self.process.sessions.pop(session, None)

    def preset(self, preset: Preset, device: int | None = None) -> PresetFault | None:
        """The fault of this kind that strikes this call, on the GPU with index `device`."""
        fault = self.gate.scripted.faults.active(preset, device)
        if fault:
            self.process.faulted.add(self.function)
        return fault

    def entry_point(self, function: str) -> int:
        """A C pointer to a function of this library, or 0 if it has none of that name."""
        return self.memory.entry_point(function) if self.gate.offers(self.surface, function) else 0

    def call_back(self, address: int, *arguments: int | bytes, result_bits: int = 32) -> int:
        """Call the client, which may call in again: the library's state can have changed on return."""
        touched = self.memory.touched
        self.gate.lock.release()
        try:
            return self.memory.call(address, *arguments) % (1 << result_bits)
        finally:
            self.gate.lock.acquire()
            self.memory.prefetched, self.memory.touched = {}, touched

    def wait(self, ready: Callable[[], bool], seconds: float) -> bool:
        """Let other threads call until one of them makes `ready()` true, the time is up or the client is gone."""
        touched = self.memory.touched
        try:
            self.gate.wait(lambda: ready() or self.memory.gone, seconds)
        finally:
            self.memory.prefetched, self.memory.touched = {}, touched
        return ready()
