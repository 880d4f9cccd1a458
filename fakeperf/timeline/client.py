"""One process on the timeline, and one of its calls as the parts that draw it see it."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, Protocol, TypeVar

from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.core.records import CallRecord
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.queues import Api
from fakeperf.timeline.axis import Axis, Place
from fakeperf.timeline.marks import Mark
from fakeperf.timeline.tracks import Label, Track

Part = TypeVar("Part")

_QUEUES = {
    Api.VK: "Vulkan queue ({:#x})",
    Api.D3D12: "D3D12 queue ({:#x})",
    Api.D3D11: "D3D11 context ({:#x})",
    Api.OPENGL: "OpenGL context",
    Api.EGL: "EGL context",
    Api.CUDA: "CUDA context",
}
"""With a handle where the client chose it, as messages show it."""


class OnGpu(Hashable, Protocol):
    gpu: Gpu


class Client:
    def __init__(self, process: Process, axis: Axis) -> None:
        self.process = process
        self.axis = axis
        self.marks: list[Mark] = []
        self.tracks: dict[tuple[str, Hashable], Track] = {}
        self._parts: dict[Callable[[Client], Any], Any] = {}

    def track(self, name: str, key: Hashable = None) -> Track:
        """`key` tells those of one name apart. No name ends in a number, since Perfetto adds one."""
        if (name, key) not in self.tracks:
            self.tracks[name, key] = Track(name)
        return self.tracks[name, key]

    def queue(self, api: Api, handle: int) -> Track:
        return self.track(_QUEUES[api].format(handle), handle)

    def context(self, api_name: str, context: OnGpu) -> Track:
        return self.track(f"{api_name} context (GPU {context.gpu.index})", context)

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
