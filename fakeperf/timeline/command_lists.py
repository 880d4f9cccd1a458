"""GPA's command lists and samples. GPA has no call that begins a pass, so each list is drawn as a part of its pass."""

from collections import defaultdict
from heapq import heappop, heappush

from fakeperf.driver.queues import Api
from fakeperf.gpa.objects import CommandList, Context
from fakeperf.timeline.buffers import Buffers
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.tracks import LEFT_OPEN, Label, Level, Track

_TO_BE_CONTINUED = "open at the list's end"
"""No mistake, since another list can continue it."""


class _OpenList:
    def __init__(self, context: Context, row: int, track: Track, buffer: int) -> None:
        self.context = context
        self.row = row
        self.track = track
        self.buffer = buffer
        """Its Vulkan command buffer if the driver sees that, or else 0."""
        self.in_sample = False


class _Rows:
    """Lists that are open at once need a track each. The first is the context's own."""

    def __init__(self) -> None:
        self.count = 0
        self.free: list[int] = []

    def take(self) -> int:
        if self.free:
            return heappop(self.free)
        self.count += 1
        return self.count - 1


class CommandLists:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._buffers = client.part(Buffers)
        self._open: dict[int, _OpenList] = {}
        self._rows: defaultdict[Context, _Rows] = defaultdict(_Rows)

    def begin(self, seen: Seen) -> None:
        handle = seen.call.memory.read_value(seen.argument(4), "P")
        if not (commands := seen.call.find(handle, CommandList)):
            return  # A logging callback has deleted or reset its session.
        context = commands.session.context
        row, track = self._rows[context].take(), self._client.context("GPA", context)
        if row:
            track = self._client.track(f"{track.name}, another list", (context, row))
        name = f"pass {commands.pass_.index}" + ", secondary list" * commands.secondary
        track.open(seen.place, Level.PASS, seen.label("pass", name))
        self._open[handle] = _OpenList(context, row, track, seen.argument(2) if commands.seen else 0)

    def end(self, seen: Seen) -> None:
        if commands := self._open.pop(seen.argument(0), None):
            self._end_sample(seen, commands, _TO_BE_CONTINUED)
            commands.track.close(seen.place, Level.PASS)
            heappush(self._rows[commands.context].free, commands.row)

    def begin_sample(self, seen: Seen) -> None:
        self._begin_sample(seen, seen.label("sample", f"sample {seen.argument(0)}"))

    def continue_sample(self, seen: Seen) -> None:
        self._begin_sample(seen, seen.label("sample", f"sample {seen.argument(0)}, continued"))

    def end_sample(self, seen: Seen) -> None:
        if commands := self._open.get(seen.argument(0)):
            self._end_sample(seen, commands, "")

    def copy_samples(self, seen: Seen) -> None:
        if primary := self._open.get(seen.argument(1)):
            primary.track.point(seen.place, seen.label("sample", "copied samples", count=seen.argument(2)))

    def forget_dead(self, seen: Seen) -> None:
        """After a call that can destroy lists."""
        for handle in [handle for handle in self._open if not seen.call.find(handle, CommandList)]:
            commands = self._open.pop(handle)
            commands.track.close(seen.place, Level.PASS, LEFT_OPEN)
            heappush(self._rows[commands.context].free, commands.row)

    def _begin_sample(self, seen: Seen, label: Label) -> None:
        if commands := self._open.get(seen.argument(1)):
            commands.track.open(seen.place, Level.RANGE, label)
            commands.in_sample = True
            if commands.buffer:
                self._buffers.push(seen, Api.VK, commands.buffer, label)

    def _end_sample(self, seen: Seen, commands: _OpenList, ending: str) -> None:
        if commands.in_sample:
            commands.track.close(seen.place, Level.RANGE, ending)
            commands.in_sample = False
            if commands.buffer:
                self._buffers.pop(seen, Api.VK, commands.buffer)
