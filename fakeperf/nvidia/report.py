"""What a saved image holds, read without a client or a device."""

from collections.abc import Iterator, Sequence
from typing import Any

from fakeperf.core.errors import SettingError, unknown
from fakeperf.driver.ranges import sample_name
from fakeperf.nvidia.catalog import PLACEHOLDER, Catalogs, Metrics, Request
from fakeperf.nvidia.images import Availability, Config, CounterData, Kind, Mode, Prefix
from fakeperf.nvidia.images.header import Buffer, damaged, parse_header
from fakeperf.nvidia.images.shape import Rows
from fakeperf.nvidia.stored import range_of

_DESCRIBED = {described.KIND: described for described in (Config, Prefix, Availability)}


class _Saved(Buffer):
    def __init__(self, data: bytes) -> None:
        self._data = data

    def read_up_to(self, address: int, size: int) -> bytes:
        return self._data[address : address + size]

    def read(self, address: int, size: int) -> bytes:
        if address + size > len(self._data):
            raise damaged(Kind.COUNTER_DATA, f"is cut to {len(self._data)} bytes")
        return self.read_up_to(address, size)

    def write(self, address: int, data: bytes) -> None:
        raise TypeError("a saved image is only read")


def report(data: bytes, catalogs: Catalogs, metrics: Sequence[str] = ()) -> dict[str, Any]:
    """By default with every metric whose raw counters the image has. Raises BadImage."""
    header, saved = parse_header(data, None), _Saved(data)
    summary = {"kind": str(header.kind), "chip": header.chip}
    if header.kind in _DESCRIBED:
        described = _DESCRIBED[header.kind].read(saved, 0, len(data))
        return summary | ({"catalog": described.catalog} if described.catalog else {}) | described.description()
    image = CounterData.open(saved, 0, len(data))
    shape, chip = image.shape, catalogs.chip_of_image(header.chip, image.shape.catalog)
    if chip is None or not chip.has_evaluator(shape.family):
        raise SettingError(f"its chip {header.chip!r} has no catalog here; give --catalogs")
    known = chip.metrics(shape.family)
    requests, rows = _requests(known, metrics, {*shape.counters}), image.rows(0, image.num_populated)
    ranges = []
    for index, (label, row) in enumerate(zip(_labels(image, rows), rows, strict=True)):
        read = range_of(known, image, row).read
        ranges.append({"index": index, **label, "values": {name: read(request) for name, request in requests.items()}})
    return summary | {"catalog": chip.catalog, "family": shape.family, "mode": shape.mode, "ranges": ranges}


def _requests(metrics: Metrics, names: Sequence[str], present: set[str]) -> dict[str, Request]:
    requests = {}
    for name in names or metrics.usual_names():
        if (request := metrics.parse(name)) is None:
            raise unknown("metric", name, metrics.usual_names())
        needed = set(metrics.dependencies(request).required) - {PLACEHOLDER}
        if names or (needed and needed <= present):
            requests[name] = request
    return requests


def _labels(image: CounterData, rows: Rows) -> Iterator[dict[str, Any]]:
    if image.shape.mode is Mode.RANGES:
        tree = image.tree(rows)
        for node in rows["node"].tolist():
            yield {"path": [name.decode(errors="backslashreplace") for name in tree.path(node)]}
    else:
        for trigger, start, end in rows[["trigger", "start", "end"]].tolist():
            yield {"path": [sample_name(trigger)], "start_ns": start, "end_ns": end}
