"""Listens to one machine, and puts what it hears on the tracks of each process."""

import os
import warnings
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from fakeperf.core.call import Call
from fakeperf.core.errors import FakeperfWarning
from fakeperf.core.output_file import OutputFile
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.records import CallRecord, Violation
from fakeperf.native.emulator import Emulator
from fakeperf.timeline import axis, trace_events
from fakeperf.timeline.axis import Axis, Place
from fakeperf.timeline.buffers import Buffers
from fakeperf.timeline.calls import draw_of
from fakeperf.timeline.client import Client, Seen
from fakeperf.timeline.marks import Mark, Strikes, violation_label
from fakeperf.timeline.rows import rows_of
from fakeperf.timeline.sessions import Sessions
from fakeperf.timeline.threads import Threads
from fakeperf.timeline.tracks import Label

_LINES_AT_ONCE = 1024


class Recorder:
    """It records from when it is made until it is written."""

    def __init__(self, emulator: Emulator) -> None:
        self._dispatcher, self._own_process = emulator.dispatcher, emulator.own_process
        self._axis = Axis()
        self._clients: dict[Process, Client] = {}
        self._by_pid: dict[int, Client] = {}
        self._highest: list[int] = []
        """For each turn, the highest number of a call that had returned by then."""
        self._reported: list[Violation] = []
        """Those that may yet prove to be of the call that is returning."""
        self._marked_past_limit: set[tuple[str, str, int]] = set()
        self._calls_left_out = 0
        with self._dispatcher.lock:
            self._strikes = Strikes(self._dispatcher.scripted.faults)
            self._dispatcher.witnesses.append(self)
            emulator.listen(self._returned)

    def reported(self, violation: Violation) -> None:
        self._reported.append(violation)

    def sessions_ended(self, process: Process) -> None:
        place = self._mark_reported()
        if not self._axis.full:
            client = self._client(process)
            self._mark_missing_symbols(client)
            sessions = client.part(Sessions)
            for session in sessions.abandoned():
                sessions.abandon(session, place := place or self._advance())

    def submitted(self, process: Process, queue: int, buffers: Sequence[int]) -> None:
        self._mark_reported()
        if not self._axis.full:
            self._client(process).part(Buffers).state_submission(self._advance(), queue, buffers)

    def write(self, file: OutputFile) -> str:
        """Gives what the timeline lacks, or nothing."""
        with self._dispatcher.lock:
            self._dispatcher.listeners.remove(self._returned)
            self._dispatcher.witnesses.remove(self)
            self._mark_reported()
        numbering = self._axis.numbering()
        lines = trace_events.lines(
            (f"process (pid {process.pid})", rows)
            for process, client in self._clients.items()
            if (rows := rows_of(client, numbering))
        )
        while some := list(islice(lines, _LINES_AT_ONCE)):
            file.write_line("\n".join(some))
        if not self._axis.full:
            return ""
        return (
            f"the timeline {file.path} ends at its limit of {axis.MOST_STEPS:,} steps, and lacks what "
            f"came after, with {self._calls_left_out:,} calls. Their violations are marked at its end"
        )

    def _returned(self, call: Call, record: CallRecord) -> None:
        client = self._client(call.process)
        if self._axis.full:
            self._calls_left_out += 1
            self._mark_reported()
            return
        own = set(map(id, call.violations))
        self._reported = [violation for violation in self._reported if id(violation) not in own]
        self._mark_reported()
        struck = self._mark_missing_symbols(client)

        surface, first_turn = call.surface, bisect(self._highest, record.number)
        succeeded = record.function not in surface.status_functions or surface.statuses.get(record.status) == 0
        seen = Seen(call, record, self._advance(record.number), succeeded)
        client.part(Threads).add(seen, first_turn)
        for kind, name, facts in (*struck, *map(violation_label, call.violations)):
            client.marks.append(Mark(seen.place, seen.label(kind, name, **facts), call.thread))
        client.part(Sessions).update(seen)
        if succeeded and (draw := draw_of(record.function)):
            draw(client, seen)

    def _advance(self, number: int = 0) -> Place:
        self._highest.append(max(number, self._highest[-1] if self._highest else 0))
        return self._axis.advance()

    def _client(self, process: Process) -> Client:
        if process not in self._clients:
            self._clients[process] = Client(process, self._axis)
        client = self._by_pid[process.pid] = self._clients[process]
        return client

    def _mark_reported(self) -> Place | None:
        """Give a step to each violation that belongs to no call. The result is the last of them."""
        reported, self._reported, place = self._reported, [], None
        for violation in reported:
            if self._axis.full:
                if (key := (violation.rule, violation.function, violation.pid)) in self._marked_past_limit:
                    continue
                self._marked_past_limit.add(key)
            client = self._by_pid.get(violation.pid) or self._client(self._own_process)
            client.marks.append(Mark(place := self._advance(), violation_label(violation)))
        return place

    def _mark_missing_symbols(self, client: Client) -> list[Label]:
        """Give a step to each that has struck, since the loader makes no call. The result is the other new strikes."""
        struck = list(self._strikes.new(self._dispatcher.scripted.faults))
        client.marks += [Mark(self._advance(), label) for label in struck if label.name == Preset.MISSING_SYMBOL]
        return [label for label in struck if label.name != Preset.MISSING_SYMBOL]


@contextmanager
def record_into(path: str | os.PathLike[str], emulator: Emulator) -> Iterator[None]:
    """A bad path is refused at once. A later failure only warns, so that it cannot hide a violation."""
    file, pid, recorder = OutputFile(Path(path), live=False), os.getpid(), Recorder(emulator)
    try:
        yield
        if os.getpid() == pid:
            shortfall = recorder.write(file)
            file.finish()
            if file.error or shortfall:
                warnings.warn(file.error or shortfall, FakeperfWarning, stacklevel=1)
    finally:
        # A fork leaves the file to its parent.
        if os.getpid() == pid:
            file.discard()
