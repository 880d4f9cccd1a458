"""A track keeps what was opened and closed on it, in any order, and makes slices of that which always nest."""

from collections.abc import Iterator, Mapping
from enum import Enum, IntEnum, auto
from operator import attrgetter
from typing import NamedTuple

from fakeperf.timeline.axis import Numbering, Place

Facts = Mapping[str, object]
"""What a viewer shows for a selected slice."""

LEFT_OPEN, NEVER_ENDED = "left open", "never ended"
"""When what holds it ended, and when the process or the test did."""
_STILL_OPEN = "still open"
"""When the timeline ended. A wider fixture's session outlives a test."""


class Level(IntEnum):
    SESSION = auto()
    PASS = auto()
    RANGE = auto()
    """The only one that nests in itself."""


class Label(NamedTuple):
    kind: str
    name: str
    facts: Facts


class Slice(NamedTuple):
    begin: int
    end: int
    label: Label
    ending: str = ""
    """Empty if the client ended it."""


class _Verb(Enum):
    OPEN = auto()
    CLOSE = auto()
    POP = auto()
    POINT = auto()


class _Change(NamedTuple):
    place: Place
    verb: _Verb
    level: Level
    label: Label | None = None
    ending: str = ""


class _Open(NamedTuple):
    begin: int
    level: Level
    label: Label


class Track:
    def __init__(self, name: str) -> None:
        self.name = name
        self._changes: list[_Change] = []

    def __bool__(self) -> bool:
        return bool(self._changes)

    def open(self, place: Place, level: Level, label: Label) -> None:
        self._changes.append(_Change(place, _Verb.OPEN, level, label))

    def close(self, place: Place, level: Level, ending: str = "", label: Label | None = None) -> None:
        """`label` replaces the one that it was opened with. With an `ending`, all ranges close, and not only one."""
        self._changes.append(_Change(place, _Verb.CLOSE, level, label, ending))

    def pop(self, place: Place, stray: Label) -> None:
        """Close the innermost range. If there is none, show `stray`."""
        self._changes.append(_Change(place, _Verb.POP, Level.RANGE, stray))

    def point(self, place: Place, label: Label) -> None:
        """Something that takes one step, inside whatever is open."""
        self._changes.append(_Change(place, _Verb.POINT, Level.RANGE, label))

    def slices(self, numbering: Numbering) -> Iterator[Slice]:
        """Each before those inside it."""
        nest = _Nest()
        for change in sorted(self._changes, key=attrgetter("place")):
            nest.apply(change, numbering.of(change.place))
        nest.cut(Level.SESSION, numbering.end, _STILL_OPEN)
        nest.slices.reverse()  # They were made from the inside out, and the sort keeps the order of equals.
        yield from sorted(nest.slices, key=lambda each: (each.begin, -each.end))


class _Nest:
    """Time never goes back here, which is why slices cannot cross."""

    def __init__(self) -> None:
        self.slices: list[Slice] = []
        self._open: list[_Open] = []
        self._now = 0

    def apply(self, change: _Change, step: int) -> None:
        _, verb, level, label, ending = change
        if verb is _Verb.CLOSE:
            self._close(level, step, ending, label)
            return
        if verb is _Verb.POP and self._open and self._open[-1].level is Level.RANGE:
            self._end(step + 1)
            return
        assert label
        if level is not Level.RANGE:
            self.cut(level, step, LEFT_OPEN)
        self._now = max(self._now, step)
        self._open.append(_Open(self._now, level, label))
        if verb is not _Verb.OPEN:
            self._end(step + 1)

    def cut(self, level: int, end: int, ending: str) -> None:
        while self._open and self._open[-1].level >= level:
            self._end(end, ending)

    def _close(self, level: Level, step: int, ending: str, label: Label | None) -> None:
        self.cut(level + 1, step + 1, ending or LEFT_OPEN)
        if ending:
            self.cut(level, step + 1, ending)
        elif self._open and self._open[-1].level is level:
            self._end(step + 1, label=label)

    def _end(self, end: int, ending: str = "", label: Label | None = None) -> None:
        opened, self._now = self._open.pop(), max(self._now, end)
        self.slices.append(Slice(opened.begin, self._now, label or opened.label, ending))
