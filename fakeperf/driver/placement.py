"""Which GPU each of a process's handles is on.

Handles are never dereferenced. The Vulkan driver or a test can say where one is; otherwise each new device stands for
the next GPU.
"""

from collections.abc import Hashable
from enum import Enum, auto

from fakeperf.core.lifetimes import Scoped
from fakeperf.core.process import Process
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.host import Host
from fakeperf.driver.observed import Observed

PLACE_ADVICE = "say which GPU the handle is on with `place` or fakeperf_place"


class HandleKind(Enum):
    VULKAN_PHYSICAL_DEVICE = auto()
    VULKAN_DEVICE = auto()
    DIRECT3D_DEVICE = auto()
    DIRECT3D_ADAPTER = auto()
    GL_CONTEXT = auto()
    CUDA_CONTEXT = auto()


class Placements:
    def __init__(self, process: Process) -> None:
        self._host: Host = process.computer
        self._observed = process.state(Observed)
        self._stated = Scoped[dict[int, Gpu]](self._host.scopes, {})
        self._settled: dict[tuple[Vendor, HandleKind], dict[int, Gpu]] = {}
        """The handles whose GPU the client has been told or has shown, the latest last."""
        self._listed: dict[tuple[Vendor, Hashable], dict[int, Gpu]] = {}

    def place(self, handle: int, gpu: Gpu) -> None:
        if self._stated.inherited:
            self._stated.value = dict(self._stated.value)
        self._stated.value[handle] = gpu

    def stated(self, *handles: int) -> Gpu | None:
        """For the first of these that the driver has seen, or else that was stated. It may be any vendor's."""
        return next(filter(None, [*map(self._observed.gpu_of, handles), *map(self._stated.value.get, handles)]), None)

    def settled(self, vendor: Vendor, kind: HandleKind) -> dict[int, Gpu]:
        return self._settled.setdefault((vendor, kind), {})

    def settle(self, kind: HandleKind, handle: int, gpu: Gpu) -> None:
        settled = self.settled(gpu.device.vendor, kind)
        settled.pop(handle, None)
        settled[handle] = gpu

    def in_turn(self, vendor: Vendor, handle: int, series: Hashable, known: Gpu | None = None) -> Gpu | None:
        """The new handles of one `series`, such as a Vulkan instance, take the vendor's GPUs in turn."""
        gpus, listed = self._host.gpus_of(vendor), self._listed.setdefault((vendor, series), {})
        if known:
            listed[handle] = known
        elif gpus and handle not in listed:
            unlisted = (gpu for gpu in gpus if gpu not in listed.values())
            listed[handle] = next(unlisted, gpus[len(listed) % len(gpus)])
        return listed.get(handle)

    def ask(self, vendor: Vendor, kind: HandleKind, handle: int, series: Hashable = None, alias: int = 0) -> Gpu | None:
        """The GPU of a device that the client asks about, or None if it is not `vendor`'s. The answer stays."""
        known = self.stated(handle, alias) or self.settled(vendor, kind).get(handle)
        if known and known.device.vendor is not vendor:
            return None
        if gpu := self.in_turn(vendor, handle, series or kind, known):
            self.settle(kind, handle, gpu)
        return gpu
