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
    """These counters compete for the `slots` of a pass."""

    slots: int
    counters: int
    weights: tuple[int, ...] = ()
    """How many slots each of the counters takes, in their order. With none given, each takes one."""


class _Crowding:
    """A bank, prepared for the question of who no longer fits."""

    def __init__(self, bank: Bank, realtime: int, realtime_slots: int) -> None:
        """A pass in which only `realtime` counters use the bank has `realtime_slots` for more of them."""
        self._realtime, self._realtime_slots = realtime, max(realtime_slots, bank.slots)
        self.counters, self._slots = bank.counters, bank.slots
        self._weights = dict(zip(members(bank.counters), bank.weights, strict=True)) if bank.weights else None
        self._heavier_than = [0 if bank.weights else bank.counters] + [0] * self._realtime_slots
        for counter, weight in (self._weights or {}).items():
            self._heavier_than[weight - 1] |= 1 << counter
        for room in reversed(range(bank.slots)):
            self._heavier_than[room] |= self._heavier_than[room + 1]

    def shut_out_by(self, held: int) -> int:
        held &= self.counters
        used = sum(map(self._weights.__getitem__, members(held))) if self._weights else held.bit_count()
        shut_out = self._heavier_than[max(self._slots - used, 0)]
        if held & ~self._realtime:
            return shut_out
        return shut_out & (~self._realtime | self._heavier_than[max(self._realtime_slots - used, 0)])


class Pass(NamedTuple):
    counters: int = 0
    blocked: int = 0
    """The counters that can no longer join."""
    aside: int = 0
    """Further counters, which were sent to a domain where they compete with none of the others."""


Passes = tuple[Pass, ...]


class Constraints(Shared):
    """What keeps raw counters out of one pass: conflicts between two, and banks that many compete for."""

    def __init__(self, part: Document) -> None:
        self.part = part
        rows = [int(row, 16) for row in part["conflict_rows"]]
        self.conflicts = tuple(rows[row] for row in part["conflict_row"])
        self._spans = {int(counter): span for counter, span in part["spans"].items()}
        self._stricter = {int(counter): int(row, 16) for counter, row in part.get("stricter", {}).items()}
        """For a counter that spans passes, the further conflicts that it has in all of them but one."""
        banks = [Bank(slots, int(mask, 16), *weights) for slots, mask, *weights in part["banks"]]
        realtime = part.get("realtime", {"counters": "0", "slots": [0] * len(banks)})
        counters = int(realtime["counters"], 16)
        self._banks = [_Crowding(bank, counters, slots) for bank, slots in zip(banks, realtime["slots"], strict=True)]
        self.engines = tuple(int(mask, 16) for mask in part["engines"])
        """The counters of each engine, which runs one program a pass."""

    def place(self, passes: Passes, counters: Iterable[int]) -> Passes:
        """The passes of a group after adding `counters` to it. One that is there already stays where it is."""
        placed = list(passes)
        present = 0
        for existing in placed:
            present |= existing.counters | existing.aside
        for counter in counters:
            bit = 1 << counter
            if present & bit:
                continue
            present |= bit
            for part in range(self._spans.get(counter, 1)):
                further = self._stricter.get(counter, 0) if part else 0
                for at, taken in enumerate(placed):
                    if not (taken.blocked & bit or taken.counters & further):
                        placed[at] = self._joined(taken, counter, further)
                        break
                else:
                    placed.append(self._joined(Pass(), counter, further))
        return tuple(placed)

    def _joined(self, taken: Pass, counter: int, further: int) -> Pass:
        bit = 1 << counter
        counters, blocked = taken.counters | bit, taken.blocked | bit | self.conflicts[counter] | further
        for bank in self._banks:
            if bank.counters & bit:
                blocked |= bank.shut_out_by(counters)
        return Pass(counters, blocked, taken.aside)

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
