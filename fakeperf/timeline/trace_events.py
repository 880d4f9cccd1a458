"""The Trace Event format, as Perfetto reads it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fakeperf.timeline.tracks import Label, Slice

STEP = 1000
"""In the format's microseconds, so that viewers show a step as a millisecond."""
_GAP = 100
"""Without it, neighbours of one colour look like one slice."""


class Row(NamedTuple):
    name: str
    slices: Iterable[Slice]
    marks: Iterable[tuple[int, Label]] = ()


def lines(processes: Iterable[tuple[str, Sequence[Row]]]) -> Iterator[str]:
    """A JSON document, with one event in each line."""
    yield '{"otherData": {"axis": "1 ms is one call, or one recorded command that a call runs"}, "traceEvents": ['
    for place, event in enumerate(_events(processes)):
        yield "," * bool(place) + json.dumps(event, separators=(",", ":"))
    yield "]}"


def _events(processes: Iterable[tuple[str, Sequence[Row]]]) -> Iterator[dict[str, object]]:
    pid = tid = 0
    for name, rows in processes:
        # Perfetto wants every id once, and takes a thread with its process's id for the main one.
        pid = tid = tid + 1
        yield from _names("process", {"pid": pid}, name, pid)
        for row in rows:
            tid += 1
            ids = {"pid": pid, "tid": tid}
            yield from _names("thread", ids, row.name, tid)
            for begin, end, label, ending in row.slices:
                length = max((end - begin) * STEP - _GAP, 0)
                yield {"ph": "X", "ts": begin * STEP, "dur": length, **ids, **_described(label, ending)}
            for step, label in row.marks:
                yield {"ph": "i", "s": "t", "ts": step * STEP + STEP // 2, **ids, **_described(label, "")}


def _names(what: str, ids: dict[str, int], name: str, order: int) -> Iterator[dict[str, object]]:
    yield {"ph": "M", **ids, "name": f"{what}_name", "args": {"name": name}}
    yield {"ph": "M", **ids, "name": f"{what}_sort_index", "args": {"sort_index": order}}


def _described(label: Label, ending: str) -> dict[str, object]:
    return {"cat": label.kind, "name": f"{label.name} ({ending})" if ending else label.name, "args": label.facts}
