"""Command buffers. Nothing shows where a client resets one, so this decides where each recording begins."""

from collections.abc import Callable

from fakeperf.core.call import Call
from fakeperf.driver.queues import Api, QueueId
from fakeperf.driver.recording import Recording


class Take:
    """What one buffer was given since it was last seen to start afresh. That can be many frames.

    A lap is what one frame looks like: the next begins when an outermost name comes again.
    """

    def __init__(self, api: Api, buffer: int, call: Call, first: str | None) -> None:
        self.api = api
        self.buffer = buffer
        self.thread = call.thread
        self.first_command = first
        self.first_call = self.last_call = self.lap_began = call.number
        self.lap = Recording()
        self.laps = 1
        self.sealed = False
        """The buffer's next command begins another take."""
        self.delimited = False
        """It began at a reset, so its laps are not frames."""
        self.discarded = False
        self.replaced_names: frozenset[str | None] = frozenset()
        """The `names` of the take that it overwrote, if that never ran."""
        self.home: QueueId | None = None
        """The queue that the buffer last ran on."""
        self.passed_over: dict[QueueId, int] = {}
        """For each queue that ran a pass without it, the call that began the first such session."""
        self.levelled = 0
        """`CommandBuffers.levelled` at its last command."""
        self._earlier_laps = Recording()

    @property
    def whole(self) -> Recording:
        return self.lap if self.laps == 1 else Recording.joined([self._earlier_laps, self.lap])

    @property
    def names(self) -> frozenset[str | None]:
        """Its outermost ranges, and None if it closes another buffer's. Frames share these."""
        whole = self.whole
        return frozenset([*(path[0] for path in whole.pushes()), *[None] * bool(whole.stray_pops)])

    def begin_lap(self, call_number: int) -> None:
        self.lap.empty_into(self._earlier_laps)
        self.laps, self.lap_began = self.laps + 1, call_number


class CommandBuffers:
    def __init__(self) -> None:
        self.latest: dict[int, Take] = {}
        self.waiting: dict[Take, None] = {}
        """The takes that have not run, oldest first."""
        self.last_call = 0
        self._reset: set[int] = set()
        self._depth = 0
        self.levelled = 0
        """How often the pops of all buffers together have caught up with their pushes."""

    def knows(self, buffer: int) -> bool:
        return buffer in self.latest or buffer in self._reset

    def record(self, call: Call, api: Api, buffer: int, name: str | None, keeps: Callable[[Take], bool]) -> None:
        """Push `name`, or with None pop. `keeps` says whether a take that this overwrites has run in a pass by now."""
        take = self.latest.get(buffer)
        if take is None or take.sealed or take.api is not api or self._starts_again(take, name):
            take = self._begin(Take(api, buffer, call, name), keeps)
        if name is None:
            take.lap.pop(call.origin)
        else:
            if not take.delimited and take.lap.comes_round(name):
                take.begin_lap(call.number)
            take.lap.push(name, call.origin)
        self.last_call = take.last_call = call.number
        take.levelled = self.levelled
        self._depth += -1 if name is None else 1
        self.levelled += not self._depth

    def _starts_again(self, take: Take, name: str | None) -> bool:
        """A buffer that opens or closes a range of other buffers starts again once that range is complete."""
        spans = take.lap.open or take.lap.stray_pops
        return bool(spans) and take.levelled != self.levelled and name == take.first_command and not take.delimited

    def seal_if_complete(self, take: Take) -> None:
        take.sealed |= take.lap.balanced or take.levelled != self.levelled

    def _begin(self, take: Take, keeps: Callable[[Take], bool]) -> Take:
        buffer = take.buffer
        if (old := self.latest.get(buffer)) and old.api is take.api:
            take.home = old.home
            if old in self.waiting and not keeps(old):
                take.replaced_names = old.names
                del self.waiting[old]
        take.delimited = buffer in self._reset
        self._reset.discard(buffer)
        self.latest[buffer], self.waiting[take] = take, None
        return take

    def reset(self, buffer: int) -> None:
        if take := self.latest.pop(buffer, None):
            take.discarded = True
            self.waiting.pop(take, None)
        self._reset.add(buffer)

    def ran(self, take: Take) -> None:
        take.sealed = True
        self.waiting.pop(take, None)

    def forget_depth(self) -> None:
        """So that one unbalanced pass does not hide where the frames after it end."""
        self._depth = 0
