"""A context: its counters, its experiment and its results. The flat interface has one, without a handle."""

from collections import Counter as Tally
from dataclasses import dataclass, field

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.model.computer import Computer
from fakeperf.model.device import Gpu
from fakeperf.nvpm.catalog import Catalog, Counter
from fakeperf.nvpm.states import EXPERIMENT, Event, step
from fakeperf.nvpm.status import answer
from fakeperf.nvpm.values.readings import Reading


@dataclass
class Experiment:
    passes: int
    next_pass: int = 0
    open_object: int = 0
    objects: Tally[int] = field(default_factory=Tally)
    """How often each was drawn in the open pass."""
    first_objects: Tally[int] = field(default_factory=Tally)


@dataclass
class Results:
    """Of the last experiment or sample."""

    counters: tuple[Counter, ...] = ()
    object_count: int = 1
    drawn: dict[int, int] = field(default_factory=dict)
    """How often each object was drawn. Its readings are made when first asked for."""
    readings: dict[int, dict[Counter, Reading]] = field(default_factory=dict)
    complete: bool = True
    polls_left: int = 0
    overflowed: bool = False


class Contexts:
    """A library's contexts by handle. They hold a GPU together, so that their experiments may overlap."""

    def __init__(self) -> None:
        self.open: dict[int, Context] = {}


class Context:
    def __init__(self, computer: Computer, gpu: Gpu, catalog: Catalog, siblings: Contexts) -> None:
        self.computer = computer
        self.gpu = gpu
        self.catalog = catalog
        self.siblings = siblings
        self.state = EXPERIMENT.initial
        self.enabled: list[Counter] = []
        self.object_count = 1
        self.experiment = Experiment(0)
        self.results = Results()
        self.sample_count = 0
        self.sampled_at_ns = computer.clock.now_ns
        self._lost = False

    def check(self, call: Call, event: Event) -> None:
        """End the call unless `event` is legal now."""
        step(call, self.state, event)

    def need_gpu(self, call: Call) -> None:
        self._lost = self._lost or call.preset(Preset.DEVICE_LOST, self.gpu.index) is not None
        if self._lost:
            raise answer(call, "ERROR_INTERNAL")

    def need_counters(self, call: Call) -> None:
        held = self.gpu.owner is not None and self.gpu.owner is not self.siblings
        if held or call.preset(Preset.COUNTERS_BUSY, self.gpu.index):
            raise answer(call, "FAILURE")

    def abandon(self) -> None:
        """Leave the experiment, and free the GPU if no other is running on it."""
        self.state = EXPERIMENT.initial
        if all(other.state is EXPERIMENT.initial for other in self.siblings.open.values() if other.gpu is self.gpu):
            self.gpu.release(self.siblings)
