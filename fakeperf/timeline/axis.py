"""The time axis counts steps, not seconds: one for each call, and one for each recorded command that a call runs."""

from itertools import accumulate
from typing import NamedTuple

MOST_STEPS = 500_000
_OWN = 1 << 62


class Place(NamedTuple):
    """A step. Its number is known only at the end, since what a pass ran may be learnt after later calls."""

    turn: int
    """Counts the calls in the order in which they returned, and what was reported between them."""
    slot: int = _OWN
    """The commands that a call runs come before the call's own step."""


class Axis:
    def __init__(self) -> None:
        self._commands: list[int] = []
        """How many each turn has run."""
        self._steps = 0

    @property
    def full(self) -> bool:
        return self._steps >= MOST_STEPS

    def advance(self) -> Place:
        self._commands.append(0)
        self._steps += 1
        return Place(len(self._commands) - 1)

    def insert(self, call: Place, count: int) -> tuple[Place, int]:
        """Steps for more commands that a call runs: the first, and how many there was room for."""
        first, count = Place(call.turn, self._commands[call.turn]), max(min(count, MOST_STEPS - self._steps), 0)
        self._commands[call.turn] += count
        self._steps += count
        return first, count

    def numbering(self) -> "Numbering":
        return Numbering(list(accumulate((commands + 1 for commands in self._commands), initial=0)))


class Numbering(NamedTuple):
    starts: list[int]
    """The first step of each turn, and then the end."""

    @property
    def end(self) -> int:
        return self.starts[-1]

    def of(self, place: Place) -> int:
        return min(self.starts[place.turn] + place.slot, self.starts[place.turn + 1] - 1)
