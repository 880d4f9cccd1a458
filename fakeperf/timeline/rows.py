"""The order of a process's rows: rules and faults, threads, queues and contexts, command buffers."""

from collections import defaultdict

from fakeperf.timeline.axis import Numbering
from fakeperf.timeline.buffers import COMMAND_BUFFER, Buffers
from fakeperf.timeline.client import Client
from fakeperf.timeline.marks import FAULT
from fakeperf.timeline.threads import Threads
from fakeperf.timeline.trace_events import Row
from fakeperf.timeline.tracks import Label


def rows_of(client: Client, numbering: Numbering) -> list[Row]:
    # Viewers show no name beside a mark, so each rule and fault has a row that is named after it.
    by_name: defaultdict[str, list[tuple[int, Label]]] = defaultdict(list)
    by_thread: defaultdict[int | None, list[tuple[int, Label]]] = defaultdict(list)
    for place, label, thread in client.marks:
        by_name[f"fault {label.name}" if label.kind == FAULT else label.name].append(
            mark := (numbering.of(place), label)
        )
        by_thread[thread].append(mark)
    client.part(Buffers).finish()
    tracks = sorted(filter(None, client.tracks.values()), key=lambda track: track.name.startswith(COMMAND_BUFFER))
    return [
        *(Row(name, (), marks) for name, marks in by_name.items()),
        *(Row("thread", calls, by_thread[thread]) for thread, calls in client.part(Threads).slices(numbering)),
        *(Row(track.name, track.slices(numbering)) for track in tracks),
    ]
