"""What the evaluator and the legacy context share: values from one range of an image."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.catalog import PLACEHOLDER, Chip, Family, Metrics, Request, Rollup
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.evaluator.batch import batch_for
from fakeperf.nvidia.images import CounterData, ImageShape
from fakeperf.nvidia.profiler.rules import NO_SUCH_RANGE
from fakeperf.nvidia.stored import metrics_of, range_with
from fakeperf.nvidia.user_metrics.catalog import UserCatalog
from fakeperf.nvidia.values.formulas import Range, Readings, UserData, window_of
from fakeperf.nvidia.values.gauges import Gauges, gauges_of
from fakeperf.nvidia.values.hardware import Hardware


class Selection(NamedTuple):
    """A copy of one range of an image."""

    gauges: Gauges
    """With the catalog that the image was written with."""
    shape: ImageShape | None = None
    row: bytes = b""

    @property
    def exists(self) -> bool:
        return self.shape is not None

    @property
    def range(self) -> Range:
        if self.shape is None:
            return Range(self.gauges, Readings({}, {}, {}))
        return range_with(self.gauges, self.shape, np.frombuffer(self.row, self.shape.row_type)[0])


class Evaluation:
    def __init__(self, chip: Chip, family: Family) -> None:
        self.chip = chip
        self.family = family
        self.metrics = self.predefined = chip.metrics(family)
        """The first also has the user-defined metrics."""
        self.user = UserData()

    def check_image(self, call: Call, image: CounterData, *, refuse: bool = True) -> bool:
        """Whether the image is for this chip and API."""
        shape = image.shape
        if (shape.chip, shape.family) == (self.chip.name, self.family):
            return True
        rule = shared_rules.WRONG_FAMILY if shape.chip == self.chip.name else shared_rules.WRONG_CHIP
        message = f"was given a {shape.family} image of a {quote(shape.chip)}, for {self.family} on a {self.chip.name}"
        answer = call.refuse(rule, call.surface.fallbacks.bad_argument, message)
        if refuse:
            raise answer
        return False

    def select(self, call: Call, image: CounterData, index: int) -> Selection:
        if not (self.check_image(call, image, refuse=False) and has_range(call, image, index)):
            return nothing_selected(self.predefined, Hardware.of(image.gpu))
        gauges = gauges_of(metrics_of(call, image.shape) or self.predefined, Hardware.of(image.gpu))
        return Selection(gauges, image.shape, image.row_bytes(index))

    def evaluate(
        self, call: Call, selection: Selection, requests: Sequence[Request], bursts: Sequence[bool] = ()
    ) -> list[float]:
        """`bursts` says for each request whether it means the burst peak."""
        gauges, shape, row = selection
        if not shape or shape.values is None or gauges.metrics is not self.metrics or any(bursts):
            return self._one_by_one(call, selection, requests, bursts or [False] * len(requests))
        batch = batch_for(gauges, shape, row, requests)
        values = batch.values(row, self.user)
        if batch.windows or math.isnan(sum(values)):
            for request, value in zip(requests, values, strict=True):
                self._explain(call, self.metrics, batch.counts, shape.counters, request, value)
        return values

    def _one_by_one(
        self, call: Call, selection: Selection, requests: Sequence[Request], bursts: Sequence[bool]
    ) -> list[float]:
        selected = selection.range.with_user_data(self.user)
        metrics, hardware = selected.gauges.metrics, selected.gauges.hardware

        def read(request: Request, burst: bool = False) -> float:
            if metrics is not self.predefined:
                name = self.predefined.names(request.type)[request.metric_index]
                kind, index = metrics.find(name) or (None, 0)
                if kind is not request.type:
                    call.flag(rules.NOT_COLLECTED, f"evaluated {name}, which the image's version of NVPW lacks")
                    return math.nan
                request = request._replace(metric_index=index)
            value = selected.read(request, burst)
            if selection.exists:
                self._explain(call, metrics, selected.readings.counts, selected.readings.kept, request, value)
            return value

        if isinstance(self.metrics, UserCatalog):
            return [self.metrics.value(request, read, hardware.instances) for request in requests]
        return list(map(read, requests, bursts))

    def _explain(
        self,
        call: Call,
        metrics: Metrics,
        counts: Mapping[str, float],
        kept: Mapping[str, bool],
        request: Request,
        value: float,
    ) -> None:
        """Flag what the client did to get no useful value, if it did anything."""
        if not math.isnan(value):
            if not (value and math.isfinite(value)) and not getattr(self.user, window := window_of(request), True):
                call.flag(rules.NO_USER_DATA, f"evaluated {metrics.spell(request)} with a {window} of 0 ns")
            return
        name = metrics.spell(request)
        needed = [raw for raw in metrics.dependencies(request).required if raw != PLACEHOLDER]
        if any(raw not in counts for raw in needed):
            call.flag(rules.NOT_COLLECTED, f"evaluated {name}, whose raw counters are not all in the image's prefix")
        elif not all(counts[raw] for raw in needed):
            call.flag(rules.NOT_COLLECTED, f"evaluated {name} before all of its passes were decoded for the range")
        elif request.rollup in (Rollup.MIN, Rollup.MAX) and not all(kept[raw] for raw in needed):
            call.flag(rules.INSTANCES_NOT_KEPT, f"evaluated {name}")


def nothing_selected(metrics: Metrics, hardware: Hardware) -> Selection:
    return Selection(gauges_of(metrics, hardware))


def has_range(call: Call, image: CounterData, index: int) -> bool:
    """Flags one that is missing, which the real library does not mention."""
    count = image.num_populated
    if index >= count:
        call.flag(NO_SUCH_RANGE, f"was given range index {index}, and the image has {count} ranges")
    return index < count
