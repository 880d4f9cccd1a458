"""The calls of each thread."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fakeperf.timeline.axis import Numbering
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.tracks import Label, Slice

_FAMILY = re.compile(
    r"^NVPW_(\w+_(Profiler_(Queue|Command\w+|\w+Context)|PeriodicSampler)_)?|^cupti(RangeProfiler|Profiler|PmSampling)"
)
"""Viewers cut a name at its end, so this start of it would leave all calls looking alike."""


class _Returned(NamedTuple):
    """A call, in as little memory as shows it."""

    first_turn: int
    """Before its own, if others returned while it waited or called back."""
    turn: int
    kind: str
    number: int
    function: str
    detail: str
    status: str
    location: tuple[str, int] | None

    @classmethod
    def of(cls, seen: Seen, first_turn: int) -> "_Returned":
        record, severities = seen.record, {str(violation.severity) for violation in seen.call.violations}
        kind = min(severities, default="call" if seen.succeeded else "failed call")
        status = record.status if record.function in seen.call.surface.status_functions else ""
        location = record.caller if isinstance(record.caller, tuple) else None
        return cls(first_turn, seen.place.turn, kind, record.number, record.function, record.detail, status, location)

    def slice(self, numbering: Numbering) -> Slice:
        facts = {
            "call": self.number,
            "function": self.function,
            "about": self.detail,
            "status": self.status,
            "called at": self.location and "{}:{}".format(*self.location),
        }
        label = Label(self.kind, _FAMILY.sub("", self.function), {name: fact for name, fact in facts.items() if fact})
        return Slice(numbering.starts[self.first_turn], numbering.starts[self.turn + 1], label)


class Threads:
    def __init__(self, client: Client) -> None:
        self._calls: defaultdict[int, list[_Returned]] = defaultdict(list)

    def add(self, seen: Seen, first_turn: int) -> None:
        self._calls[seen.call.thread].append(_Returned.of(seen, first_turn))

    def slices(self, numbering: Numbering) -> Iterator[tuple[int, Iterator[Slice]]]:
        """By thread, each before those inside it."""
        for thread, calls in self._calls.items():
            calls.sort(key=lambda call: (call.first_turn, -call.turn))
            yield thread, (call.slice(numbering) for call in calls)
