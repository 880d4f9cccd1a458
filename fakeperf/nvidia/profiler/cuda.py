"""The range profiler of a CUDA context, whose ranges hold kernel launches."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.process import Process
from fakeperf.driver.contexts import Context
from fakeperf.driver.launches import Launch
from fakeperf.driver.queues import Api, QueueId
from fakeperf.driver.ranges import RangePath, spell
from fakeperf.driver.seat import Seat
from fakeperf.driver.tallies import first_difference
from fakeperf.nvidia.dialect import Dialect
from fakeperf.nvidia.launches import Turns
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.profiler.rounds import Plan, Position
from fakeperf.nvidia.profiler.session import Progress, RangeProfiler
from fakeperf.nvidia.profiler.states import Event, State
from fakeperf.nvidia.profiler.trace_buffer import Room
from fakeperf.values.launches import Ran

Grids = dict[RangePath, Counter[tuple[str, int, int]]]


class _RoundStart(NamedTuple):
    """Each pass of a round replays the same launches, which are numbered as in the first."""

    auto_ranges: int
    turns: Counter[str]


class CudaProfiler(RangeProfiler):
    _round_start: _RoundStart

    def __init__(self, process: Process, key: int, dialect: Dialect, context: Context | None) -> None:
        """Without a `context`, as when libcuda is not emulated, no launch is seen and work is made up."""
        super().__init__(process, QueueId(Api.CUDA, key), dialect)
        self.context = context
        self.auto_ranges = False
        """Whether each launch is a range."""
        self.kernel_replay = False
        """Whether one run of a launch gives all passes."""
        self.paused = False
        """While it is, launches make no auto ranges."""
        self._turns = process.state(Turns)
        self._auto_count = 0
        self._first_grids: Grids | None = None

    def begin_session(self, call: Call, seat: Seat, room: Room) -> None:
        super().begin_session(call, seat, room)
        self._auto_count = 0
        if self.context:
            self.context.profiler = self

    def _close(self) -> None:
        super()._close()
        if self.context:
            self.context.profiler = None

    def lose_context(self, call: Call) -> None:
        call.flag(rules.SESSION_LEFT_OPEN, "ended a context whose profiling session was still open")
        call.end_session(self)
        self.abandon()

    def set_config(self, call: Call, plan: Plan) -> None:
        if self.kernel_replay:
            config = replace(plan.config, passes=(tuple(dict.fromkeys(chain(*plan.config.passes))),))
            plan = plan._replace(config=config, first_level=1, levels=1, asked=Position(0, 1))
        elif self.auto_ranges:
            # Auto ranges do not nest, and clients leave the levels at 0.
            asked = plan.asked._replace(level=plan.asked.level or 1)
            plan = plan._replace(first_level=plan.first_level or 1, levels=plan.levels or 1, asked=asked)
        super().set_config(call, plan)

    def begin_pass(self, call: Call) -> None:
        super().begin_pass(call)
        self._launches = {} if self.context else None
        turns = self._turns.on(self.seat.gpu)
        if self._rounds and self._rounds.under_way:
            self._auto_count = self._round_start.auto_ranges
            turns.clear()
            turns.update(self._round_start.turns)
        else:
            self._round_start, self._first_grids = _RoundStart(self._auto_count, turns.copy()), None

    def launched(self, call: Call, launch: Launch) -> None:
        if self.state is not State.IN_PASS or (self.auto_ranges and self.paused):
            return
        assert self._launches is not None
        assert self.queue.stream
        moment, ranges = self._nvidia.computer.workload.now(self.seat.gpu), self.queue.stream.tail
        if self.auto_ranges:
            ranges.push(name := str(self._auto_count), call.origin)
            ranges.pop(call.origin)
            self._launches[name,] = [Ran(launch, moment, self._auto_count)]
            self._auto_count += 1
        elif ranges.open:
            self._launches.setdefault(ranges.open[-1][0], []).append(Ran(launch, moment))

    def end_pass(self, call: Call) -> Progress:
        progress = super().end_pass(call)
        grids = {path: Counter(ran.launch[:3] for ran in some) for path, some in (self._launches or {}).items()}
        if self._first_grids is None:
            self._first_grids = grids
        elif not any(violation.rule == rules.RANGES_DIFFER.id for violation in call.violations):
            _compare(call, self._first_grids, grids)
        return progress

    def end_kernels(self, call: Call, address: int, size: int) -> None:
        """End and decode a pass that the client knows nothing of, and so cannot end again if this fails."""
        try:
            self.end_pass(call)
        finally:
            if self.state is State.IN_PASS:
                self.undergo(Event.END_PASS)
                self._queues.drop_pass(self.queue)
                self.paused = True
        self.decode_all(call, address, size)


def _compare(call: Call, first: Grids, latest: Grids) -> None:
    if difference := first_difference(first, latest):
        path, (kernel, blocks, threads), before, now = difference
        launches = f"{now} launches of {quote(kernel)} with {blocks} blocks of {threads} threads"
        message = f"ended a pass with {launches} in {quote(spell(path))}, where the round's first had {before}"
        call.flag(rules.LAUNCHES_DIFFER, message)
