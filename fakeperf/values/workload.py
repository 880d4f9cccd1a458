"""All that a test has stated about ranges, and what of it held at each moment."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from fakeperf.core.lifetimes import Shared
from fakeperf.driver.device import Device
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.launches import Launch
from fakeperf.driver.ranges import RangePath, spell
from fakeperf.values.entries import Declaration, Entry, Measurement, Pin, Selector
from fakeperf.values.kernels import kernel_pattern, spellings
from fakeperf.values.patterns import PatternIndex, selects
from fakeperf.values.work import GRID, Work

_ORDER = attrgetter("order")
_WARP_THREADS = 32

Histories = dict[tuple[Selector, Hashable], list[Entry]]
"""For each selector and subject, the entries that some moment may still need, oldest first."""


class Workload(Shared):
    def __init__(self, seed: int, outer: "Workload | None" = None) -> None:
        """`outer` is the workload of the wider fixtures, which holds here too."""
        self.seed = seed
        self._outer = outer
        self._orders: Iterator[int] = outer._orders if outer else count(1)
        self._by_range = PatternIndex[Histories]()
        self._by_kernel = PatternIndex[Histories]()
        self._order = self._observed = next(self._orders)
        self._changes: list[tuple[int, int]] = []
        """For each instant at which entries came, the order before them, and the instant."""
        self._takes_turns: bool = outer._takes_turns if outer else False
        self.selects_kernels: bool = outer.selects_kernels if outer else False
        self.measured: set[str] = set(outer.measured) if outer else set()
        """The metrics of all measurements."""
        self._by_label: dict[tuple[str, int | None], list[Measurement]] = {}
        """The measurements of each kernel, by its spellings and the GPU."""
        self.last_sequence = 0
        """The order of the last list or measurement. The launches of a kernel are counted from there."""
        self._rounds: dict[tuple[int, RangePath], list[int]] = {}
        """When each round that held a range ended, by GPU."""

    def add(self, entry: Entry, now_ns: int) -> None:
        if not self._changes or self._changes[-1][1] != now_ns or self._changes[-1][0] < self._observed:
            self._changes.append((self._order, now_ns))
        history = self.histories(entry.selector).setdefault((entry.selector, entry.subject), [])
        # So that a client which declares its work again and again adds nothing.
        if history and history[-1].order > self._changes[-1][0]:
            history.pop()
        entry.order = self._order = next(self._orders)
        history.append(entry)
        self._takes_turns |= entry.takes_turns
        if entry.takes_turns or isinstance(entry, Measurement):
            self.last_sequence = entry.order
        if isinstance(entry, Measurement):
            self.measured.update(entry.values)
            for spelling in spellings(entry.label) if entry.label and entry.selector.kernel is None else ():
                self._by_label.setdefault((spelling, entry.selector.gpu), []).append(entry)

    def histories(self, selector: Selector) -> Histories:
        """Those of all selectors that share this one's pattern."""
        if selector.kernel is None:
            return self._by_range.setdefault(selector.range, {})
        self.selects_kernels = True
        return self._by_kernel.setdefault(kernel_pattern(selector.kernel), {})

    def entries(self) -> list[Entry]:
        """Those that hold now, oldest first."""
        every = (*self._by_range.items(), *self._by_kernel.items())
        own = sorted((history[-1] for _, histories in every for history in histories.values()), key=_ORDER)
        return (self._outer.entries() if self._outer else []) + own

    def ranges(self) -> list[str]:
        """The pattern of each entry that selects by range alone."""
        own = [pattern for pattern, histories in self._by_range.items() if histories]
        return (self._outer.ranges() if self._outer else []) + own

    def now(self, gpu: Gpu) -> "Moment":
        self._observed = self._order
        return self.glance(gpu)

    def glance(self, gpu: Gpu) -> "Moment":
        """As `now`, for use before the next entry comes."""
        return Moment(self, self._order, gpu.index, gpu.twin, gpu.running)

    def moments_since(self, earlier: "Moment", gpu: Gpu) -> Iterator[tuple["Moment", int]]:
        """Each moment that has ended since an earlier one began, with the instant of its end."""
        first = bisect_right(self._changes, earlier.order - 1, key=itemgetter(0)) if earlier.workload is self else 0
        for order, instant_ns in self._changes[first:]:
            yield Moment(self, order, gpu.index, gpu.twin, earlier.device), instant_ns

    def end_round(self, gpu: Gpu, paths: Iterable[RangePath]) -> None:
        """Lists of values move on to their next."""
        if self._takes_turns:
            self._order = next(self._orders)
            for path in paths:
                self._rounds.setdefault((gpu.index, path), []).append(self._order)

    def rounds_between(self, gpu: int, path: RangePath, first: int, last: int) -> int:
        ends = self._rounds.get((gpu, path), [])
        own = bisect_right(ends, last) - bisect_right(ends, first)
        return own + (self._outer.rounds_between(gpu, path, first, last) if self._outer else 0)

    def measurement_of(self, launch: Launch, gpu: int, order: int) -> Measurement | None:
        """The launches of a kernel get its measurements in turn."""
        for key in ((spelling, place) for spelling in spellings(launch.kernel) for place in (gpu, None)):
            if count := bisect_right(self._by_label.get(key, []), order, key=_ORDER):
                return self._by_label[key][launch.turn % count]
        return self._outer.measurement_of(launch, gpu, order) if self._outer else None

    def selecting(self, name: str, order: int, *, by_kernel: bool = False) -> Iterator[Entry]:
        if self._outer:
            yield from self._outer.selecting(name, order, by_kernel=by_kernel)
        for histories in (self._by_kernel if by_kernel else self._by_range).selecting(name):
            for history in histories.values():
                if place := bisect_right(history, order, key=_ORDER):
                    yield history[place - 1]


