"""Samples: what happened since the last one."""

import struct
from collections.abc import Iterator

from fakeperf.abi.layout import Layout
from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.presets import Preset
from fakeperf.model.script import Sample
from fakeperf.nvpm import rules
from fakeperf.nvpm.calls.experiments import overflows
from fakeperf.nvpm.catalog import Counter, Kind
from fakeperf.nvpm.context import Context, Results
from fakeperf.nvpm.registry import nvpm_call
from fakeperf.nvpm.states import Event
from fakeperf.nvpm.status import refuse
from fakeperf.nvpm.tables import TABLE
from fakeperf.nvpm.values.readings import Reading

_FLAT_VERSION = 1 << 24 | 1 << 16
_TABLE_VERSIONS = (1 << 16, 2 << 16)
_OVERFLOWED, _UPDATED, _FLOAT64 = 1, 2, 1 << 8


@nvpm_call("Sample")
def sample(context: Context, call: Call, array: int, count: int) -> None:
    layout = call.layout("NVPMSampleValue")
    rows = [
        layout.codec.pack(counter.number, reading.integer, reading.cycles)
        for counter, reading, _ in _take(context, call, array, count)
    ]
    call.memory.write(array, b"".join(rows))


@nvpm_call(flat="SampleEx")
def sample_flat_extended(context: Context, call: Call, array: int, count: int, version: int) -> None:
    layout = call.layout("NVPMSampleValueEx")
    _require_version(call, version, [_FLAT_VERSION | layout.size])
    rows = [
        layout.codec.pack(counter.number, reading.integer, reading.cycles, updated)
        for counter, reading, updated in _take(context, call, array, count)
    ]
    call.memory.write(array, b"".join(rows))


@nvpm_call(table="SampleEx")
def sample_table_extended(context: Context, call: Call, array: int, count: int) -> None:
    layout = call.layout("NVPMSampleValueEx")
    known = [version | layout.size for version in _TABLE_VERSIONS]
    # The first entry's version counts for all.
    version = call.memory.read_value(array, "I") if _room(context, call, array, count) else known[-1]
    _require_version(call, version, known)
    rows = [_table_row(context, layout, version, *taken) for taken in _take(context, call, array, count)]
    call.memory.write(array, b"".join(rows))


def _table_row(
    context: Context, layout: Layout, version: int, counter: Counter, reading: Reading, updated: bool
) -> bytes:
    is_float = counter.is_hit_rate and version >= _TABLE_VERSIONS[1]
    bits = int.from_bytes(struct.pack("<d", reading.value), "little") if is_float else reading.integer
    flags = _OVERFLOWED * bool(context.sample and context.sample.overflowed) | _UPDATED * updated | _FLOAT64 * is_float
    return layout.codec.pack(version, counter.number, bits, reading.cycles, flags)


def _require_version(call: Call, version: int, known: list[int]) -> None:
    if version not in known:
        raise refuse(call, rules.INVALID_PARAMETER, f"was given the struct version {version:#x}, not {known[-1]:#x}")


def _room(context: Context, call: Call, array: int, count: int) -> int:
    """How many entries the client gets."""
    return min(call.memory.read_value(count, "I"), len(context.enabled)) if array and count else 0


def _take(context: Context, call: Call, array: int, count: int) -> Iterator[tuple[Counter, Reading, bool]]:
    """Take a sample, and give the entries for the client's array, each with whether it is new."""
    context.check(call, Event.SAMPLE)
    room = _room(context, call, array, count)
    context.need_counters(call)
    context.need_gpu(call)
    if count:
        call.memory.write_value(count, "I", room)
    if array or count or context.catalog.generation != TABLE:
        _update(context, call)
    for counter in context.enabled[:room]:
        readings = context.sample.readings[0] if context.sample else {}
        yield counter, readings.get(counter, Reading()), counter in readings


def _update(context: Context, call: Call) -> None:
    computer = context.computer
    uncollected = (counter for counter in context.enabled if counter not in context.results.counters)
    if skipped := next((counter for counter in uncollected if counter.kind is Kind.SIMEXP), None):
        call.flag(rules.EXPERIMENT_COUNTER_SAMPLED, f"cannot collect {quote(skipped.name)}")
    computer.clock.idle()
    elapsed_ns, readings = context.interval_ns, {}
    if elapsed_ns > 0 and not _stalled(context):
        context.sample_count += 1
        taken = Sample(context.sample_count, elapsed_ns, computer.workload.now(context.gpu))
        sampled = [counter for counter in context.enabled if counter.kind is not Kind.SIMEXP]
        readings = context.samples.collect(taken, sampled)
        computer.script.note_sample(taken)
    context.restart_interval()
    context.sample = Results(tuple(context.enabled), readings={0: readings}, overflowed=overflows(context, call))


def _stalled(context: Context) -> bool:
    faults = context.computer.faults
    declared = faults.declared(Preset.STALLED_SAMPLER, context.gpu.index)
    return any(context.sample_count >= fault.options["samples"] and faults.strikes(fault) for fault in declared)
