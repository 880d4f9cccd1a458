"""Command lists whose Vulkan buffers the driver sees: the work in their samples, and whether they were submitted."""

import os

from fakeperf.core.call import Call
from fakeperf.driver import rules as driver_rules
from fakeperf.driver.commands import CommandBuffer
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.observed import Observed
from fakeperf.driver.tallies import Tally

PATIENCE_SECONDS = 5
"""How long the real GetSampleResult waits. Another thread may submit meanwhile, so this is real time."""
_LEAST_POLLS = 10


class SeenList:
    def __init__(self, call: Call, buffer: CommandBuffer) -> None:
        self._buffer = buffer
        self._before_sample: tuple[Tally, Tally] | None = None
        """The open sample's work, and the buffer's total when its part here began."""
        self._session_gone = False
        self.commands = buffer.for_profiler(call)
        self.commands.actions.append(self)
        self.origin = call.origin
        self.awaited = False
        """It has samples, and was not submitted."""

    @classmethod
    def of(cls, call: Call, handle: int, gpu: Gpu) -> "SeenList | None":
        if (buffer := call.process.state(Observed).given_buffer(call, handle)) is None:
            return None
        if (other := buffer.commands.gpu) is not gpu:
            message = f"was given a command buffer of device {other.index}, in a session on device {gpu.index}"
            call.flag(driver_rules.WRONG_QUEUE, message)
        return cls(call, buffer)

    def begin_sample(self, call: Call, work: Tally) -> None:
        self.hold_samples(call)
        self._before_sample = (work, self.commands.total.copy())

    def hold_samples(self, call: Call) -> None:
        self._buffer.for_profiler(call)
        if not self.awaited:
            self.awaited = True
            call.begin_session(self, driver_rules.NEVER_SUBMITTED, "a command buffer's samples", "submitted")

    def end_sample(self, call: Call) -> None:
        """Or the list, if no sample is open."""
        self._buffer.for_profiler(call)
        if self._before_sample:
            (work, before), self._before_sample = self._before_sample, None
            work.update(self.commands.total - before)

    def run(self, call: Call, queue: int) -> None:
        if self._session_gone:
            message = f"submitted the command list from {self.origin}, whose session was deleted or reset"
            call.flag(driver_rules.OUTSIDE_PASS, message)
        self.awaited = False
        call.end_session(self)

    def excuse(self, call: Call) -> None:
        """It need not be submitted."""
        call.end_session(self)

    def lose_session(self, call: Call) -> None:
        if self in call.process.sessions:
            message = f"dropped the samples of the command list from {self.origin}, whose buffer was never submitted"
            call.flag(driver_rules.NEVER_SUBMITTED, message)
        call.end_session(self)
        self._session_gone = True

    def abandon(self) -> None:
        """It holds nothing."""


class Vigil:
    """A session's wait for buffers that have not been submitted."""

    def __init__(self) -> None:
        self.given_up = False
        self._began: tuple[int, float] | None = None
        self._polls = 0

    def is_in_vain(self, call: Call, awaited: SeenList) -> bool:
        """Count a poll. While the client goes on submitting, a buffer that is still intact may have its turn."""
        # Unlike time.monotonic, this is not stopped by freezegun.
        now = os.times().elapsed
        progress = 0 if awaited.commands.discarded else call.process.state(Observed).submissions
        if self._began is None or self._began[0] != progress:
            self._began, self._polls = (progress, now), 0
        self._polls += 1
        return self.given_up or (self._polls >= _LEAST_POLLS and now - self._began[1] >= PATIENCE_SECONDS)
