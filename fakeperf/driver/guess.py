"""The source of work that sees no submission, and infers each pass's command buffers from when they were recorded.

docs/submissions.md gives the rules in plain words.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fakeperf.driver.buffers import CommandBuffers, Take
from fakeperf.driver.frames import Run, as_recorded, is_ring, last_frame, nested, only_wrap, timed, unlike, wrapped
from fakeperf.driver.queues import Api, Queue, QueueId, Stream
from fakeperf.driver.ranges import Pushes
from fakeperf.driver.recording import Recording
from fakeperf.driver.sharing import share_of
from fakeperf.driver.tallies import Tallies

_REPEATS = "ranges that repeat could be several frames or parts of one"
_SHARED = "several queues could have run the same command buffers"
_REUSED = "command buffers of the last pass were taken to run again beside the new ones"
_LEFT_OUT = "command buffers from before the session were taken not to run beside its own ranges"
_REORDERED = "command buffers were taken to run in another order than they were recorded in"


class Guess(NamedTuple):
    runs: Sequence[Run] = ()
    doubt: str = ""
    """Why another guess, with other values, is about as likely."""
    certain: bool = True
    """Whether a client can be blamed for these ranges."""


class Reading(NamedTuple):
    """What a pass ran."""

    ranges: Recording
    pushes: Pushes
    """Those of the ranges. A pass that only replays the last has the very same, which spares working on them again."""
    guess: Guess = Guess()
    spent: Sequence[Take] = ()
    """The takes that ran, or that were frames before these."""
    passed_over: Sequence[Take] = ()
    contested: Sequence[Take] = ()
    tallies: Tallies | None = None
    """Where the driver saw all of it."""

    @property
    def may_be_anothers(self) -> bool:
        return self.guess.doubt == _SHARED


class _LastPass(NamedTuple):
    guess: Guess
    pushes: Pushes
    replayable: Recording | None
    """Its ranges, if they all came from the guess."""
    gaps: frozenset[int]
    gpu_index: int
    session_began: int
    began: int


class GuessedWork:
    def __init__(self, buffers: CommandBuffers) -> None:
        self._buffers = buffers
        self._last: dict[QueueId, _LastPass] = {}
        self._contested: set[Take] = set()
        """What a pass left to another queue for no better reason than their order."""

    def wants_gap(self, queue: Queue, stream: Stream) -> bool:
        """Whether command buffers could run before the pop that comes now."""
        if queue.id.api is Api.CUDA:
            return False
        if not stream.gaps or self._buffers.last_call > stream.gaps[-1].call_number:
            return True
        return queue.id in self._last and stream.pops in self._last[queue.id].gaps

    def read(self, queue: Queue, stream: Stream, rivals: Sequence[Queue], *, mid_round: bool) -> Reading:
        """Changes nothing, so that a pass whose end is refused can be read again."""
        others = {rival: self._last_in_session(rival) for rival in rivals}
        unfed = [rival for rival, last in others.items() if not (last and _has_content(last.guess))]
        waiting = [take for take in self._buffers.waiting if take.api is queue.id.api]
        takes, contested = share_of(queue, rivals, unfed, waiting)
        inside = [take for take in takes if take.last_call > stream.began]
        between = unlike([take for take in takes if queue.began < take.last_call < stream.began], inside)
        stale = unlike([take for take in takes if take.last_call < queue.began], [*inside, *between])
        wrappers, content = (inside, []) if only_wrap(inside) else ([], inside)
        last = self._last_in_session(queue)

        if content or between:
            guesses = _recorded_in_session(between, content, stream)
            guesses += self._with_reused(guesses[0], last, mid_round) if last else []
        elif last:
            guesses = [_replay(last.guess, last.guess.runs)]
        elif unseen := [take for take in stale if queue.id not in take.passed_over]:
            guesses, stale = _recorded_before_session(unseen, stream), [take for take in stale if take not in unseen]
        else:
            guesses = [self._of_earlier_session(queue, alone=not wrappers and stream.empty)]
        around = timed(as_recorded(wrappers), stream)
        guesses = [guess._replace(runs=wrapped(guess.runs, around)) for guess in guesses]
        guess, ranges, pushes = _choose(guesses, stream, last)

        disputed = contested or any(other and other.guess.doubt == _SHARED for other in others.values())
        starved = disputed and not _has_content(guess)
        if starved or not self._contested.union(contested).isdisjoint(run.take for run in guess.runs):
            guess = guess._replace(doubt=_SHARED, certain=False)
        elif not (guess.doubt or rivals) and any(_may_be_static(take, queue) for take in stale):
            guess = guess._replace(doubt=_LEFT_OUT)
        return Reading(ranges, pushes, guess, [*set(takes).difference(stale)], stale, contested)

    def commit(self, queue: Queue, stream: Stream, reading: Reading) -> None:
        guess = reading.guess
        for take in reading.spent:
            self._buffers.ran(take)
        for take in reading.passed_over:
            take.passed_over.setdefault(queue.id, queue.began)
        for run in guess.runs:
            run.take.home = None if reading.may_be_anothers else queue.id
        self._contested = {take for take in (*self._contested, *reading.contested) if take in self._buffers.waiting}
        replayable, gaps = reading.ranges if stream.untouched else None, frozenset(run.gap for run in guess.runs)
        gpu = queue.seat.gpu.index
        self._last[queue.id] = _LastPass(guess, reading.pushes, replayable, gaps, gpu, queue.began, stream.began)

    def _last_in_session(self, queue: Queue) -> _LastPass | None:
        last = self._last.get(queue.id)
        return last if last and last.session_began == queue.began else None

    def _with_reused(self, fresh: Guess, last: _LastPass, mid_round: bool) -> list[Guess]:
        intact = [run.take for run in last.guess.runs if self._buffers.latest.get(run.take.buffer) is run.take]
        spare = set(unlike(intact, [run.take for run in fresh.runs]))
        # Between rounds a frame may change, so what was recorded inside the last pass is taken to be gone.
        reused = [
            run for run in last.guess.runs if run.take in spare and (mid_round or run.take.last_call < last.began)
        ]
        return [Guess([*reused, *fresh.runs], _REUSED, certain=False)] if reused else []

    def _of_earlier_session(self, queue: Queue, *, alone: bool) -> Guess:
        """For a first pass with nothing recorded for it. `alone`: it has no ranges of its own either."""
        if last := self._last.get(queue.id):
            runs = [run for run in last.guess.runs if alone or run.lasting]
            if not runs and any(run.take.last_call < last.began for run in last.guess.runs):
                return Guess(doubt=_LEFT_OUT)
            return _replay(last.guess, runs) if runs else Guess()
        for other, last in self._last.items():
            runs = [run for run in last.guess.runs if run.lasting]
            if runs and alone and (other.api, last.gpu_index) == (queue.id.api, queue.seat.gpu.index):
                return _replay(Guess(doubt=_SHARED, certain=False), runs)
        return Guess()


def _recorded_in_session(between: list[Take], inside: list[Take], stream: Stream) -> list[Guess]:
    own = as_recorded(inside)
    if not _repeats(between):
        return [Guess(timed([*as_recorded(between), *own], stream), certain=not is_ring(inside))]
    readings = [as_recorded(between), last_frame(between)][:: -1 if is_ring(between) else 1]
    return [Guess(timed([*runs, *own], stream), _REPEATS, certain=False) for runs in readings]


def _recorded_before_session(takes: list[Take], stream: Stream) -> list[Guess]:
    def lasting(runs: list[Run]) -> list[Run]:
        return [run._replace(lasting=True) for run in timed(runs, stream)]

    if not _repeats(takes):
        return [Guess(lasting(as_recorded(takes)), certain=len(takes) == 1)]
    return [Guess(lasting(runs), _REPEATS, certain=False) for runs in (last_frame(takes), as_recorded(takes))]


def _has_content(guess: Guess) -> bool:
    return any(run.ranges.has_whole_range for run in guess.runs)


def _repeats(takes: list[Take]) -> bool:
    return any(take.laps > 1 for take in takes) or is_ring(takes)


def _replay(earlier: Guess, runs: Sequence[Run]) -> Guess:
    runs = [run._replace(lasting=True) for run in runs if not run.take.discarded]
    doubt = "" if earlier.doubt == _LEFT_OUT else earlier.doubt
    # Alike buffers that are recorded once are more often a ring than parts of one frame.
    return Guess(runs, doubt or _REPEATS * is_ring([run.take for run in runs]), earlier.certain)


def _may_be_static(take: Take, queue: Queue) -> bool:
    first_passed_over = take.passed_over.get(queue.id, queue.began)
    return first_passed_over == queue.began and take.laps == 1 and take.lap.has_whole_range


def _choose(guesses: list[Guess], stream: Stream, last: _LastPass | None) -> tuple[Guess, Recording, Pushes]:
    """The first guess that balances and is like the last pass, else the first that balances, else the first."""
    reordered = (Guess(nested(guess.runs), _REORDERED, certain=False) for guess in guesses)
    tried = []
    for guess in (*guesses, *reordered):
        if last and last.replayable and stream.untouched and _recordings(guess) == _recordings(last.guess):
            ranges, pushes = last.replayable, last.pushes
        else:
            ranges = stream.filled((run.gap, run.ranges) for run in guess.runs)
            pushes = ranges.pushes()
        if ranges.balanced and (not last or pushes is last.pushes or pushes == last.pushes):
            return guess, ranges, pushes
        tried.append((guess, ranges, pushes))
    return next((choice for choice in tried if choice[1].balanced), tried[0])


def _recordings(guess: Guess) -> list[Recording]:
    """They compare by identity, which will do since none changes once it has run."""
    return [run.ranges for run in guess.runs]
