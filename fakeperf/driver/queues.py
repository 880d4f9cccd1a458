"""Queues, and the ordered stream of work that one runs during a pass."""

import bisect
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from fakeperf.driver.commands import Mark
from fakeperf.driver.ranges import RangePath
from fakeperf.driver.recording import Recording
from fakeperf.driver.seat import Seat
from fakeperf.driver.strays import Strays
from fakeperf.driver.tallies import Tally


class Api(StrEnum):
    """What a queue or command buffer belongs to. The values are NVPW's spellings."""

    CUDA = "CUDA"
    VK = "VK"
    OPENGL = "OpenGL"
    EGL = "EGL"
    D3D11 = "D3D11"
    D3D12 = "D3D12"


class QueueId(NamedTuple):
    api: Api
    handle: int


class Gap(NamedTuple):
    """A place for command buffers that nobody was seen to submit: just before a pop on the queue."""

    pops: int
    """How many pops came before."""
    call_number: int


END = -1
"""In place of a gap's `pops`: after all else in the pass."""


class Stream:
    """One pass's work in order: pieces of it, with a gap between each two."""

    def __init__(self, call_number: int) -> None:
        self.began = call_number
        self.pops = 0
        self.gaps: list[Gap] = []
        self.tail = Recording()
        """The piece that new work joins."""
        self.misdirected: int | None = None
        """A queue with no pass that ranges were submitted to meanwhile."""
        self.tallies: dict[RangePath, Tally] = {}
        self.ran: list[tuple[int, int, int, Recording]] | None = None
        """Once the pass has ended, each guessed run: its gap, its buffer, its take's first call, and its ranges."""
        self._pieces = [self.tail]

    @property
    def empty(self) -> bool:
        return not any(piece.pushes() for piece in self._pieces)

    @property
    def untouched(self) -> bool:
        """Whether it has had no push and no pop."""
        return not self.gaps and self.tail.balanced and not self.tail.has_whole_range

    def run(self, step: Mark | Tally) -> None:
        if not isinstance(step, Mark):
            if self.tail.open:
                self.tallies.setdefault(self.tail.open[-1][0], Tally()).update(step)
        elif step.name is None:
            self.tail.pop(step.origin)
        else:
            self.tail.push(step.name, step.origin)

    def leave_gap(self, call_number: int) -> None:
        self.gaps.append(Gap(self.pops, call_number))
        self.tail = Recording()
        self._pieces.append(self.tail)

    def gap_after(self, call_number: int) -> int:
        place = bisect.bisect(self.gaps, call_number, key=lambda gap: gap.call_number)
        return self.gaps[place].pops if place < len(self.gaps) else END

    def filled(self, buffers: Iterable[tuple[int, Recording]] = ()) -> Recording:
        """The whole pass, with each recording in the gap that it names."""
        inserted: dict[int, list[Recording]] = {**{gap.pops: [] for gap in self.gaps}, END: []}
        for pops, recording in buffers:
            inserted.get(pops, inserted[END]).append(recording)
        pairs = zip(self._pieces, inserted.values(), strict=True)
        return Recording.joined(part for piece, after in pairs for part in (piece, *after))


class Queue:
    """A queue or context, for as long as a session profiles it."""

    def __init__(self, id_: QueueId, seat: Seat, call_number: int, thread: int) -> None:
        self.id = id_
        self.seat = seat
        self.began = call_number
        self.thread = thread
        """The one that last began its session or a pass."""
        self.stream: Stream | None = None
        """While a pass runs."""
        self.strays: Strays | None = None
        """Where the driver sees its submissions."""
