"""A thread's calls."""

from collections.abc import Iterator
from typing import NamedTuple

from fakeperf.timeline.axis import Numbering
from fakeperf.timeline.client import Seen
from fakeperf.timeline.tracks import Label, Slice


class Returned(NamedTuple):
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
    def of(cls, seen: Seen, first_turn: int) -> "Returned":
        record, severities = seen.record, {str(violation.severity) for violation in seen.call.violations}
        kind = min(severities, default="call" if seen.succeeded else "failed call")
        status = record.status if record.function in seen.call.surface.status_functions else ""
        location = record.caller if isinstance(record.caller, tuple) else None
        return cls(first_turn, seen.place.turn, kind, record.number, record.function, record.detail, status, location)

    def slice(self, numbering: Numbering) -> Slice:
        facts = {
            "call": self.number,
            "about": self.detail,
            "status": self.status,
            "called at": self.location and "{}:{}".format(*self.location),
        }
        label = Label(self.kind, self.function, {name: fact for name, fact in facts.items() if fact})
        return Slice(numbering.starts[self.first_turn], numbering.starts[self.turn + 1], label)


def slices_of(calls: list[Returned], numbering: Numbering) -> Iterator[Slice]:
    """Each before those inside it."""
    return (call.slice(numbering) for call in sorted(calls, key=lambda call: (call.first_turn, -call.turn)))
