"""One process on the timeline, and one of its calls as the parts that draw it see it."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.core.records import CallRecord
from fakeperf.driver.queues import Api
from fakeperf.timeline.axis import Axis, Place
from fakeperf.timeline.tracks import Label, Track

Part = TypeVar("Part")

_QUEUES = {
    Api.CUDA: "CUDA context",
    Api.VK: "Vulkan queue",
    Api.OPENGL: "OpenGL context",
    Api.EGL: "EGL context",
    Api.D3D11: "D3D11 context",
    Api.D3D12: "D3D12 queue",
}
COMMAND_BUFFER = "command buffer"


class Client:
    def __init__(self, process: Process, axis: Axis) -> None:
        self.process = process
        self.axis = axis
        self.tracks: dict[tuple[str, Hashable], Track] = {}
        self._counts: Counter[str] = Counter()
        self._parts: dict[Callable[[Client], Any], Any] = {}

    def track(self, kind: str, key: Hashable) -> Track:
        """Tracks are numbered as they appear, since handles differ from run to run."""
        if (kind, key) not in self.tracks:
            self._counts[kind] += 1
            self.tracks[kind, key] = Track(f"{kind} {self._counts[kind]}")
        return self.tracks[kind, key]

    def queue(self, api: Api, handle: int) -> Track:
        return self.track(_QUEUES[api], handle)

    def part(self, make: Callable[["Client"], Part]) -> Part:
        """What one part of the timeline remembers of this process."""
        if make not in self._parts:
            self._parts[make] = make(self)
        part: Part = self._parts[make]
        return part


class Seen(NamedTuple):
    """A call that has returned."""

    call: Call
    record: CallRecord
    place: Place
    succeeded: bool

    def label(self, kind: str, name: str, **facts: object) -> Label:
        return Label(kind, name, {"call": self.record.number, **facts})

    def field(self, *names: str) -> int:
        """The first of these that its params struct has, or 0."""
        arguments = self.record.arguments
        return next((_number(arguments[name]) for name in names if name in arguments), 0)

    def argument(self, place: int) -> int:
        """By its place, since the versions of an API name it differently."""
        return _number([*self.record.arguments.values()][place])


def _number(shown: str | int | None) -> int:
    return int(shown, 16) if isinstance(shown, str) else shown or 0
