"""The opaque handles of one process, and the diagnosis of a bad one."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from fakeperf.abi.layout import DataModel
from fakeperf.core import rules
from fakeperf.core.records import Origin
from fakeperf.core.rules import Rule

# Handles look like heap pointers, with high bits that a cut to 32 bits loses. No two machines share one.
_HIGH_BITS = 0x7FA0 << 32
_FIRST, _STEP, _COUNT = 0x6000_0000, 16, 1 << 24
_serials = itertools.count()
_REMEMBERED = 4096


class Entry(NamedTuple):
    target: object
    kind: str
    origin: Origin
    must_destroy: bool


class Handles:
    def __init__(self, model: DataModel) -> None:
        self._base = _FIRST + (_HIGH_BITS if model.pointer_size == 8 else 0)
        self.live: dict[int, Entry] = {}
        self._destroyed: dict[int, tuple[str, Origin]] = {}

    def add(self, entry: Entry) -> int:
        handle = self._base + next(_serials) % _COUNT * _STEP
        self.live[handle] = entry
        return handle

    def remove(self, handle: int, origin: Origin) -> None:
        self._destroyed[handle] = (self.live.pop(handle).kind, origin)
        if len(self._destroyed) > _REMEMBERED:
            del self._destroyed[next(iter(self._destroyed))]

    def leaks(self) -> Iterator[Entry]:
        return (entry for entry in self.live.values() if entry.must_destroy)

    def disown(self) -> None:
        """Keep every handle valid but expect none to be destroyed, as after a fork."""
        self.live = {handle: entry._replace(must_destroy=False) for handle, entry in self.live.items()}

    def diagnose(self, handle: int, kind: str) -> tuple[Rule, str]:
        """Why `handle` is not a live `kind`."""
        if not handle:
            return rules.HANDLE_NULL, f"was given a null {kind}"
        if entry := self.live.get(handle):
            return rules.HANDLE_WRONG_KIND, f"was given the {entry.kind} from {entry.origin} as its {kind}"
        if handle in self._destroyed:
            was, origin = self._destroyed[handle]
            return rules.HANDLE_DESTROYED, f"was given the {was} that {origin} destroyed"
        if entry := self.live.get(handle & 0xFFFF_FFFF | _HIGH_BITS):
            return rules.HANDLE_TRUNCATED, f"was given only the low 32 bits of the {entry.kind} from {entry.origin}"
        if handle in range(self._base, self._base + _COUNT * _STEP, _STEP):
            return rules.HANDLE_STALE, f"was given a {kind} from another test or process"
        return rules.HANDLE_UNKNOWN, f"was given {handle:#x}, which is no {kind}"
