"""A process's profiled queues, and the work that reaches them: seen by the driver, stated by a test, or guessed."""

import copy
from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.core.lifetimes import Scope, Scoped
from fakeperf.core.process import Process
from fakeperf.driver import rules, stated
from fakeperf.driver.buffers import CommandBuffers, Take
from fakeperf.driver.commands import Commands, Submission
from fakeperf.driver.guess import GuessedWork, Reading
from fakeperf.driver.host import Host
from fakeperf.driver.observed import Observed
from fakeperf.driver.queues import Api, Queue, QueueId, Stream
from fakeperf.driver.seat import Seat
from fakeperf.driver.strays import Strays


class _Sources:
    def __init__(self) -> None:
        self.buffers = CommandBuffers()
        self.guessed: GuessedWork | None = GuessedWork(self.buffers)
        """None from the first stated submission on."""


class Queues:
    def __init__(self, process: Process) -> None:
        host: Host = process.computer
        self._profiled: dict[QueueId, Queue] = {}
        self._observed = process.state(Observed)
        self._scopes = host.scopes
        self._scoped = Scoped(host.scopes, _Sources())
        self._in_scope: tuple[Scope | None, _Sources] = (None, self._scoped.value)

    @property
    def _sources(self) -> _Sources:
        """A test works on its own copy of what a wider fixture recorded."""
        if self._in_scope[0] is not self._scopes.current:
            if self._scoped.inherited:
                self._scoped.value = copy.deepcopy(self._scoped.value)
            self._in_scope = (self._scopes.current, self._scoped.value)
        return self._in_scope[1]

    def record(self, call: Call, api: Api, buffer: int, name: str | None) -> None:
        """Push `name` in a command buffer, or with None pop."""
        observed = self._observed
        if observed.devices and api is Api.VK and (commands := observed.commands_for_profiler(call, buffer)):
            commands.mark(name, call.origin)
            for queue in self._profiled.values():
                if queue.strays and not commands.discarded:
                    queue.strays.touch(commands, in_pass=queue.stream is not None)
        else:
            self._sources.buffers.record(call, api, buffer, name, self._has_run)

    def run(self, call: Call, queue: int, submitted: Sequence[Commands]) -> None:
        """A submission that the driver has seen."""
        target = self._profiled.get(QueueId(Api.VK, queue))
        stream, recordings = target.stream if target else None, []
        for step in (step for commands in submitted for step in commands.flattened()):
            if isinstance(step, Commands):
                recordings.append(step)
            elif stream:
                stream.run(step)
        submission = Submission(queue, call.origin, in_pass=stream is not None)
        for commands in recordings:
            commands.submission = submission
            for each in self._profiled.values() if commands.first_pushes else ():
                if each.strays:
                    each.strays.submitted(call, commands, submission)
                    each.strays.touch(commands, in_pass=each.stream is not None)
        # Last, since one may call the client, which lets other threads in.
        for action in [action for commands in recordings for action in commands.actions]:
            action.run(call, queue)

    def take_of(self, buffer: int) -> Take | None:
        return self._sources.buffers.latest.get(buffer)

    def reset(self, buffer: int) -> None:
        self._sources.buffers.reset(buffer)

    def submit(self, queue: int, buffers: Sequence[int]) -> str:
        """Gives what is wrong with a stated submission, or nothing."""
        if queue in self._observed.queues:
            return ""
        self._sources.guessed = None
        return stated.submit(self._sources.buffers, self._profiled, queue, buffers)

    def begin_session(self, call: Call, id_: QueueId, seat: Seat) -> Queue:
        queue = self._profiled[id_] = Queue(id_, seat, call.number, call.thread)
        if id_.api is Api.VK and id_.handle in self._observed.queues:
            queue.strays = Strays(id_.handle, call.number)
        elif id_.api is Api.VK:
            self._observed.warn_of_hidden(call, "queue", id_.handle)
        self.end_frames(call, queue)
        return queue

    def end_session(self, queue: Queue) -> None:
        self.drop_pass(queue)
        del self._profiled[queue.id]

    def end_frames(self, call: Call, queue: Queue) -> None:
        """A call that comes between frames: a buffer that is complete now starts afresh if it is recorded again."""
        sources, rivals = self._sources, self._rivals(queue)
        for take in sources.buffers.waiting if sources.guessed else ():
            # Another queue's thread may be in the middle of its frame.
            if take.api is queue.id.api and not (rivals and (take.thread != call.thread or self._has_run(take))):
                sources.buffers.seal_if_complete(take)

    def begin_pass(self, call: Call, queue: Queue) -> None:
        self.end_frames(call, queue)
        queue.stream, queue.thread = Stream(call.number), call.thread

    def push(self, call: Call, queue: Queue, name: str) -> None:
        assert queue.stream
        queue.stream.tail.push(name, call.origin)

    def pop(self, call: Call, queue: Queue) -> None:
        stream, sources = queue.stream, self._sources
        assert stream
        if sources.guessed and sources.guessed.wants_gap(queue, stream):
            since = stream.gaps[-1].call_number if stream.gaps else stream.began
            for take in reversed(sources.buffers.waiting):
                if take.first_call < since:
                    break
                take.sealed |= take.api is queue.id.api and take.thread == call.thread and take.lap.balanced
            stream.leave_gap(call.number)
        stream.pops += 1
        stream.tail.pop(call.origin)

    def read_pass(self, queue: Queue, *, mid_round: bool) -> Reading:
        """What the running pass holds if it ends now."""
        assert queue.stream
        if guessed := self._sources.guessed:
            reading = guessed.read(queue, queue.stream, self._rivals(queue), mid_round=mid_round)
        else:
            reading = Reading(ranges := queue.stream.filled(), ranges.pushes())
        return reading._replace(tallies=queue.stream.tallies) if queue.strays and not reading.guess.runs else reading

    def end_pass(self, call: Call, queue: Queue, reading: Reading) -> None:
        stream, queue.stream, sources = queue.stream, None, self._sources
        assert stream
        stream.ran = [(run.gap, run.take.buffer, run.take.first_call, run.ranges) for run in reading.guess.runs]
        if sources.guessed:
            sources.guessed.commit(queue, stream, reading)
        elif stream.misdirected is not None and stream.empty:
            message = (
                f"ended an empty pass on {queue.id.handle:#x}, while ranges were submitted to {stream.misdirected:#x}"
            )
            call.flag(rules.UNMATCHED, message)
        if queue.strays:
            alive = (buffer.commands for buffer in self._observed.buffers.values())
            others = [rival.seat.gpu for rival in self._rivals(queue)]
            queue.strays.end_pass(call, stream.began, queue.seat.gpu, others, alive)
        if not any(each.stream for each in self._profiled.values()):
            sources.buffers.forget_depth()

    def drop_pass(self, queue: Queue) -> None:
        """Lose the running pass, if there is one."""
        queue.stream = None
        if queue.strays:
            queue.strays.drop_pass()

    def _rivals(self, queue: Queue) -> list[Queue]:
        return [other for other in self._profiled.values() if other.id.api is queue.id.api and other is not queue]

    def _has_run(self, take: Take) -> bool:
        """Whether it is taken to be part of a pass that is still running."""
        return self._sources.guessed is not None and any(
            take.last_call > (queue.began if queue.stream.gaps else queue.stream.began)
            for queue in self._profiled.values()
            if queue.stream and queue.id.api is take.api
        )
