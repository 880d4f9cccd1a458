"""The limits on a pass that no pair of counters shows: banks of a few slots that many counters compete for."""

import random
from collections.abc import Sequence

from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog.scheduler import Bank, mask_of, members

_FILL_ATTEMPTS = 20
_MEMBERSHIP_ROUNDS = 30


class BankSearch:
    def __init__(self, probe: PassProbe, conflicts: list[int], skipped: set[int]) -> None:
        self._probe, self._conflicts = probe, conflicts
        self._counters = [counter for counter in probe.counters if counter not in skipped]
        self._random = random.Random(0)

    def run(self) -> list[Bank]:
        banks: list[Bank] = []
        for counter in sorted(self._counters, key=lambda counter: self._conflicts[counter].bit_count()):
            if any(bank.counters >> counter & 1 for bank in banks):
                continue
            if not (blockers := self._blockers(counter, self._counters)):
                continue
            found = self._widest_bank(counter, blockers)
            at = next((at for at, known in enumerate(banks) if _mostly_in(found, known)), None)
            if at is None:
                banks.append(found)
            else:
                banks[at] = Bank(banks[at].slots, banks[at].counters | found.counters)
        return banks

    def _widest_bank(self, counter: int, blockers: list[int]) -> Bank:
        """A few counters can block another before the slots run out, so look for a larger set of blockers."""
        while True:
            inside = self._members(counter, blockers)
            trials = {other: self._blockers(other, inside) for other in self._random.choices(inside, k=_FILL_ATTEMPTS)}
            widest = max(trials, key=lambda other: len(trials[other]))
            if len(trials[widest]) <= len(blockers):
                return Bank(len(blockers), mask_of(inside))
            counter, blockers = widest, trials[widest]

    def _blockers(self, counter: int, candidates: Sequence[int]) -> list[int]:
        """A minimal set that leaves no room for `counter`, with no conflict in it. Empty if a full pass has room."""
        taken, excluded = [], self._conflicts[counter] | 1 << counter
        with self._probe.group(1) as group:
            for other in self._random.sample(candidates, len(candidates)):
                if not excluded >> other & 1 and group.add(other):
                    taken.append(other)
                    excluded |= self._conflicts[other]
                    if group.refused([counter]):
                        return self._shrink(counter, taken)
        return []

    def _shrink(self, counter: int, taken: list[int]) -> list[int]:
        """The one that tips the balance is needed: keep it, and look for the next among those before it."""
        needed = [taken.pop()]
        while True:
            with self._probe.group(1, needed) as group:
                if group.refused([counter]):
                    return needed
                tips = (at for at, other in enumerate(taken) if group.add(other) and group.refused([counter]))
                tipping = next(tips, None)
            if tipping is None:
                return []
            needed.append(taken[tipping])
            del taken[tipping:]

    def _members(self, counter: int, blockers: list[int]) -> list[int]:
        """Those that every full bank refuses. It takes many, since each hides the counters that conflict with it."""
        slots = len(blockers)
        refused, accepted = mask_of([counter, *blockers]), 0
        inside = [counter]
        for _ in range(_MEMBERSHIP_ROUNDS):
            if len(blockers) == slots:
                hidden = accepted | mask_of(blockers)
                for blocker in blockers:
                    hidden |= self._conflicts[blocker]
                asked = [other for other in self._counters if not hidden >> other & 1]
                with self._probe.group(1, blockers) as group:
                    blocked = mask_of(group.refused(asked))
                refused |= blocked
                accepted |= mask_of(asked) & ~blocked
                inside = list(members(refused & ~accepted | 1 << counter))
            blockers = self._blockers(self._random.choice(inside), inside)
        return inside


def _mostly_in(found: Bank, known: Bank) -> bool:
    shared = (found.counters & known.counters).bit_count()
    return found.slots <= known.slots and 2 * shared > found.counters.bit_count()
