"""The pass scheduler: each raw counter goes into the first pass where it breaks no measured constraint.

Counters are positions in the sorted raw names, and a set of them is a bit mask.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog.files import Document


def mask_of(counters: Iterable[int]) -> int:
    mask = 0
    for counter in counters:
        mask |= 1 << counter
    return mask


def members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Bank(NamedTuple):
    """A pass holds at most `slots` of these counters."""

    slots: int
    counters: int


class Pass(NamedTuple):
    counters: int = 0
    blocked: int = 0
    """The counters that can no longer join."""


Passes = tuple[Pass, ...]


class Constraints(Shared):
    """What keeps raw counters out of one pass: conflicts between two, and banks that many compete for."""

    def __init__(self, part: Document) -> None:
        rows = [int(row, 16) for row in part["conflict_rows"]]
        self.conflicts = tuple(rows[row] for row in part["conflict_row"])
        self._spans = {int(counter): span for counter, span in part["spans"].items()}
        self._banks = [Bank(slots, int(mask, 16)) for slots, mask in part["banks"]]
        self.engines = tuple(int(mask, 16) for mask in part["engines"])
        """The counters of each engine, which runs one program a pass."""

    def place(self, passes: Passes, counters: Iterable[int]) -> Passes:
        """The passes of a group after adding `counters` to it. One that is there already stays where it is."""
        placed = list(passes)
        present = 0
        for existing in placed:
            present |= existing.counters
        for counter in counters:
            bit = 1 << counter
            if present & bit:
                continue
            present |= bit
            for _ in range(self._spans.get(counter, 1)):
                at = next((at for at, taken in enumerate(placed) if not taken.blocked & bit), len(placed))
                placed[at : at + 1] = [self._joined(placed[at] if at < len(placed) else Pass(), counter)]
        return tuple(placed)

    def _joined(self, taken: Pass, counter: int) -> Pass:
        bit = 1 << counter
        counters, blocked = taken.counters | bit, taken.blocked | bit | self.conflicts[counter]
        for bank in self._banks:
            if bank.counters & bit and (bank.counters & counters).bit_count() >= bank.slots:
                blocked |= bank.counters
        return Pass(counters, blocked)

    def merge(self, passes: Passes, engines: Sequence[int]) -> Passes:
        """Fold whole passes together. They must use different `engines`, and hold no two counters that conflict."""
        merged: list[Pass] = []
        for taken in passes:
            at = next((at for at, other in enumerate(merged) if self._can_merge(other, taken, engines)), None)
            if at is None:
                merged.append(taken)
            else:
                merged[at] = Pass(merged[at].counters | taken.counters, merged[at].blocked | taken.blocked)
        return tuple(merged)

    def _can_merge(self, first: Pass, second: Pass, engines: Sequence[int]) -> bool:
        if any(first.counters & engine and second.counters & engine for engine in engines):
            return False
        return not any(
            self.conflicts[counter] & first.counters & ~(1 << counter) for counter in members(second.counters)
        )
