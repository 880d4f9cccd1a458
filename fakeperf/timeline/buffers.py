"""Command buffers: a track for each, with what was recorded, which is drawn again on the queue that runs it."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from fakeperf.driver.commands import Commands
from fakeperf.driver.observed import Observed
from fakeperf.driver.queues import Api
from fakeperf.driver.recording import Recording
from fakeperf.driver.rules import NOT_RECORDING
from fakeperf.driver.work import Queues
from fakeperf.timeline.axis import Place
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.tracks import Label, Level, Track

COMMAND_BUFFER = "command buffer"

_RUNS_ON = "open at the buffer's end"
"""No mistake, since another buffer can close it."""


class _Command(NamedTuple):
    depth_change: int
    label: Label

    def draw(self, track: Track, place: Place) -> None:
        if self.depth_change > 0:
            track.open(place, Level.RANGE, self.label)
        elif self.depth_change < 0:
            track.pop(place, self.label)
        else:
            track.point(place, self.label)


class _Recorded:
    """What a buffer was given since it last started afresh."""

    def __init__(self, track: Track, api: Api) -> None:
        self.track = track
        self.api = api
        self.commands: list[_Command | _Executed] = []


class _Executed(NamedTuple):
    """A secondary buffer as it was then. It is not copied, since many primaries can hold one."""

    recorded: _Recorded
    length: int


def _flattened(recorded: _Recorded, last: int | None) -> Iterator[tuple[_Recorded, _Command]]:
    """Its commands, or the `last` ones, each with the buffer that it was recorded in."""
    own = recorded.commands if last is None else recorded.commands[max(len(recorded.commands) - last, 0) :]
    stack: list[tuple[_Recorded, Iterator[_Command | _Executed]]] = [(recorded, iter(own))]
    while stack:
        holder, commands = stack[-1]
        if (command := next(commands, None)) is None:
            stack.pop()
        elif isinstance(command, _Executed):
            stack.append((command.recorded, islice(command.recorded.commands, command.length)))
        else:
            yield holder, command


class Buffers:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._observed = client.process.state(Observed)
        self._recorded: dict[Hashable, _Recorded] = {}
        """By the Commands that the Vulkan driver saw, or else by the buffer and the first call of its take."""
        self._latest: dict[int, tuple[_Recorded, Place]] = {}
        """For each buffer, with the place of its last command."""

    def is_observed(self, buffer: int) -> bool:
        return buffer in self._observed.buffers

    def push(self, seen: Seen, api: Api, buffer: int, label: Label) -> None:
        self._record(seen, api, buffer, _Command(1, label))

    def pop(self, seen: Seen, api: Api, buffer: int) -> None:
        self._record(seen, api, buffer, _Command(-1, seen.label("pop", "pop")))

    def add(self, seen: Seen, buffer: int, label: Label) -> None:
        """A command that is no range. Only the Vulkan driver shows when it runs."""
        if self.is_observed(buffer):
            self._record(seen, Api.VK, buffer, _Command(0, label))
        else:
            self._track(buffer).point(seen.place, label)

    def execute(self, seen: Seen, primary: int, secondaries: Iterable[int]) -> None:
        self.add(seen, primary, seen.label("work", "ExecuteCommands"))
        if holder := self._current(primary):
            for inner in filter(None, map(self._current, secondaries)):
                holder.commands.append(_Executed(inner, len(inner.commands)))

    def submit(self, place: Place, queue: int, buffers: Sequence[int], how: str) -> None:
        for recorded in filter(None, map(self._current, buffers)):
            self._run(place, self._client.queue(recorded.api, queue), recorded, how)

    def state_submission(self, place: Place, queue: int, buffers: Sequence[int]) -> None:
        """As the emulator does, it ignores one that the driver sees for itself."""
        if queue not in self._observed.queues:
            self.submit(place, queue, [buffer for buffer in buffers if not self.is_observed(buffer)], "stated")

    def run_guessed(self, place: Place, queue: Track, buffer: int, first_call: int, ranges: Recording) -> None:
        """`ranges` are the take's last frame, or all of it."""
        if recorded := self._recorded.get((buffer, first_call)):
            count = 2 * sum(ranges.pushes().values()) - len(ranges.open) + ranges.stray_pops
            self._run(place, queue, recorded, "guessed", last=count)

    def _run(self, place: Place, queue: Track, recorded: _Recorded, how: str, last: int | None = None) -> None:
        axis = self._client.axis
        for holder, (depth_change, label) in _flattened(recorded, last):
            if axis.full:
                return
            facts = {**label.facts, "recorded in": holder.track.name, "submission": how}
            _Command(depth_change, label._replace(facts=facts)).draw(queue, axis.insert(place))

    def _track(self, buffer: int) -> Track:
        return self._client.track(f"{COMMAND_BUFFER} ({buffer:#x})")

    def _key(self, buffer: int) -> Commands | tuple[int, int] | None:
        if self.is_observed(buffer):
            return self._observed.buffers[buffer].commands
        take = self._client.process.state(Queues).take_of(buffer)
        return (buffer, take.first_call) if take else None

    def _current(self, buffer: int) -> _Recorded | None:
        return self._recorded.get(self._key(buffer))

    def _record(self, seen: Seen, api: Api, buffer: int, command: _Command) -> None:
        if (key := self._key(buffer)) is None:
            return
        if key not in self._recorded:
            self._end_recording(buffer)
            self._recorded[key] = _Recorded(self._track(buffer), api)
        recorded = self._recorded[key]
        command.draw(recorded.track, seen.place)
        if not any(violation.rule == NOT_RECORDING.id for violation in seen.call.violations):
            recorded.commands.append(command)
        self._latest[buffer] = (recorded, seen.place)

    def _end_recording(self, buffer: int) -> None:
        if buffer in self._latest:
            recorded, place = self._latest[buffer]
            recorded.track.close(place, Level.RANGE, _RUNS_ON)

    def finish(self) -> None:
        for buffer in self._latest:
            self._end_recording(buffer)
