"""Pushes and pops of ranges, folded as they come so that memory follows the distinct ranges, not the calls."""

import math
from collections.abc import Iterable
from typing import Self

from fakeperf.abi.memory import TooLarge
from fakeperf.core.records import Origin
from fakeperf.driver.ranges import Pushes, RangePath

MAX_DEPTH = 1024


class Recording:
    """A command buffer, or a whole pass. It may pop what an earlier one pushed, and leave ranges open."""

    __slots__ = ("_counts", "first_stray_pop", "open", "stray_pops")

    def __init__(self) -> None:
        self.open: list[tuple[RangePath, Origin]] = []
        self.stray_pops = 0
        """Pops that found nothing open here."""
        self.first_stray_pop: Origin | None = None
        self._counts: dict[tuple[int, RangePath], int] = {}
        """Pushes, by the number of stray pops before them and their path from there."""

    @classmethod
    def joined(cls, parts: Iterable["Recording"]) -> Self:
        whole = cls()
        for part in parts:
            whole.extend(part)
        return whole

    @property
    def balanced(self) -> bool:
        return not self.open and not self.stray_pops

    @property
    def has_whole_range(self) -> bool:
        """False for one that only opens or closes ranges around other command buffers."""
        return sum(self._counts.values()) > len(self.open)

    @property
    def repeats(self) -> int:
        """How many equal frames it could be made of."""
        return math.gcd(*self._counts.values()) if self._counts and self.balanced else 1

    def one_repeat(self) -> "Recording":
        if (repeats := self.repeats) == 1:
            return self
        frame = Recording()
        frame._counts = {key: count // repeats for key, count in self._counts.items()}
        return frame

    def comes_round(self, name: str) -> bool:
        """Whether it is balanced, and pushing `name` would repeat an outermost range."""
        return not (self.open or self.stray_pops) and (0, (name,)) in self._counts

    def empty_into(self, earlier: "Recording") -> None:
        """As `earlier.extend(self)` and starting again, for two that are balanced."""
        counts = earlier._counts
        for key, count in self._counts.items():
            counts[key] = counts.get(key, 0) + count
        self._counts = {}

    def push(self, name: str, origin: Origin) -> None:
        if len(self.open) >= MAX_DEPTH:
            raise TooLarge("the depth of ranges", len(self.open) + 1, MAX_DEPTH)
        path = (*self.open[-1][0], name) if self.open else (name,)
        self.open.append((path, origin))
        key = (self.stray_pops, path)
        self._counts[key] = self._counts.get(key, 0) + 1

    def pop(self, origin: Origin) -> None:
        if self.open:
            self.open.pop()
        else:
            self.stray_pops += 1
            self.first_stray_pop = self.first_stray_pop or origin

    def extend(self, later: "Recording") -> None:
        """Continue as if the calls of `later` were made here."""
        for (pops, path), count in later._counts.items():
            depth = len(self.open) - pops
            key = (self.stray_pops + max(-depth, 0), self._path_at(depth) + path)
            self._counts[key] = self._counts.get(key, 0) + count
        depth = len(self.open) - later.stray_pops
        if depth < 0:
            self.stray_pops -= depth
            self.first_stray_pop = self.first_stray_pop or later.first_stray_pop
        parent = self._path_at(depth)
        self.open[max(depth, 0) :] = [(parent + path, origin) for path, origin in later.open]

    def _path_at(self, depth: int) -> RangePath:
        return self.open[depth - 1][0] if depth > 0 else ()

    def pushes(self) -> Pushes:
        """How often each range was entered, in order of first entry, with stray pops ignored."""
        pushes: dict[RangePath, int] = {}
        for (_, path), count in self._counts.items():
            pushes[path] = pushes.get(path, 0) + count
        return pushes
