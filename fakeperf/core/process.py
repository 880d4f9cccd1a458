"""One client process: the state of its libraries and driver, its handles and its open sessions."""

import copy
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Protocol, TypeVar

from fakeperf.abi.layout import DataModel
from fakeperf.core.handles import Handles
from fakeperf.core.records import Origin, Violation
from fakeperf.core.rules import HANDLE_LEAKED, Rule

State = TypeVar("State")


class Abandonable(Protocol):
    """Something that a client must end, and that a fork does not inherit. Hashed by identity."""

    def abandon(self) -> None:
        """End it without the client's help, and release what it holds."""


class Hold(NamedTuple):
    rule: Rule
    what: str
    origin: Origin
    ending: str


class Process:
    def __init__(self, computer: Any, pid: int, model: DataModel) -> None:
        self.computer = computer
        self.pid = pid
        self.model = model
        self.handles = Handles(model)
        self.states: dict[Callable[[Process], Any], Any] = {}
        self.sessions: dict[Abandonable, Hold] = {}
        self.faulted: set[str] = set()
        """The functions that an injected fault has failed."""

    def state(self, make: Callable[["Process"], State]) -> State:
        """This process's own instance of something, made on first use."""
        if make not in self.states:
            self.states[make] = make(self)
        state: State = self.states[make]
        return state

    def excused(self, rule: Rule) -> bool:
        return any(fnmatchcase(function, glob) for glob in rule.excused_by for function in self.faulted)

    def fork(self) -> "Process":
        """What a child starts with: a copy of all that is not `Shared`, without the sessions."""
        child = copy.deepcopy(self)
        child.become_child()
        return child

    def become_child(self) -> None:
        self.abandon_sessions()
        self.handles.disown()

    def open_sessions(self, after_call: int = 0) -> Iterator[Violation]:
        for rule, what, origin, ending in self.sessions.values():
            if origin.number > after_call and not self.excused(rule):
                message = f"began {what} in call {origin.number}, and it was never {ending}"
                yield self._left_behind(rule, message, origin)

    def abandon_sessions(self, after_call: int = 0) -> None:
        for session, hold in reversed(list(self.sessions.items())):
            if hold.origin.number > after_call and session in self.sessions:
                del self.sessions[session]
                session.abandon()

    def leaks(self, after_call: int = 0) -> Iterator[Violation]:
        if not self.excused(HANDLE_LEAKED):
            for entry in (entry for entry in self.handles.leaks() if entry.origin.number > after_call):
                message = f"made a {entry.kind} in call {entry.origin.number}, and it was never destroyed"
                yield self._left_behind(HANDLE_LEAKED, message, entry.origin)

    def _left_behind(self, rule: Rule, message: str, origin: Origin) -> Violation:
        function = origin.function
        return Violation.of(rule, f"{function} {message}", self.pid, function, origin.caller)
