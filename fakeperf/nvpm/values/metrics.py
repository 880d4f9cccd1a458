"""NVPM's counters for a test or a user to look at without a client."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

from fakeperf.driver.device import Device
from fakeperf.driver.ranges import Pushes, RangePath, spell
from fakeperf.model.api import MetricInfo, MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.workload import Pin
from fakeperf.nvpm.catalog import load_catalog, passes_for
from fakeperf.nvpm.values.readings import Subject


class NvpmMetrics(MetricView):
    def __init__(self, computer: Computer, device: Device, generation: str) -> None:
        self.label = f"nvpm-{generation}"
        self._computer = computer
        self._device = device
        self._catalog = load_catalog(generation)

    def names(self) -> Iterable[str]:
        return self._catalog.by_name

    def knows(self, metric: str) -> bool:
        return metric in self._catalog.by_name

    def describe(self, metric: str) -> MetricInfo:
        counter = self._catalog.by_name[metric]
        return MetricInfo(metric, "ratio" if counter.is_ratio else "raw", self.passes([metric]), counter.description)

    def passes(self, metrics: Sequence[str]) -> int:
        return passes_for(self._catalog.by_name[metric] for metric in metrics)

    def check_pins(self, pins: Sequence[Pin]) -> None:
        for pin in pins:
            if not self._catalog.by_name[pin.metric].is_hit_rate:
                pin.require_whole_number()
        if pins:
            # On a copy, since a check must not count as a use of the declared work.
            Subject(deepcopy(self._computer.workload), self._device, self._catalog, (pins[-1].range,)).read((), pins)

    def expected(self, metric: str, path: RangePath, pushes: Pushes) -> float:
        """The counter's value, without its cycles."""
        workload, interval = deepcopy(self._computer.workload), self._computer.script.intervals.get(spell(path))
        subject = Subject(workload, self._device, self._catalog, path, pushes.get(path, 1), interval)
        return subject.read([self._catalog.by_name[metric]], subject.pins)[0].value
