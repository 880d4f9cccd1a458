"""One client process: its libraries' state, its handles and its open sessions."""

import copy
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Protocol, TypeVar

from fakeperf.abi.layout import DataModel
from fakeperf.core.handles import Handles
from fakeperf.core.records import Origin, Violation
from fakeperf.core.rules import HANDLE_LEAKED, Rule

Library = TypeVar("Library")


class Session(Protocol):
    """Something that a client must end, and that a fork does not inherit. Hashed by identity."""

    def abandon(self) -> None:
        """End it without the client's help, and release what it holds."""


class Hold(NamedTuple):
    rule: Rule
    what: str
    origin: Origin


class Process:
    def __init__(self, computer: object, pid: int, model: DataModel) -> None:
        self.pid = pid
        self.model = model
        self.handles = Handles(model)
        self.libraries: dict[Callable[[Any], Any], Any] = {}
        self.sessions: dict[Session, Hold] = {}
        self.faulted: set[str] = set()
        """The functions that an injected fault has failed."""
        self._computer = computer

    def library(self, make: Callable[[Any], Library]) -> Library:
        if make not in self.libraries:
            self.libraries[make] = make(self._computer)
        state: Library = self.libraries[make]
        return state

    def excused(self, rule: Rule) -> bool:
        return any(fnmatchcase(function, glob) for glob in rule.excused_by for function in self.faulted)

    def forked(self) -> "Process":
        """The state that a child of this process starts with."""
        child = copy.deepcopy(self)
        child.become_child()
        return child

    def become_child(self) -> None:
        self.abandon_sessions()
        self.handles.disown()

    def open_sessions(self, after_call: int = 0) -> Iterator[Violation]:
        for rule, what, origin in self.sessions.values():
            if origin.number > after_call and not self.excused(rule):
                yield self._left_behind(rule, f"began {what} in call {origin.number}, and it was never ended", origin)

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
        return Violation(rule.id, rule.severity, function, f"{function} {message}", self.pid, origin.caller)
