"""Sessions, and the passes and samples in them.

A call's status does not tell what it did: some fail after they took effect, and some succeed and do nothing. So each
open session is looked at after each call of its process, and what has changed in it is drawn.
"""

from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Any

from fakeperf.core.process import Abandonable
from fakeperf.driver.queues import Stream
from fakeperf.gpa.objects import Session as GpaSession
from fakeperf.nvidia.profiler.cuda import CudaProfiler
from fakeperf.nvidia.profiler.session import RangeProfiler
from fakeperf.nvidia.sampler.session import Sampler
from fakeperf.nvidia.sampler.states import State as SamplerState
from fakeperf.nvpm.context import Context as NvpmContext
from fakeperf.nvpm.states import State as NvpmState
from fakeperf.timeline.axis import Place
from fakeperf.timeline.buffers import Buffers
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.tracks import LEFT_OPEN, NEVER_ENDED, Change, Label, Level, Track, Verb

_ENDING_CALLS = ("EndSession", "AbortSession", "Disable", "EndExperiment")


class Follower:
    """Draws one session."""

    name = "session"

    def __init__(self, track: Track) -> None:
        self.track = track

    def update(self, seen: Seen) -> None:
        """After any call, the one that ended the session included."""


class ProfilerFollower(Follower):
    def __init__(self, client: Client, profiler: RangeProfiler) -> None:
        context = profiler.context if isinstance(profiler, CudaProfiler) else None
        super().__init__(client.context("CUDA", context) if context else client.queue(*profiler.queue_id))
        self.profiler = profiler
        self.stream: Stream | None = None
        self._buffers = client.part(Buffers)
        self._pass = Label("pass", "pass", {})
        self._pops: list[Place] = []

    def update(self, seen: Seen) -> None:
        if (stream := self.profiler.queue.stream) is self.stream:
            return
        if self.stream:
            self._end_pass(seen, self.stream)
        if stream:
            self._pass = Label("pass", "pass", {"call": stream.began})
            self.track.open(seen.place, Level.PASS, self._pass)
        self.stream, self._pops = stream, []

    def pop(self, seen: Seen) -> None:
        self._pops.append(seen.place)
        self.track.add(seen.place, Change(Verb.POP, seen.label("pop", "pop")))

    def _end_pass(self, seen: Seen, stream: Stream) -> None:
        if stream.ran is None:
            self.track.close(seen.place, Level.PASS, LEFT_OPEN)
            return
        # Pops from before the timeline began have no place.
        pops = dict(enumerate(self._pops, stream.pops - len(self._pops)))
        gaps = {gap.pops for gap in stream.gaps}
        for gap, buffer, first_call, ranges in stream.ran:
            place = pops.get(gap, seen.place) if gap in gaps else seen.place
            self._buffers.run_guessed(place, self.track, buffer, first_call, ranges)
        replays = isinstance(self.profiler, CudaProfiler) and self.profiler.kernel_replay
        name = "all passes, by kernel replay" if replays else seen.record.detail
        self.track.close(seen.place, Level.PASS, label=self._pass._replace(name=name))


class _SamplerFollower(Follower):
    name = "sampling session"

    def __init__(self, client: Client, sampler: Sampler) -> None:
        super().__init__(client.track(f"sampler (GPU {sampler.gpu.index})"))
        self._sampler = sampler
        self._written = sampler.buffer.written
        self._since: Place | None = None
        """While it samples: where the next sample began."""

    def update(self, seen: Seen) -> None:
        written, state = self._sampler.buffer.written, self._sampler.state
        if self._since and written > self._written:
            first = self._written + 1
            name = f"sample {first}" if written == first else f"samples {first} to {written}"
            self.track.open(self._since, Level.RANGE, seen.label("sample", name))
            self.track.close(seen.place, Level.RANGE)
            self._since = seen.place
        if state is SamplerState.SAMPLING and not self._since:
            self.track.open(seen.place, Level.PASS, seen.label("pass", "sampling"))
            self._since = seen.place
        elif state is not SamplerState.SAMPLING and self._since:
            self.track.close(seen.place, Level.PASS)
            self._since = None
        self._written = written


class _ExperimentFollower(Follower):
    name = "experiment"

    def __init__(self, client: Client, context: NvpmContext) -> None:
        super().__init__(client.context("NVPM", context))
        self._context = context
        self._in_pass = self._in_object = False

    def update(self, seen: Seen) -> None:
        state, experiment = self._context.state, self._context.experiment
        in_pass, in_object = state in (NvpmState.IN_PASS, NvpmState.IN_OBJECT), state is NvpmState.IN_OBJECT
        if in_pass and not self._in_pass:
            self.track.open(seen.place, Level.PASS, seen.label("pass", f"pass {experiment.next_pass}"))
        if in_object and not self._in_object:
            self.track.open(seen.place, Level.RANGE, seen.label("range", f"object {experiment.open_object}"))
        if state is NvpmState.IN_PASS and self._in_object:
            self.track.close(seen.place, Level.RANGE)
        if state is NvpmState.IN_EXPERIMENT and self._in_pass:
            self.track.close(seen.place, Level.PASS)
        self._in_pass, self._in_object = in_pass, in_object


def _follow_gpa(client: Client, session: GpaSession) -> Follower:
    return Follower(client.context("GPA", session.context))


_FOLLOWERS: dict[type, Callable[[Client, Any], Follower]] = {
    RangeProfiler: ProfilerFollower,
    Sampler: _SamplerFollower,
    NvpmContext: _ExperimentFollower,
    GpaSession: _follow_gpa,
}


class Sessions:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._followed: dict[Abandonable, Follower] = {}
        self._has_looked = False

    @property
    def profilers(self) -> Iterator[ProfilerFollower]:
        return (follower for follower in self._followed.values() if isinstance(follower, ProfilerFollower))

    def update(self, seen: Seen) -> None:
        self._follow_new(seen)
        for session, follower in list(self._followed.items()):
            follower.update(seen)
            # The garbage collector can make a call in the middle of this one, which may have seen the end already.
            if session not in self._client.process.sessions and session in self._followed:
                ending = "" if seen.record.function.endswith(_ENDING_CALLS) else LEFT_OPEN
                self._followed.pop(session).track.close(seen.place, Level.SESSION, ending)

    def abandoned(self) -> list[Abandonable]:
        return [session for session in self._followed if session not in self._client.process.sessions]

    def abandon(self, session: Abandonable, place: Place) -> None:
        self._followed.pop(session).track.close(place, Level.SESSION, NEVER_ENDED)

    def _follow_new(self, seen: Seen) -> None:
        """Those that this call began, or at the first call all that are open."""
        latest_first = reversed(self._client.process.sessions.items())
        first = seen.record.number if self._has_looked else 0
        for session, hold in list(takewhile(lambda item: item[1].origin.number >= first, latest_first)):
            follow = next((follow for kind, follow in _FOLLOWERS.items() if isinstance(session, kind)), None)
            if follow and session not in self._followed:
                follower = self._followed[session] = follow(self._client, session)
                label = Label("session", follower.name, {"call": hold.origin.number})
                follower.track.open(seen.place, Level.SESSION, label)
        self._has_looked = True
