"""What a test has declared and caused. Each test gets a script of its own, which is dropped whole at its end."""

from collections.abc import Iterator, Sequence
from operator import is_
from typing import TYPE_CHECKING, NamedTuple

from fakeperf.core.faults import Faults
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.ranges import Pushes, RangePath, sample_name, spell
from fakeperf.driver.tallies import Tallies
from fakeperf.values.entries import Measurement
from fakeperf.values.workload import Moment, Workload

if TYPE_CHECKING:
    from fakeperf.values.launches import Launches, Overlap

_REMEMBERED_SAMPLES = 4096


class Sample(NamedTuple):
    number: int
    nanoseconds: int
    moment: Moment
    overlaps: "Sequence[Overlap] | None" = None
    """The kernels that ran in it, where launches are seen."""


class Pass(NamedTuple):
    path: RangePath
    pushes: Pushes
    launches: "Launches | None" = None
    tallies: Tallies | None = None


class Script:
    def __init__(self, seed: int, outer: "Script | None" = None) -> None:
        """A test's script starts from what its wider fixtures declared."""
        self.faults = Faults(seed)
        self.workload: Workload = Workload(seed, outer.workload if outer else None)
        self.last_passes: dict[str, dict[int, Pass]] = dict(outer.last_passes) if outer else {}
        """For each range and GPU, the pass that held it last, from which expected values learn what it holds."""
        self.samples: dict[str, Sample] = dict(outer.samples) if outer else {}
        """The latest, by name, for their expected values."""
        self._noted: tuple[object, ...] = ()
        if outer:
            self.faults.statuses += outer.faults.statuses
            self.faults.presets += outer.faults.presets

    def note_pass(
        self, gpu: Gpu, pushes: Pushes, launches: "Launches | None" = None, tallies: Tallies | None = None
    ) -> None:
        # A pass that replays the last adds nothing.
        noted = (gpu, pushes, launches, tallies)
        if self._noted and all(map(is_, noted, self._noted)):
            return
        self._noted = noted
        for path in pushes:
            passes = self.last_passes.get(name := spell(path), {})
            on_others = {at: one for at, one in passes.items() if at != gpu.index} if passes else {}
            self.last_passes[name] = {**on_others, gpu.index: Pass(path, pushes, launches, tallies)}

    def note_sample(self, sample: Sample) -> None:
        self.samples.pop(name := sample_name(sample.number), None)
        self.samples[name] = sample
        if len(self.samples) > _REMEMBERED_SAMPLES:
            del self.samples[next(iter(self.samples))]

    def items(self) -> Iterator[tuple[object, bool]]:
        """Each fault, pin, measurement and declaration of work, and whether it has applied to anything."""
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.statuses)
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.presets)
        entries = self.workload.entries()
        # A client may replay only some of the launches that were measured.
        is_replayed = any(entry.used for entry in entries if isinstance(entry, Measurement))
        yield from ((entry, entry.used or (is_replayed and isinstance(entry, Measurement))) for entry in entries)
