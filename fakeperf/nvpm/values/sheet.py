"""The quantities of one object or sample, as exact numbers, with pins taking the place of what was worked out."""

import math
from collections.abc import Sequence
from fractions import Fraction

from fakeperf.model.workload import Pin, PinConflict
from fakeperf.nvpm.values.quantities import source_of

Amount = int | Fraction


class NvpmSheet(dict[str, Amount]):
    def __init__(self, pins: Sequence[Pin]) -> None:
        self.pins: dict[str, Pin] = {}
        for pin in (pin for pin in pins if math.isfinite(pin.value)):
            quantity, factor = source_of(pin.metric)
            amount = Fraction(pin.value) / factor
            if self.setdefault(quantity, amount) != amount:
                raise PinConflict(self.pins[quantity], pin)
            self.pins[quantity] = pin

    def put(self, quantity: str, unpinned: float | Fraction) -> Amount:
        return self.setdefault(quantity, int(unpinned))

    def split(self, whole: str, part: str, rest: str, unpinned_whole: Amount, share: Amount) -> None:
        """A total and its two parts, the first being `share` of it. Pins keep the total, unless they exceed it."""
        pinned = [name for name in (part, rest) if name in self.pins]
        known = sum(self[name] for name in pinned)
        total = self.setdefault(whole, known if len(pinned) == 2 else max(known, unpinned_whole))
        if total < known or (len(pinned) == 2 and total != known):
            raise PinConflict(self.pins[whole], self.pins[pinned[0]])
        self.setdefault(part, total - self[rest] if rest in self.pins else round(total * share))
        self.setdefault(rest, total - self[part])
