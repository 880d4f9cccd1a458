"""Which command buffers run in which pass.

fakeperf cannot see a submission. Unless the client states them, the buffers recorded since the last pass count as
submitted, in recording order, and a pass with no new recording replays the previous ones.
"""

from fakeperf.core.records import Origin
from fakeperf.model.recording import Recording


class QueuePass:
    """A running pass: ranges on the queue itself, with room for command buffers before each pop and at the end."""

    def __init__(self) -> None:
        self.ranges = Recording()
        self.pops = 0
        self.submitted: dict[int, list[Recording]] = {}
        """By the number of queue-level pops before them."""
        self.replayed = Recording()
        """The same pass as it is if nothing new gets recorded."""


class Submissions:
    """The command buffers and running passes of one process."""

    def __init__(self, computer: object) -> None:
        self._buffers: dict[int, Recording] = {}
        self._finished: set[int] = set()
        """Buffers whose next command begins a new recording."""
        self._stated = False
        self._passes: dict[int, QueuePass] = {}
        self._previous: dict[int, list[Recording]] = {}

    def recording(self, buffer: int) -> Recording:
        if buffer in self._finished:
            self._finished.remove(buffer)
            del self._buffers[buffer]
        if buffer not in self._buffers:
            self._buffers[buffer] = Recording()
        return self._buffers[buffer]

    def submit(self, queue: int, buffers: list[int]) -> None:
        """State a submission. From the first, only stated ones count."""
        self._stated = True
        for buffer in filter(self._buffers.__contains__, buffers):
            self._finished.add(buffer)
            if queue in self._passes:
                self._passes[queue].ranges.extend(self._buffers[buffer])

    def begin_pass(self, queue: int) -> None:
        self._passes[queue] = QueuePass()
        if not self._stated:
            # What was complete before the pass is an earlier frame if the buffer gets recorded again.
            self._finished = {buffer for buffer, recording in self._buffers.items() if recording.balanced}

    def push(self, queue: int, name: str, origin: Origin) -> None:
        running = self._passes[queue]
        running.ranges.push(name, origin)
        if self._previous:
            running.replayed.push(name, origin)

    def pop(self, queue: int, origin: Origin) -> None:
        running = self._passes[queue]
        self._submit_unstated(running)
        running.pops += 1
        running.ranges.pop(origin)
        if self._previous:
            running.replayed.pop(origin)

    def end_pass(self, queue: int) -> Recording:
        running = self._passes.pop(queue)
        self._submit_unstated(running)
        if running.submitted:
            self._previous = running.submitted
        return running.ranges if self._stated or running.submitted or not self._previous else running.replayed

    def drop_pass(self, queue: int) -> None:
        self._passes.pop(queue, None)

    def _submit_unstated(self, running: QueuePass) -> None:
        if self._stated:
            return
        if self._buffers:
            running.submitted[running.pops] = list(self._buffers.values())
            for recording in self._buffers.values():
                running.ranges.extend(recording)
            self._buffers.clear()
            self._finished.clear()
        for recording in self._previous.get(running.pops, ()):
            running.replayed.extend(recording)
