"""A track keeps what was opened and closed on it, in any order, and makes slices of that which always nest."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, IntEnum, auto
from operator import itemgetter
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


class Verb(Enum):
    OPEN = auto()
    CLOSE = auto()
    POP = auto()
    """Close the innermost range. If there is none, show the label."""
    POINT = auto()
    """Something that takes one step, inside whatever is open."""


class Change(NamedTuple):
    verb: Verb
    label: Label | None
    level: Level = Level.RANGE
    ending: str = ""


Replay = Callable[[], Iterable[Change]]


class Track:
    def __init__(self, name: str) -> None:
        self.name = name
        self._changes: list[tuple[Place, Change | Replay]] = []

    def __bool__(self) -> bool:
        return bool(self._changes)

    def add(self, place: Place, change: Change | Replay) -> None:
        """A replay's changes take a step each. They are made only for writing, so a rerun buffer costs no memory."""
        self._changes.append((place, change))

    def open(self, place: Place, level: Level, label: Label) -> None:
        self.add(place, Change(Verb.OPEN, label, level))

    def close(self, place: Place, level: Level, ending: str = "", label: Label | None = None) -> None:
        """`label` replaces the one that it was opened with. With an `ending`, all ranges close, and not only one."""
        self.add(place, Change(Verb.CLOSE, label, level, ending))

    def point(self, place: Place, label: Label) -> None:
        self.add(place, Change(Verb.POINT, label))

    def slices(self, numbering: Numbering) -> Iterator[Slice]:
        """Of those that begin together the outermost comes first, since viewers sort by time alone."""
        nest = _Nest()
        for place, changes in sorted(self._changes, key=itemgetter(0)):
            for step, change in enumerate([changes] if isinstance(changes, Change) else changes(), numbering.of(place)):
                yield from nest.apply(change, step)
        yield from nest.cut(Level.SESSION, numbering.end, _STILL_OPEN)


class _Open(NamedTuple):
    begin: int
    level: Level
    label: Label
    followers: list[Slice]
    """Those inside it that began with it."""


class _Nest:
    """Gives slices as they end. Time never goes back here, which is why they cannot cross."""

    def __init__(self) -> None:
        self._open: list[_Open] = []
        self._now = 0

    def apply(self, change: Change, step: int) -> Iterator[Slice]:
        verb, label, level, ending = change
        if verb is Verb.CLOSE:
            yield from self._close(level, step + 1, ending, label)
        elif verb is Verb.POP and self._open and self._open[-1].level is Level.RANGE:
            yield from self._end(step + 1)
        else:
            assert label
            if level is not Level.RANGE:
                yield from self.cut(level, step, LEFT_OPEN)
            self._now = max(self._now, step)
            self._open.append(_Open(self._now, level, label, []))
            if verb is not Verb.OPEN:
                yield from self._end(step + 1)

    def cut(self, level: int, end: int, ending: str) -> Iterator[Slice]:
        while self._open and self._open[-1].level >= level:
            yield from self._end(end, ending)

    def _close(self, level: Level, end: int, ending: str, label: Label | None) -> Iterator[Slice]:
        yield from self.cut(level + 1, end, ending or LEFT_OPEN)
        if ending:
            yield from self.cut(level, end, ending)
        elif self._open and self._open[-1].level is level:
            yield from self._end(end, label=label)

    def _end(self, end: int, ending: str = "", label: Label | None = None) -> list[Slice]:
        opened, self._now = self._open.pop(), max(self._now, end)
        slices = [Slice(opened.begin, self._now, label or opened.label, ending), *opened.followers]
        if self._open and self._open[-1].begin == opened.begin:
            self._open[-1].followers.extend(slices)
            return []
        return slices
