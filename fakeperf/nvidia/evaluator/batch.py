"""Evaluates the same requests for row after row of an image, reading only the columns that they need."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from operator import truediv

import numpy as np

from fakeperf.nvidia.catalog import Request
from fakeperf.nvidia.images import ImageShape
from fakeperf.nvidia.values.formulas import Compiler, Formula, Readings, UserData, compiled, window_of
from fakeperf.nvidia.values.gauges import Gauges


class Batch:
    """For rows in which each raw counter was collected as often as `counts` says, as most of an image's are."""

    def __init__(self, gauges: Gauges, shape: ImageShape, counts: bytes, requests: Sequence[Request]) -> None:
        self.counts = _by_raw_counter(shape, counts)
        self.windows = set(map(window_of, requests)).intersection(UserData._fields)
        """Those whose length the client gives."""
        self._kept = shape.counters
        parts, places = [compiled(Compiler, gauges, request, False) for request in requests], shape.value_columns
        self._names = sorted(
            {name for part in parts for name in part.columns if name in places}, key=places.__getitem__
        )
        self._formulas: list[Formula] = []
        self._sources: list[int] = []
        """For each request, its place among the columns and then the formulas' results."""
        place_of = {name: place for place, name in enumerate(self._names)}
        for part in parts:
            is_derived = part.stated not in places and all(map(self.counts.get, part.required))
            if is_derived and part.bare in place_of:
                self._sources.append(place_of[part.bare])
            else:
                self._sources.append(len(self._names) + len(self._formulas))
                self._formulas.append(part.derived if is_derived else part.formula)
        self._collections = [self.counts[shape.carrier_of[name]] or np.nan for name in self._names]
        starts = [shape.offset_of("values") + 8 * places[name] for name in self._names]
        gaps = (start - 8 - before for before, start in zip([-8, *starts], starts, strict=False))
        self._unpack = struct.Struct("<" + "".join(f"{gap}xd" for gap in gaps)).unpack_from

    def values(self, row: bytes, user: UserData) -> list[float]:
        found = list(map(truediv, self._unpack(row), self._collections))
        if self._formulas:
            readings = Readings(self.counts, self._kept, dict(zip(self._names, found, strict=False)), user)
            found += [formula(readings) for formula in self._formulas]
        return [found[source] for source in self._sources]


_batch = lru_cache(maxsize=256)(Batch)


def batch_for(gauges: Gauges, shape: ImageShape, row: bytes, requests: Sequence[Request]) -> Batch:
    return _batch(gauges, shape, row[shape.offset_of("counts") :], tuple(requests))


@lru_cache(maxsize=16)
def _by_raw_counter(shape: ImageShape, counts: bytes) -> dict[str, int]:
    return dict(zip(shape.columns, np.frombuffer(counts, "<u4", len(shape.columns)).tolist(), strict=True))
