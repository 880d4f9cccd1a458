"""Reads any metric of a whole catalog from one sheet, as an image with every raw counter would give it."""

from functools import cache

from fakeperf.machine.apis import catalogs
from fakeperf.nvidia.values.column_values import ColumnValues
from fakeperf.nvidia.values.columns import columns_of
from fakeperf.nvidia.values.formulas import Range, Readings, UserData
from fakeperf.nvidia.values.gauges import own_raws
from fakeperf.values.sheet import Sheet


class _Every(dict):
    def __missing__(self, raw):
        return True

    def get(self, raw):
        return True


@cache
def _all_columns(metrics):
    raws = dict.fromkeys(raw for place in metrics.places() for raw in own_raws(metrics, *place))
    return [name for names in columns_of(metrics, raws).values() for name in names]


class Reader:
    def __init__(self, machine, family):
        self._computer = computer = machine._computer
        [self.view] = [view for view in catalogs(computer, computer.gpus) if view.label == f"nvpw-{family}"]
        self.meters = self.view.meters(self.view.gpu.running)
        self.metrics = self.meters.gauges.metrics

    def sheet(self, pushes):
        return Sheet(self._computer.workload.now(self.view.gpu), self.meters, pushes)

    def samples(self, lengths):
        moment = self._computer.workload.now(self.view.gpu)
        return self.readers(Sheet.of_samples(moment, self.meters, list(enumerate(lengths, 1))))

    def ranges(self, pushes):
        return self.readers(self.sheet(pushes))

    def readers(self, sheet):
        """For each row, a function from a metric's full name to its value."""
        names = _all_columns(self.metrics)
        rows = (dict(zip(names, row, strict=True)) for row in ColumnValues(self.meters, sheet).table(names).tolist())
        ranges = (Range(self.meters.gauges, Readings(_Every(), _Every(), row, UserData(1e7, 5e6))) for row in rows)
        return [lambda name, one=one: one.read(self.metrics.parse(name)) for one in ranges]
