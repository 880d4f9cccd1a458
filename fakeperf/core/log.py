"""The record of one test or run, in bounded memory."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import islice
from typing import Any

from fakeperf.core.arguments import RawArguments
from fakeperf.core.records import Caller, CallRecord, Violation

TRACE_LENGTH = 1000
_HISTORY_LENGTH = 8

Entry = tuple[int, str, str, int, Caller, str, tuple[Any, ...]]
"""A CallRecord with RawArguments, as plain tuples, which are several times cheaper to make."""


def record_of(entry: Entry) -> CallRecord:
    return CallRecord(*entry[:-1], RawArguments._make(entry[-1]).decoded(entry[1]))


class Log:
    def __init__(self) -> None:
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.ring: deque[Entry] = deque(maxlen=TRACE_LENGTH)
        self.violations: dict[tuple[str, str, str, int, Caller], Violation] = {}
        self.crash: BaseException | None = None
        """The first exception that escaped a handler."""

    def trace(self) -> list[CallRecord]:
        return list(map(record_of, self.ring))

    def correct_status(self, number: int, status: str) -> None:
        for place, entry in enumerate(reversed(self.ring), 1):
            if entry[0] == number:
                self.ring[-place] = (*entry[:2], status, *entry[3:])
                return

    def add(self, violation: Violation) -> None:
        key = (violation.rule, violation.severity, violation.function, violation.pid, violation.caller)
        if first := self.violations.get(key):
            first.count += violation.count
            return
        own = (record_of(entry) for entry in reversed(self.ring) if entry[3] == violation.pid)
        history = tuple(islice(own, _HISTORY_LENGTH if violation.function else 0))
        self.violations[key] = replace(violation, history=history[::-1])
