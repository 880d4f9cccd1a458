"""Choosing a session's counters, and the passes that they need."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import Unlogged, require
from fakeperf.gpa.catalog import Counter
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.library import Library
from fakeperf.gpa.objects import Session, SessionType
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.states import SESSION, Event, tolerate
from fakeperf.gpa.status import Status


def _changing(library: Library, call: Call, handle: int) -> tuple[Session, CounterList]:
    session = library.get(call, handle, Session)
    if session.running:
        status = Status.CANNOT_CHANGE_COUNTERS_WHEN_SAMPLING
        call.step(SESSION, session.state, Event.CHANGE_COUNTERS, rules.COUNTERS_CHANGED_RUNNING, status)
    tolerate(call, SESSION, session.state, Event.CHANGE_COUNTERS, rules.COUNTERS_CHANGED_AFTER_END)
    return session, library.counters(call, session.context)


def _index_named(call: Call, counters: CounterList, name: int) -> int:
    if not name:
        call.flag(core_rules.NULL_POINTER, "was given a null pointer as the counter's name")
        raise Unlogged(Status.EXCEPTION)
    index = counters.index(call, call.memory.text(name))
    if index is None:
        raise Answer(Status.COUNTER_NOT_FOUND)
    return index


def _enable(library: Library, call: Call, session: Session, index: int, counter: Counter) -> Status:
    call.detail = counter.name
    if session.type is SessionType.SQTT:
        raise call.refuse(rules.SESSION_TYPE, Status.INCOMPATIBLE_SAMPLE_TYPES, "was given a thread trace session")
    if index in session.enabled:
        call.flag(rules.COUNTER_TOGGLED_TWICE, f"enabled {counter.name} again")
        return Status.ALREADY_ENABLED
    faults = library.computer.faults
    for fault in faults.declared(Preset.UNSCHEDULABLE_METRIC, session.context.gpu.index):
        if fault.options["metric"].lower() == counter.name.lower() and faults.strikes(fault):
            call.process.faulted.add(call.function)
            raise Answer(Status.FAILED)
    session.enable(index, counter)
    return Status.OK


def _disable(call: Call, session: Session, index: int, counter: Counter) -> Status:
    call.detail = counter.name
    if index not in session.enabled:
        call.flag(rules.COUNTER_TOGGLED_TWICE, f"disabled {counter.name}, which was not enabled")
        return Status.NOT_ENABLED
    session.disable(index)
    return Status.OK


@api_call("EnableCounter")
def enable_counter(library: Library, call: Call, handle: int, index: int) -> Status:
    session, counters = _changing(library, call, handle)
    return _enable(library, call, session, index, counters.at(call, index))


@api_call("DisableCounter")
def disable_counter(library: Library, call: Call, handle: int, index: int) -> Status:
    session, counters = _changing(library, call, handle)
    return _disable(call, session, index, counters.at(call, index))


@api_call("EnableCounterByName")
def enable_counter_by_name(library: Library, call: Call, handle: int, name: int) -> Status:
    session, counters = _changing(library, call, handle)
    index = _index_named(call, counters, name)
    return _enable(library, call, session, index, counters.at(call, index))


@api_call("DisableCounterByName")
def disable_counter_by_name(library: Library, call: Call, handle: int, name: int) -> Status:
    session, counters = _changing(library, call, handle)
    index = _index_named(call, counters, name)
    return _disable(call, session, index, counters.at(call, index))


@api_call("EnableAllCounters")
def enable_all_counters(library: Library, call: Call, handle: int) -> None:
    session, counters = _changing(library, call, handle)
    session.disable(*session.enabled)
    for index, counter in enumerate(counters.counters):
        _enable(library, call, session, index, counter)
    call.detail = ""


@api_call("DisableAllCounters")
def disable_all_counters(library: Library, call: Call, handle: int) -> None:
    session, _ = _changing(library, call, handle)
    session.disable(*session.enabled)


@api_call("GetPassCount")
def get_pass_count(library: Library, call: Call, handle: int, output: int) -> None:
    session = library.get(call, handle, Session)
    require(call, output=output)
    call.memory.write_value(output, "I", library.pass_count(call, session))


def _enabled(library: Library, call: Call, handle: int, **outputs: int) -> dict[int, Counter]:
    session = library.get(call, handle, Session)
    require(call, **outputs)
    library.counters(call, session.context)
    return session.enabled


@api_call("GetNumEnabledCounters")
def get_num_enabled_counters(library: Library, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "I", len(_enabled(library, call, handle, output=output)))


@api_call("GetEnabledIndex")
def get_enabled_index(library: Library, call: Call, handle: int, number: int, output: int) -> Status:
    indices = list(_enabled(library, call, handle, output=output))
    if number >= len(indices):
        call.flag(rules.COUNTER_INDEX, f"was asked for enabled counter {number}, and {len(indices)} are enabled")
        return Status.INDEX_OUT_OF_RANGE
    call.memory.write_value(output, "I", indices[number])
    return Status.OK


@api_call("IsCounterEnabled")
def is_counter_enabled(library: Library, call: Call, handle: int, index: int) -> Status:
    return Status.OK if index in _enabled(library, call, handle) else Status.COUNTER_NOT_FOUND
