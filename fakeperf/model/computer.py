"""What the processes of one machine share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from fakeperf.core.clock import Clock
from fakeperf.core.faults import Faults
from fakeperf.model.device import Gpu, Vendor
from fakeperf.model.ranges import Pushes
from fakeperf.model.settings import Settings
from fakeperf.model.workload import Workload

_REMEMBERED_INTERVALS = 4096


class Computer:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings = settings
        self.gpus = [Gpu(device, index) for index, device in enumerate(settings.hardware)]
        self.clock = Clock()
        self.faults = Faults(seed)
        self.workload = Workload(seed)
        self.last_pass: Pushes = {}
        """The ranges of the pass that ended last, from which a test's expected values learn a range's children."""
        self.intervals: dict[str, int] = {}
        """The nanoseconds that the latest samples covered, which their expected values need."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def seed(self) -> int:
        return self.workload.seed

    def note_interval(self, sample: str, nanoseconds: int) -> None:
        self.intervals.pop(sample, None)
        self.intervals[sample] = nanoseconds
        if len(self.intervals) > _REMEMBERED_INTERVALS:
            del self.intervals[next(iter(self.intervals))]

    @contextmanager
    def temporary_script(self, seed: int) -> Iterator[None]:
        """Take back the seed, and the faults, pins and work that are added in the block."""
        faults, workload = self.faults, self.workload
        saved = (
            self.seed,
            list(faults.statuses),
            list(faults.presets),
            list(workload.pins),
            dict(workload.declarations),
        )
        faults.seed = workload.seed = seed
        try:
            yield
        finally:
            workload.seed, faults.statuses, faults.presets, workload.pins, workload.declarations = saved
            faults.seed, self.last_pass, self.intervals = workload.seed, {}, {}

    def script(self) -> Iterator[tuple[object, bool]]:
        """Each fault, pin and declaration of work, and whether it has applied to anything."""
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.statuses)
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.presets)
        yield from ((pin, pin.used) for pin in self.workload.pins)
        yield from ((declaration, declaration.used) for declaration in self.workload.declarations.values())

    def gpus_of(self, vendor: Vendor) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.device.vendor is vendor]


class GpuAssignment:
    """Graphics handles are never dereferenced: each new one stands for the next GPU of a vendor, wrapping round."""

    def __init__(self, gpus: list[Gpu]) -> None:
        self._gpus = gpus
        self._assigned: dict[int, Gpu] = {}

    def rename(self, old: int, new: int) -> None:
        if old in self._assigned:
            self._assigned[new] = self._assigned.pop(old)

    def gpu_for(self, handle: int) -> Gpu | None:
        """None on a machine without such a GPU."""
        if handle not in self._assigned and self._gpus:
            self._assigned[handle] = self._gpus[len(self._assigned) % len(self._gpus)]
        return self._assigned.get(handle)
