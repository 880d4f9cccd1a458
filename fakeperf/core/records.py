"""What a test can read back: calls and violations."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from fakeperf.core.rules import RULES, Rule, Severity
from fakeperf.core.sites import Site

Caller = tuple[str, int] | int | None
"""The file and line of a Python caller, or the return address of a native one."""


def _location(caller: Caller) -> str:
    return f" at {caller[0]}:{caller[1]}" if isinstance(caller, tuple) else ""


class Origin(NamedTuple):
    """The call that began something, kept so that a later violation can point to it."""

    number: int
    function: str
    caller: Caller

    def __str__(self) -> str:
        return f"call {self.number} ({self.function}){_location(self.caller)}"


class CallRecord(NamedTuple):
    number: int
    function: str
    status: str
    pid: int
    caller: Caller
    detail: str
    """What the call was about, such as the name of a range."""
    arguments: Mapping[str, Any]
    """As they are after the call. A params struct is shown by its fields, and a pointer in hexadecimal."""

    def __str__(self) -> str:
        detail = f" {self.detail!r}" if self.detail else ""
        return f"{self.number} {self.function}{detail} -> {self.status}{_location(self.caller)}"


@dataclass
class Violation:
    """One mistake. Repeats of it from the same place in the same process only raise `count`."""

    rule: str
    severity: Severity
    function: str
    message: str
    pid: int
    caller: Caller = None
    state: str = ""
    legal: tuple[str, ...] = ()
    history: tuple[CallRecord, ...] = ()
    """The last calls of the process, ending with the one at fault."""
    count: int = 1
    allowed: bool = False
    """Whether the setting `allow` lets it pass."""

    @classmethod
    def of(cls, rule: Rule, message: str, pid: int, function: str = "", caller: Caller = None) -> "Violation":
        return cls(rule.id, rule.severity, function, message, pid, caller)

    @property
    def location(self) -> str:
        """Where the call was made, as far as that is known."""
        if isinstance(self.caller, tuple):
            return f"{self.caller[0]}:{self.caller[1]}"
        return self.caller.source if isinstance(self.caller, Site) else ""

    def __str__(self) -> str:
        rule = RULES[self.rule]
        repeats = f" ({self.count} times)" if self.count > 1 else ""
        lines = [f"{self.severity} {self.rule}: {self.message}{repeats}"]
        if location := self.location:
            lines.append(f"  called at {location}")
        if self.state:
            lines.append(f"  state: {self.state}; legal here: {', '.join(self.legal) or 'nothing'}")
        return "\n".join([*lines, f"  {rule.real} {rule.fix}"])

    def with_history(self) -> str:
        calls = ["  calls that led here:", *(f"    {record}" for record in self.history)]
        return "\n".join([str(self), *(calls if self.history else [])])
