"""Forks of the emulator's own process.

The child carries on with its copy of the machine, and appends what it does to a file that the parent reads.
"""

import io
import os
import pickle
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import EmulatorError
from fakeperf.core.records import CallRecord, Violation
from fakeperf.native.emulator import Emulator


class _Entry(NamedTuple):
    record: CallRecord
    violations: tuple[Violation, ...]
    left_behind: list[Violation]
    """What would be wrong if the child ended now: it may leave through os._exit, with no chance to say."""
    crash: str
    applied: list[int]
    """Which of the faults, pins and work that it inherited have applied."""


class ForkSpool:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._file: IO[bytes] | None = None
        self._read = 0
        self._left_behind: dict[int, list[Violation]] = {}
        self.applied: set[int] = set()
        """The ids of the faults, pins and work that applied in a child."""
        self.in_child = False

    def before_fork(self) -> None:
        self._emulator.dispatcher.lock.acquire()
        if self._file is None:
            self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115

    def in_parent(self) -> None:
        self._emulator.dispatcher.lock.release()

    def become_child(self) -> None:
        emulator = self._emulator
        held = [gpu for gpu in emulator.computer.gpus if not gpu.lease.is_free()]
        emulator.own_process.become_child()
        emulator.own_process.pid = os.getpid()
        for gpu in held:
            gpu.lease.take("the parent process")
        # Other listeners write to the parent's files.
        emulator.dispatcher.listeners[:] = [self._append]
        self.in_child = True
        emulator.dispatcher.lock.release()

    def _append(self, call: Call, arguments: Sequence[Any], record: CallRecord) -> None:
        assert self._file is not None
        crash, process = self._emulator.dispatcher.log.crash, call.process
        entry = _Entry(
            record,
            call.violations,
            [*process.open_sessions(), *process.leaks()],
            "".join(traceback.format_exception(crash)) if crash else "",
            [id(item) for item, applied in self._emulator.computer.script.items() if applied],
        )
        self._file.write(pickle.dumps(entry))

    def drain(self) -> None:
        """Take in what children have done so far."""
        if self._file is None or self.in_child:
            return
        dispatcher = self._emulator.dispatcher
        # With pread, since children share the descriptor's offset.
        data = os.pread(self._file.fileno(), os.fstat(self._file.fileno()).st_size - self._read, self._read)
        stream, start = io.BytesIO(data), self._read
        with dispatcher.lock, suppress(EOFError, pickle.UnpicklingError):
            while True:
                entry: _Entry = pickle.load(stream)
                self._read = start + stream.tell()
                dispatcher.log.counts[entry.record.function] += 1
                dispatcher.log.ring.append(entry.record)
                dispatcher.report(entry.violations)
                self._left_behind[entry.record.pid] = entry.left_behind
                self.applied.update(entry.applied)
                if entry.crash:
                    dispatcher.log.crash = dispatcher.log.crash or EmulatorError(f"in a fork:\n{entry.crash}")

    def end_children(self) -> None:
        self.drain()
        while self._left_behind:
            self._emulator.dispatcher.report(self._left_behind.popitem()[1])

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
