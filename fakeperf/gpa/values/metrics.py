"""GPA's counters for a test or a user to look at without a client."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import numpy as np

from fakeperf.driver.device import Device
from fakeperf.driver.ranges import Pushes, RangePath
from fakeperf.gpa.catalog import Catalog, load_catalog
from fakeperf.gpa.describe import describe
from fakeperf.gpa.splitter import split
from fakeperf.gpa.values.results import counters_by_name, evaluate, pins_on
from fakeperf.model.api import MetricInfo, MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.workload import Pin


class GpaMetrics(MetricView):
    """Names ignore case. Hardware counters are known, but not listed."""

    def __init__(self, computer: Computer, device: Device, api: str) -> None:
        self.label = f"gpa-{api}"
        self._computer = computer
        self._device = device
        self._api = api

    @property
    def _catalog(self) -> Catalog:
        catalog = load_catalog(self._computer.settings.gpa, self._api, self._device.chip)
        assert catalog, "metrics are made only for the GPUs that the version profiles"
        return catalog

    def names(self) -> Iterable[str]:
        return (counter.name for counter in self._catalog.public)

    def knows(self, metric: str) -> bool:
        return metric.lower() in counters_by_name(self._catalog)

    def describe(self, metric: str) -> MetricInfo:
        counter = counters_by_name(self._catalog)[metric.lower()]
        return MetricInfo(counter.name, counter.usage, self.passes([metric]), describe(counter))

    def passes(self, metrics: Sequence[str]) -> int:
        counters = dict.fromkeys(counters_by_name(self._catalog)[metric.lower()] for metric in metrics)
        return len(split(self._catalog, tuple(counters)))

    def check_pins(self, pins: Sequence[Pin]) -> None:
        for pin in pins:
            if counters_by_name(self._catalog)[pin.metric.lower()].data_type == "uint64":
                pin.require_whole_number()
        if pins:
            # On a copy, since a check must not count as a use of the declared work.
            evaluate(deepcopy(self._computer.workload), self._device, self._catalog, (), [(pins[-1].range,)], pins)

    def expected(self, metric: str, path: RangePath, pushes: Pushes) -> float:
        """Samples do not nest, so `pushes` changes nothing."""
        catalog, workload = self._catalog, deepcopy(self._computer.workload)
        counter = counters_by_name(catalog)[metric.lower()]
        rows = evaluate(workload, self._device, catalog, [counter], [path], pins_on(workload, catalog, path))
        value: float = rows.view(np.dtype(counter.data_type)).item()
        return value