class Statements(NamedTuple):
    """What holds for one range. Of two entries on one quantity or metric, the later."""

    name: str
    """Seeds what is not stated."""
    work: dict[str, Any]
    pins: tuple[tuple[Pin, float], ...] = ()
    measurements: tuple[Measurement, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    launched: Work = {}  # noqa: RUF012 (never changed)
    """What was seen of its work. Declarations hold over it."""
    kept: tuple[str, ...] = ()
    """The quantities that were seen, which pins move last."""

    @classmethod
    def of(cls, name: str, entries: Iterable[Entry], turn_of: Callable[[Entry], int]) -> "Statements":
        work, pins, measurements, declarations = dict[str, Any](), [], [], []
        for entry in sorted(entries, key=_ORDER):
            turn = turn_of(entry) if entry.takes_turns else 0
            if isinstance(entry, Declaration):
                work.update((name, values[turn % len(values)]) for name, values in entry.quantities.items())
                declarations.append(entry)
            elif isinstance(entry, Pin):
                pins.append((entry, entry.values[turn % len(entry.values)]))
            elif isinstance(entry, Measurement):
                measurements.append(entry)
        return cls(name, work, tuple(pins), tuple(measurements), tuple(declarations))

    @property
    def key(self) -> Hashable:
        """Equal for statements that give the same values from the same entries."""
        stated = (*self.work.items(), *self.pins, *self.measurements, *self.declarations)
        return (self.name, tuple(self.launched.items()), stated)


@dataclass(frozen=True)
class Moment(Shared):
    """A workload as it stood at one time, on one GPU. Values are a pure function of this, the ranges and the metric."""

    workload: Workload
    order: int
    gpu: int
    twin: int
    device: Device
    rounds_back: int = 0
    """1 to have lists give what the round that ended last got."""

    @property
    def seed(self) -> str:
        return f"{self.workload.seed} {self.device.name}" + (f" {self.twin}" if self.twin else "")

    def statements(self, path: RangePath, sample: int | None = None) -> Statements:
        """`sample` is its number, from 1, which lists go by in place of the rounds."""
        turns = self.turns(path, None if sample is None else sample - 1)
        return Statements.of(spell(path), self.entries(path), turns)

    def of_launch(
        self,
        launch: Launch,
        range_name: str,
        of_range: Sequence[Entry] = (),
        turns: Callable[[Entry], int] | None = None,
    ) -> Statements:
        """With the entries and the turns of its range, where the range holds nothing else."""
        of_kernel, name = self._of_kernels([launch.kernel], range_name), spellings(launch.kernel)[-1]
        entries = {entry: None for entry in (*of_kernel, *of_range) if not _is_about_another(entry, name)}
        if not any(isinstance(entry, Measurement) for entry in entries):
            measured = self.workload.measurement_of(launch, self.gpu, self.order)
            entries |= {measured: None} if measured else {}
        stated = Statements.of(
            launch.kernel, entries, lambda entry: turns(entry) if turns and entry not in of_kernel else launch.turn
        )
        blocks, threads = launch.blocks, launch.block_threads
        grid = (blocks, blocks * threads, blocks * -(-threads // _WARP_THREADS), 1)
        return stated._replace(launched=dict(zip(GRID, grid, strict=True)), kept=GRID)

    def turns(self, path: RangePath, fixed: int | None) -> Callable[[Entry], int]:
        """Which value of its list an entry gives. Unless that is `fixed`, it goes by the rounds."""

        def by_rounds(entry: Entry) -> int:
            return max(self.workload.rounds_between(self.gpu, path, entry.order, self.order) - self.rounds_back, 0)

        return by_rounds if fixed is None else lambda _: fixed

    def entries(self, path: RangePath, *, by_label: bool = True) -> list[Entry]:
        """`by_label`: the range is taken to be the kernel that was measured for it."""
        name = spell(path)
        entries = [
            entry for entry in self.workload.selecting(name, self.order) if entry.selector.gpu in (None, self.gpu)
        ]
        labels = [entry.label for entry in entries if by_label and isinstance(entry, Measurement) and entry.label]
        return [*entries, *self._of_kernels([path[-1], *labels], name)]

    def _of_kernels(self, kernels: Iterable[str], range_name: str) -> dict[Entry, None]:
        if not self.workload.selects_kernels:
            return {}
        return {
            entry: None
            for kernel in kernels
            for spelling in spellings(kernel)
            for entry in self.workload.selecting(spelling, self.order, by_kernel=True)
            if entry.selector.gpu in (None, self.gpu) and selects(entry.selector.range, range_name)
        }


def _is_about_another(entry: Entry, kernel: str) -> bool:
    """Whether it has measurements of a range, from a kernel other than that with this bare name."""
    label = entry.label if isinstance(entry, Measurement) and entry.selector.kernel is None else None
    return bool(label and spellings(label)[-1:] != (kernel,))
