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
from fakeperf.timeline.tracks import Change, Label, Level, Track, Verb

COMMAND_BUFFER = "command buffer"

_RUNS_ON = "open at the buffer's end"
"""No mistake, since another buffer can close it."""


class _Recorded:
    """What a buffer was given since it last started afresh."""

    def __init__(self, track: Track, api: Api) -> None:
        self.track = track
        self.api = api
        self.commands: list[Change | _Part] = []
        self.steps = 0
        """How many commands it runs, those of its secondary buffers included."""

    def so_far(self) -> "_Part":
        return _Part(self, range(len(self.commands)), self.steps)


class _Part(NamedTuple):
    """Some commands of a buffer. They are never copied, since many primaries and submissions can hold them."""

    recorded: _Recorded
    places: range
    steps: int

    def changes(self, how: str) -> Iterator[Change]:
        stack = [(self.recorded, iter(self.places))]
        while stack:
            holder, places = stack[-1]
            if (place := next(places, None)) is None:
                stack.pop()
            elif isinstance(command := holder.commands[place], _Part):
                stack.append((command.recorded, iter(command.places)))
            elif label := command.label:
                facts = {**label.facts, "recorded in": holder.track.name, "submission": how}
                yield Change(command.verb, label._replace(facts=facts))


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
        self._record(seen, api, buffer, Change(Verb.OPEN, label))

    def pop(self, seen: Seen, api: Api, buffer: int) -> None:
        self._record(seen, api, buffer, Change(Verb.POP, seen.label("pop", "pop")))

    def add(self, seen: Seen, buffer: int, label: Label) -> None:
        """A command that is no range. Only the Vulkan driver shows when it runs."""
        if self.is_observed(buffer):
            self._record(seen, Api.VK, buffer, Change(Verb.POINT, label))
        else:
            self._track(buffer).point(seen.place, label)

    def execute(self, seen: Seen, primary: int, secondaries: Iterable[int]) -> None:
        self.add(seen, primary, seen.label("work", "ExecuteCommands"))
        if self.is_observed(primary) and (holder := self._current(primary)):
            for inner in filter(None, map(self._current, secondaries)):
                holder.commands.append(part := inner.so_far())
                holder.steps += part.steps

    def submit(self, place: Place, queue: int, buffers: Sequence[int], how: str) -> None:
        for recorded in filter(None, map(self._current, buffers)):
            self._run(place, self._client.queue(recorded.api, queue), recorded.so_far(), how)

    def state_submission(self, place: Place, queue: int, buffers: Sequence[int]) -> None:
        """As the emulator does, it ignores one that the driver sees for itself."""
        if queue not in self._observed.queues:
            self.submit(place, queue, [buffer for buffer in buffers if not self.is_observed(buffer)], "stated")

    def run_guessed(self, place: Place, queue: Track, buffer: int, first_call: int, ranges: Recording) -> None:
        """`ranges` are the take's last frame, or all of it."""
        if recorded := self._recorded.get((buffer, first_call)):
            count = 2 * sum(ranges.pushes().values()) - len(ranges.open) + ranges.stray_pops
            places = range(max(len(recorded.commands) - count, 0), len(recorded.commands))
            self._run(place, queue, _Part(recorded, places, len(places)), "guessed")

    def _run(self, place: Place, queue: Track, part: _Part, how: str) -> None:
        first, steps = self._client.axis.insert(place, part.steps)
        if steps:
            queue.add(first, lambda: islice(part.changes(how), steps))

    def _track(self, buffer: int) -> Track:
        return self._client.track(f"{COMMAND_BUFFER} ({buffer:#x})")

    def _key(self, buffer: int) -> Commands | tuple[int, int] | None:
        if self.is_observed(buffer):
            return self._observed.buffers[buffer].commands
        take = self._client.process.state(Queues).take_of(buffer)
        return (buffer, take.first_call) if take else None

    def _current(self, buffer: int) -> _Recorded | None:
        return self._recorded.get(self._key(buffer))

    def _record(self, seen: Seen, api: Api, buffer: int, command: Change) -> None:
        if (key := self._key(buffer)) is None:
            return
        if key not in self._recorded:
            self._end_recording(buffer)
            self._recorded[key] = _Recorded(self._track(buffer), api)
        recorded = self._recorded[key]
        recorded.track.add(seen.place, command)
        if not any(violation.rule == NOT_RECORDING.id for violation in seen.call.violations):
            recorded.commands.append(command)
            recorded.steps += 1
        self._latest[buffer] = (recorded, seen.place)

    def _end_recording(self, buffer: int) -> None:
        if buffer in self._latest:
            recorded, place = self._latest[buffer]
            recorded.track.close(place, Level.RANGE, _RUNS_ON)

    def finish(self) -> None:
        for buffer in self._latest:
            self._end_recording(buffer)
