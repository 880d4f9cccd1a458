"""The devices, queues and command buffers that the Vulkan driver has seen in one process."""

from collections.abc import Collection
from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.driver import rules
from fakeperf.driver.commands import CommandBuffer, Commands
from fakeperf.driver.gpu import Gpu


class LogicalDevice(NamedTuple):
    gpu: Gpu
    extensions: Collection[str]


class Observed:
    """These are real objects, so unlike what a test states they last until the client destroys them."""

    def __init__(self, process: Process) -> None:
        self.devices: dict[int, LogicalDevice] = {}
        self.queues: dict[int, int] = {}
        """The device of each."""
        self.buffers: dict[int, CommandBuffer] = {}
        self.last_described: dict[int, Gpu | None] = {}
        """For each thread, the GPU whose properties it asked for last. Empty until the client uses the driver."""
        self.submissions = 0
        self._told_of_hiding = False

    def gpu_of(self, device_or_queue: int) -> Gpu | None:
        device = self.devices.get(self.queues.get(device_or_queue, device_or_queue))
        return device.gpu if device else None

    def commands_for_profiler(self, call: Call, handle: int) -> Commands | None:
        """Where a profiling library's command goes, or None if the buffer was never seen."""
        buffer = self.given_buffer(call, handle)
        return buffer.for_profiler(call) if buffer else None

    def given_buffer(self, call: Call, handle: int) -> CommandBuffer | None:
        """The one that a profiling library was given, or None if it was never seen."""
        if (buffer := self.buffers.get(handle)) is None:
            self.warn_of_hidden(call, "command buffer", handle)
        return buffer

    def warn_of_hidden(self, call: Call, kind: str, handle: int) -> None:
        """Once, and only if the client uses the driver at all."""
        if self.devices and not self._told_of_hiding:
            self._told_of_hiding = True
            call.flag(rules.HANDLES_HIDDEN, f"was given the {kind} {handle:#x}, which the driver does not know")
