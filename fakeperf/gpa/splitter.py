"""The consolidated splitter: which hardware events each pass counts."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from fakeperf.gpa.catalog import Block, Catalog, Counter, Input

PASS_SIZE_LIMIT = 120
_SHORT_RANGE = 16

Chunk = tuple[Input, ...]
"""Inputs of one counter that must be counted in the same pass."""


class _Pass:
    """The inputs of one pass, and the hardware that they take up."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self.inputs: list[Input] = []
        self.members: set[Input] = set()
        self._active: dict[tuple[Block, int], int] = {}
        self._sq_stage = ""
        self._sq_events: frozenset[int] = frozenset()
        self._avoids_sq_stages = False

    def add(self, inputs: Sequence[Input]) -> bool:
        """Add all of `inputs` if they fit one after another, or else none."""
        before = len(self.inputs), self._active.copy(), self._sq_stage, self._sq_events, self._avoids_sq_stages
        if all(map(self._take, inputs)):
            self.members.update(inputs)
            return True
        size, self._active, self._sq_stage, self._sq_events, self._avoids_sq_stages = before
        del self.inputs[size:]
        return False

    def _take(self, input_: Input) -> bool:
        block, instance, event = input_
        active = self._active.get((block, instance), 0)
        if active >= block.max_active:
            return False
        if self.inputs and (block.timing or self.inputs[0].block.timing) and not self._shares_timing(input_):
            return False
        if block.sq_stage:
            if self._sq_stage not in ("", block.sq_stage) or (self._avoids_sq_stages and block.sq_stage != "all"):
                return False
            if event not in self._sq_events:
                if len(self._sq_events) >= self._catalog.sq_max_events:
                    return False
                self._sq_events |= {event}
            self._sq_stage = block.sq_stage
        elif block.avoids_sq_stages:
            if self._sq_stage not in ("", "all"):
                return False
            self._avoids_sq_stages = True
        self._active[block, instance] = active + 1
        self.inputs.append(input_)
        return True

    def _shares_timing(self, input_: Input) -> bool:
        first = self.inputs[0]
        events = {first.event, input_.event}
        return first.block is input_.block and any(
            events <= shared for shared in self._catalog.timing_events_sharing_a_pass
        )


def _first_fit(catalog: Catalog, passes: list[_Pass], input_: Input) -> None:
    if not any(pass_.add((input_,)) for pass_ in passes):
        passes.append(_Pass(catalog))
        passes[-1].add((input_,))


@cache
def _chunks(catalog: Catalog, counter: Counter) -> tuple[Chunk, ...]:
    chunks: list[_Pass] = []
    for input_ in counter.inputs:
        _first_fit(catalog, chunks, input_)
    return tuple(tuple(chunk.inputs) for chunk in chunks)


def _largest_first(chunks: Iterable[Chunk]) -> list[Chunk]:
    """Sort by falling size, leaving ties as libstdc++'s unstable sort does: their order changes the pass count."""
    items = list(chunks)
    ranges = [(0, len(items))]
    while ranges:
        first, end = ranges.pop()
        if end - first > _SHORT_RANGE:
            cut = _partition(items, first, end)
            ranges += [(first, cut), (cut, end)]
    return sorted(items, key=len, reverse=True)


def _partition(items: list[Chunk], first: int, end: int) -> int:
    median = _median(items, first + 1, first + (end - first) // 2, end - 1)
    items[first], items[median] = items[median], items[first]
    pivot = len(items[first])
    left, right = first + 1, end - 1
    while True:
        while len(items[left]) > pivot:
            left += 1
        while len(items[right]) < pivot:
            right -= 1
        if left >= right:
            return left
        items[left], items[right] = items[right], items[left]
        left, right = left + 1, right - 1


def _median(items: list[Chunk], second: int, middle: int, last: int) -> int:
    """Which of three places holds the middle size. The order of the comparisons settles ties."""
    a, b, c = len(items[second]), len(items[middle]), len(items[last])
    if a > b:
        return middle if b > c else last if a > c else second
    return second if a > c else last if b > c else middle


@lru_cache(maxsize=64)
def split(catalog: Catalog, counters: tuple[Counter, ...]) -> tuple[tuple[Input, ...], ...]:
    """The inputs of each pass for these public and hardware counters, given in the order enabled."""
    passes: list[_Pass] = []
    limit = PASS_SIZE_LIMIT
    public = (counter for counter in counters if counter.source == "public")
    for chunk in _largest_first(chunk for counter in public for chunk in _chunks(catalog, counter)):
        if any(len(pass_.inputs) >= len(chunk) and pass_.members.issuperset(chunk) for pass_ in passes):
            continue
        limit = max(limit, len(chunk))
        roomy = (pass_ for pass_ in passes if len(pass_.inputs) + len(chunk) <= limit)
        if not any(pass_.add([input_ for input_ in chunk if input_ not in pass_.members]) for pass_ in roomy):
            passes.append(_Pass(catalog))
            passes[-1].add(chunk)
    for counter in counters:
        if counter.source == "hardware" and not any(counter.inputs[0] in pass_.members for pass_ in passes):
            _first_fit(catalog, passes, counter.inputs[0])
    return tuple(tuple(pass_.inputs) for pass_ in passes)
