"""Between a counter data image and the values in it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from fakeperf.core.call import Call
from fakeperf.nvidia import format_1, rules
from fakeperf.nvidia.catalog import Metrics
from fakeperf.nvidia.images import CounterData, ImageShape
from fakeperf.nvidia.images.shape import EVERY_PASS, Rows
from fakeperf.nvidia.state import Nvidia
from fakeperf.nvidia.values.column_values import ColumnValues
from fakeperf.nvidia.values.columns import columns_of
from fakeperf.nvidia.values.formulas import Range, Readings
from fakeperf.nvidia.values.gauges import Gauges, gauges_of
from fakeperf.nvidia.values.hardware import Hardware


def metrics_of(call: Call, shape: ImageShape) -> Metrics | None:
    """The catalog that an image is for, if there is one here."""
    chip = call.process.state(Nvidia).catalogs.chip_of_image(shape.chip, shape.catalog)
    return chip.metrics(shape.family) if chip and chip.has_evaluator(shape.family) else None


def with_columns(call: Call, shape: ImageShape, *, measured: bool = True) -> ImageShape:
    """The shape with room for the values of its raw counters and, if `measured`, for the scenario's measurements."""
    metrics, workload = metrics_of(call, shape), call.process.state(Nvidia).computer.workload
    return replace(
        shape, values=columns_of(metrics, shape.counters, workload.measured if measured else ()) if metrics else {}
    )


def range_of(metrics: Metrics, image: CounterData, row: np.void) -> Range:
    return range_with(gauges_of(metrics, Hardware.of(image.gpu)), image.shape, row)


def range_with(gauges: Gauges, shape: ImageShape, row: np.void) -> Range:
    if shape.values is None:
        return format_1.migrated(gauges.metrics, gauges.hardware, shape.counters, row)
    counts = row["counts"]
    with np.errstate(all="ignore"):
        means = row["values"] / np.where(counts > 0, counts, np.nan)[shape.carriers]
    values = dict(zip(shape.value_columns, means.tolist(), strict=True))
    return Range(gauges, Readings(dict(zip(shape.columns, counts.tolist(), strict=True)), shape.counters, values))


def require_writable(call: Call, image: CounterData) -> None:
    if image.shape.values is None:
        message = "was given an image of format 1 to write into, which can only be read: initialize a new one"
        raise call.refuse(rules.IMAGE_WRONG_KIND, call.surface.fallbacks.bad_argument, message)


def collected(shape: ImageShape, raws: Collection[str], values: ColumnValues) -> Rows:
    """For each row of the values, one collection of those of the raw counters that the image has."""
    rows = np.zeros(len(values.sheet.rows), shape.row_type)
    if shared := [raw for raw in raws if raw in shape.columns]:
        rows["counts"][:, [shape.columns[raw] for raw in (*shared, EVERY_PASS)]] = 1
        names = shape.names_of((*shared, EVERY_PASS))
        rows["values"][:, [shape.value_columns[name] for name in names]] = values.table(names)
    return rows
