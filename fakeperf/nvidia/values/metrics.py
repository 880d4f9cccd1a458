"""NVPW's metrics for a test or a user to look at without a client."""

from collections.abc import Iterable, Sequence
from copy import deepcopy

import numpy as np

from fakeperf.driver.device import Device
from fakeperf.driver.ranges import Pushes, RangePath, spell
from fakeperf.model import api
from fakeperf.model.computer import Computer
from fakeperf.model.workload import Pin, Workload
from fakeperf.nvidia.catalog import Chip, Family, Metrics, Request
from fakeperf.nvidia.other_versions import versions_with_metric
from fakeperf.nvidia.values.collect import collect, meanings_on
from fakeperf.nvidia.values.describe import describe, spell_units
from fakeperf.nvidia.values.formulas import Readings, UserData, formula


class NvpwMetrics(api.MetricView):
    def __init__(self, computer: Computer, device: Device, chip: Chip, family: Family) -> None:
        self.label = f"nvpw-{family}"
        self._computer = computer
        self._device = device
        self._chip = chip
        self._family = family

    @property
    def _metrics(self) -> Metrics:
        return self._chip.metrics(self._family)

    def _request(self, metric: str) -> Request:
        request = self._metrics.parse(metric)
        assert request, "callers ask `knows` first"
        return request

    def names(self) -> Iterable[str]:
        return self._metrics.usual_names()

    def knows(self, metric: str) -> bool:
        return self._metrics.parse(metric) is not None

    def known_elsewhere(self, metric: str) -> str:
        return versions_with_metric(self._chip, self._family, metric)

    def describe(self, metric: str) -> api.MetricInfo:
        metrics, request = self._metrics, self._request(metric)
        words = describe(metrics, request.type, request.metric_index)
        return api.MetricInfo(metric, spell_units(metrics, request), self.passes([metric]), words)

    def passes(self, metrics: Sequence[str]) -> int:
        raw, required = self._chip.raw_counters(self._family), self._required(*metrics)
        needed = [raw.position(name) for name in required if name in raw]
        return max(len(self._chip.constraints(self._family).place((), needed)), 1)

    def collectable(self, metric: str) -> bool:
        raw = self._chip.raw_counters(self._family)
        return all(name in raw for name in self._required(metric))

    def _required(self, *metrics: str) -> Sequence[str]:
        return self._metrics.dependencies(*map(self._request, metrics)).required

    def check_pins(self, pins: Sequence[Pin]) -> None:
        if pins:
            # On a copy, since a check must not count as a use of the declared work.
            workload, path = deepcopy(self._computer.workload), (pins[-1].range,)
            workload.pins = deepcopy(list(pins))
            self._evaluate(workload, pins[-1].metric, path, {path: 1})

    def expected(self, metric: str, path: RangePath, pushes: Pushes) -> float:
        return self._evaluate(deepcopy(self._computer.workload), metric, path, pushes)

    def _evaluate(self, workload: Workload, metric: str, path: RangePath, pushes: Pushes) -> float:
        request = self._request(metric)
        raws = self._metrics.dependencies(request).required
        durations = None
        if (interval := self._computer.script.intervals.get(spell(path))) is not None:
            path = (spell(path),)
            pushes, durations = {path: 1}, np.array([float(interval)])
        rows = collect(workload, self._device, self._chip, self._family, raws, pushes, durations)
        cells = rows[list(pushes).index(path)]
        meanings = meanings_on(self._device, self._chip, self._family)
        return formula(meanings, request)(Readings.of(dict.fromkeys(raws, True), cells, UserData()))
