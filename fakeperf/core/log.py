"""The record of one test or run, in bounded memory."""

from collections import defaultdict, deque
from dataclasses import replace
from itertools import islice

from fakeperf.core.records import Caller, CallRecord, Violation

TRACE_LENGTH = 1000
_HISTORY_LENGTH = 8


class Log:
    def __init__(self) -> None:
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.ring: deque[tuple[int, str, str, int, Caller, str]] = deque(maxlen=TRACE_LENGTH)
        """Plain tuples, which are several times cheaper to make than CallRecords."""
        self.violations: dict[tuple[str, str, str, int, Caller], Violation] = {}
        self.crash: BaseException | None = None
        """The first exception that escaped a handler."""

    def trace(self) -> list[CallRecord]:
        return list(map(CallRecord._make, self.ring))

    def add(self, violation: Violation) -> None:
        key = (violation.rule, violation.severity, violation.function, violation.pid, violation.caller)
        if first := self.violations.get(key):
            first.count += violation.count
            return
        own = (record for record in map(CallRecord._make, reversed(self.ring)) if record.pid == violation.pid)
        history = tuple(islice(own, _HISTORY_LENGTH if violation.function else 0))
        self.violations[key] = replace(violation, history=history[::-1])
