"""The record of one test or run, in bounded memory."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from fakeperf.abi.layout import DataModel
from fakeperf.core.arguments import RawArguments
from fakeperf.core.records import Caller, CallRecord, Violation
from fakeperf.core.surface import Surface

TRACE_LENGTH = 1000
_HISTORY_LENGTH = 8


class Callee(NamedTuple):
    surface: Surface
    function: str
    model: DataModel


Entry = tuple[int, Callee, int, int, Caller, str, Sequence[Any], dict[int, bytes], list[tuple[int, bytes]]]
"""What `record_of` needs, as a plain tuple, which is several times cheaper to make than the record."""


def record_of(entry: Entry) -> CallRecord:
    number, (surface, function, model), result, pid, caller, detail, values, fetched, touched = entry
    status = surface.status_names.get(result, str(result)) if function in surface.status_functions else hex(result)
    arguments = RawArguments(surface.abi, model, values, fetched, touched).decoded(function)
    return CallRecord(number, function, status, pid, caller, detail, arguments)


class Log:
    def __init__(self) -> None:
        self.counts: defaultdict[str, int] = defaultdict(int)
        self.ring: deque[Entry] = deque(maxlen=TRACE_LENGTH)
        self.violations: dict[tuple[str, str, str, int, Caller], Violation] = {}
        self.crash: BaseException | None = None
        """The first exception that escaped a handler."""

    def trace(self) -> list[CallRecord]:
        return list(map(record_of, self.ring))

    def correct_result(self, number: int, result: int) -> None:
        for place, entry in enumerate(reversed(self.ring), 1):
            if entry[0] == number:
                self.ring[-place] = (*entry[:2], result, *entry[3:])
                return

    def add(self, violation: Violation) -> None:
        key = (violation.rule, violation.severity, violation.function, violation.pid, violation.caller)
        if first := self.violations.get(key):
            first.count += violation.count
            return
        own = (record_of(entry) for entry in reversed(self.ring) if entry[3] == violation.pid)
        history = tuple(islice(own, _HISTORY_LENGTH if violation.function else 0))
        self.violations[key] = replace(violation, history=history[::-1])
