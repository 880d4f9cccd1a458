"""What a pass leaves for decoding, and how many of its ranges there is room for."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from typing import NamedTuple

from fakeperf.abi.layout import align
from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.lifetimes import Shared
from fakeperf.core.presets import Preset
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.ranges import Pushes, RangePath, spell
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.profiler.rounds import Position
from fakeperf.nvidia.values.column_values import ColumnValues

_SLACK = 1 << 16


def _record_size(name_length: int) -> int:
    return 64 + align(name_length, 32)


def trace_buffer_size(ranges: int, name_length: int) -> int:
    """As CalcTraceBufferSize was measured to answer."""
    return _SLACK + ranges * _record_size(name_length)


class Room(NamedTuple):
    trace_buffers: float
    trace_bytes: float
    ranges_per_pass: float


class Kept(NamedTuple):
    paths: list[RangePath]
    ranges_dropped: int
    bytes_dropped: int


@dataclass
class EndedPass:
    position: Position
    config_address: int
    ends_round: bool
    resumed: bool
    """Its round was begun by an earlier session."""
    kept: Kept
    counters: tuple[str, ...]
    values: ColumnValues
    caveat: str
    """The guess that its ranges rest on, if any."""
    polls: int = 0
    late_by: int = 0


class _Level(NamedTuple):
    paths: list[RangePath]
    ends: list[int]
    ranges: list[int]
    """How many were entered before each path, and in all."""


class Trace(Shared):
    """The ranges of a pass, sorted out once for all the passes that replay them."""

    def __init__(self, pushes: Pushes) -> None:
        self.pushes = pushes
        self._ends: list[int] = []
        """Where each range ends in the trace buffer. Those of every level take up bytes."""
        self._levels: dict[int, _Level] = {}
        end = 0
        for path, count in pushes.items():
            self._ends.append(end := end + count * _record_size(len(path[-1].encode())))
            level = self._levels.get(len(path)) or self._levels.setdefault(len(path), _Level([], [], [0]))
            level.paths.append(path)
            level.ends.append(end)
            level.ranges.append(level.ranges[-1] + count)

    def keep(self, call: Call, gpu: Gpu, room: Room, level: int, caveat: str) -> Kept:
        """The ranges of `level` that fit."""
        paths, ends, ranges = self._levels.get(level) or _Level([], [], [0])
        paths = paths[: min(bisect_right(ends, room.trace_bytes), bisect_left(ranges, room.ranges_per_pass))]
        used_bytes, total = self._ends[-1] if self._ends else 0, ranges[-1]
        if used_bytes > room.trace_bytes:
            first_lost = quote(spell([*self.pushes][bisect_right(self._ends, room.trace_bytes)]))
            message = f"needed {used_bytes} bytes of a trace buffer of {room.trace_bytes}"
            call.flag(rules.TRACE_BUFFER_FULL, f"{message}, and lost the ranges from {first_lost} on", guess=caveat)
        if total > room.ranges_per_pass:
            message = f"ended a pass with {total} ranges at level {level}"
            call.flag(rules.TOO_MANY_RANGES, f"{message}, and maxRangesPerPass is {room.ranges_per_pass}", guess=caveat)

        bytes_dropped = int(max(used_bytes - room.trace_bytes, 0))
        if paths and (fault := call.preset(Preset.DROPPED_RANGES, gpu.index)):
            paths = paths[: max(len(paths) - fault.options["ranges"], 0)]
        if paths and call.preset(Preset.BUFFER_OVERFLOW, gpu.index):
            paths, overflowed = paths[: len(paths) // 2], paths[len(paths) // 2 :]
            bytes_dropped += sum(_record_size(len(path[-1].encode())) for path in overflowed)
        return Kept(paths, total - int(min(ranges[len(paths)], room.ranges_per_pass)), bytes_dropped)
