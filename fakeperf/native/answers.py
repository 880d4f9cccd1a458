"""Answers that never change, which a drop-in repeats without asking.

Each process shares a table with the emulator. An entry has a function's wire id, its two arguments, its output, and how
often the client has repeated it. Entries are only added, the id last, and the first without an id ends the table.
"""

import mmap
import os
import struct
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from fakeperf.abi.memory import Memory
from fakeperf.core.call import Call
from fakeperf.core.dispatch import Dispatcher, Entrance
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.records import Caller
from fakeperf.native.protocol import WORD

_ENTRY = struct.Struct("<QiiqQ")
_ENTRIES = 256

Share = Callable[[bytes], None]
"""Has the client map the file at a path."""


class _Table:
    def __init__(self, share: Share) -> None:
        with tempfile.NamedTemporaryFile(prefix="fakeperf-") as file:
            file.truncate(_ENTRIES * _ENTRY.size)
            self._memory = mmap.mmap(file.fileno(), 0)
            share(os.fsencode(file.name))
        self._functions: dict[tuple[int, ...], str] = {}
        self._counted: list[int] = []

    def add(self, function: str, id_: int, first: int, second: int, value: int) -> None:
        if (id_, first, second) not in self._functions and len(self._functions) < _ENTRIES:
            offset = len(self._functions) * _ENTRY.size
            _ENTRY.pack_into(self._memory, offset, 0, first, second, value, 0)
            self._set_id(offset, id_)
            self._functions[id_, first, second] = function
            self._counted.append(0)

    def end(self) -> None:
        self._set_id(0, 0)

    def count_into(self, counts: dict[str, int]) -> None:
        for place, function in enumerate(self._functions.values()):
            repeats = _ENTRY.unpack_from(self._memory, place * _ENTRY.size)[-1]
            if repeats > self._counted[place]:
                counts[function] += repeats - self._counted[place]
                self._counted[place] = repeats

    def _set_id(self, offset: int, id_: int) -> None:
        self._memory[offset : offset + WORD.size] = WORD.pack(id_)


class Answers:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tables: dict[Process, _Table] = {}
        self._ended: list[_Table] = []
        """Counted once more, for the calls that were under way."""

    def remembering(self, enter: Entrance, memory: Memory, id_: int, share: Share) -> Entrance:
        """The entrance of a constant function, which also tells the client of each success."""

        def remember(arguments: Sequence[int], prefetched: dict[int, bytes], caller: Caller) -> int:
            # Threads can share `memory`, and the lock keeps its notes to this call.
            with self._dispatcher.lock:
                if not (result := enter(arguments, prefetched, caller)):
                    self._add(memory.last_call, id_, arguments, dict(memory.touched), share)
            return result

        return remember

    def _add(self, call: Call, id_: int, arguments: Sequence[int], written: dict[int, bytes], share: Share) -> None:
        output, first, second, *_ = (*arguments, 0, 0)
        # Without a table, as when there is no descriptor left, each call is asked as usual.
        with suppress(OSError):
            if output in written and not self._must_be_seen(call.surface.name, call.function):
                table = self._tables[call.process] = self._tables.get(call.process) or _Table(share)
                table.add(call.function, id_, first, second, int.from_bytes(written[output], "little", signed=True))

    def forget(self) -> None:
        """Have every call asked again, since a fault, a listener or another machine must now see it."""
        with self._dispatcher.lock:
            for process in list(self._tables):
                self.end(process)

    def end(self, process: Process) -> None:
        if table := self._tables.pop(process, None):
            table.end()
            self.count()
            self._ended.append(table)
            table.count_into(self._dispatcher.log.counts)

    def count(self) -> None:
        """Add the repeats so far to the log. The caller holds the dispatcher's lock."""
        for table in (*self._tables.values(), *self._ended):
            table.count_into(self._dispatcher.log.counts)
        self._ended.clear()

    def disown(self) -> None:
        """In a fork, whose tables these are not."""
        self._tables, self._ended = {}, []

    def _must_be_seen(self, surface: str, function: str) -> bool:
        dispatcher, faults = self._dispatcher, self._dispatcher.scripted.faults
        hiding = (fault.options["function"] for fault in faults.declared(Preset.MISSING_SYMBOL))
        is_hidden = any(fnmatchcase(function, glob) for glob in hiding)
        return dispatcher.closed or bool(dispatcher.listeners) or is_hidden or faults.may_fail(surface, function)
