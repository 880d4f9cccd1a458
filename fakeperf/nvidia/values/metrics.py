"""NVPW's metrics for a test or a user to look at without a client."""

from collections.abc import Iterable, Sequence

from fakeperf.driver.device import Device
from fakeperf.driver.gpu import Gpu
from fakeperf.model import api
from fakeperf.nvidia.catalog import Chip, Family, Metrics, Request
from fakeperf.nvidia.other_versions import versions_with_metric
from fakeperf.nvidia.values.column_values import ColumnValues
from fakeperf.nvidia.values.columns import columns_of
from fakeperf.nvidia.values.describe import describe, spell_units
from fakeperf.nvidia.values.formulas import Range, Readings
from fakeperf.nvidia.values.meters import NvpwMeters, meters_of
from fakeperf.values.sheet import Sheet


class NvpwMetrics(api.MetricView):
    def __init__(self, gpu: Gpu, chip: Chip, family: Family) -> None:
        super().__init__(f"nvpw-{family}", gpu)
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

    def meters(self, device: Device) -> NvpwMeters:
        return meters_of(self._metrics, device, self._family)

    def expected(self, metric: str, sheet: Sheet, row: int) -> float:
        """By way of the values that an image would hold."""
        meters, raws = sheet.meters, self._required(metric)
        assert isinstance(meters, NvpwMeters)
        columns = columns_of(self._metrics, raws, [metric] if sheet.measured(metric) else [])
        names = [name for some in columns.values() for name in some]
        values = dict(zip(names, ColumnValues(meters, sheet).table(names)[row].tolist(), strict=True))
        readings = Readings(dict.fromkeys(raws, 1), dict.fromkeys(raws, True), values)
        return Range(meters.gauges, readings).read(self._request(metric))
