"""Choosing a session's counters, and the passes that they need."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.registry import PLAIN
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import Unlogged
from fakeperf.gpa.catalog import Counter
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import Session, SessionType
from fakeperf.gpa.registry import POINTER, SESSION, api_call
from fakeperf.gpa.states import Event
from fakeperf.gpa.status import Status


def _changing(library: GpaLibrary, call: Call, session: Session) -> CounterList:
    session.fire(call, Event.CHANGE_COUNTERS)
    return library.counters(call, session.context)


def _index_named(call: Call, counters: CounterList, name: int) -> int:
    if not name:
        call.flag(core_rules.NULL_POINTER, "was given a null pointer as the counter's name")
        raise Unlogged(Status.EXCEPTION)
    index = counters.index(call, call.memory.text(name))
    if index is None:
        raise Answer(Status.COUNTER_NOT_FOUND)
    return index


def _enable(library: GpaLibrary, call: Call, session: Session, index: int, counter: Counter) -> Status:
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


@api_call("EnableCounter", takes=[SESSION])
def enable_counter(library: GpaLibrary, call: Call, session: Session, index: int) -> Status:
    counters = _changing(library, call, session)
    return _enable(library, call, session, index, counters.at(call, index))


@api_call("DisableCounter", takes=[SESSION])
def disable_counter(library: GpaLibrary, call: Call, session: Session, index: int) -> Status:
    counters = _changing(library, call, session)
    return _disable(call, session, index, counters.at(call, index))


@api_call("EnableCounterByName", takes=[SESSION])
def enable_counter_by_name(library: GpaLibrary, call: Call, session: Session, name: int) -> Status:
    counters = _changing(library, call, session)
    index = _index_named(call, counters, name)
    return _enable(library, call, session, index, counters.at(call, index))


@api_call("DisableCounterByName", takes=[SESSION])
def disable_counter_by_name(library: GpaLibrary, call: Call, session: Session, name: int) -> Status:
    counters = _changing(library, call, session)
    index = _index_named(call, counters, name)
    return _disable(call, session, index, counters.at(call, index))


@api_call("EnableAllCounters", takes=[SESSION])
def enable_all_counters(library: GpaLibrary, call: Call, session: Session) -> None:
    counters = _changing(library, call, session)
    session.disable(*session.enabled)
    for index, counter in enumerate(counters.counters):
        _enable(library, call, session, index, counter)
    call.detail = ""


@api_call("DisableAllCounters", takes=[SESSION])
def disable_all_counters(library: GpaLibrary, call: Call, session: Session) -> None:
    _changing(library, call, session)
    session.disable(*session.enabled)


@api_call("GetPassCount", takes=[SESSION, POINTER])
def get_pass_count(library: GpaLibrary, call: Call, session: Session, output: int) -> None:
    call.memory.write_value(output, "I", library.pass_count(call, session))


def _enabled(library: GpaLibrary, call: Call, session: Session) -> dict[int, Counter]:
    library.counters(call, session.context)
    return session.enabled


@api_call("GetNumEnabledCounters", takes=[SESSION, POINTER])
def get_num_enabled_counters(library: GpaLibrary, call: Call, session: Session, output: int) -> None:
    call.memory.write_value(output, "I", len(_enabled(library, call, session)))


@api_call("GetEnabledIndex", takes=[SESSION, PLAIN, POINTER])
def get_enabled_index(library: GpaLibrary, call: Call, session: Session, number: int, output: int) -> Status:
    indices = list(_enabled(library, call, session))
    if number >= len(indices):
        call.flag(rules.COUNTER_INDEX, f"was asked for enabled counter {number}, and {len(indices)} are enabled")
        return Status.INDEX_OUT_OF_RANGE
    call.memory.write_value(output, "I", indices[number])
    return Status.OK


@api_call("IsCounterEnabled", takes=[SESSION])
def is_counter_enabled(library: GpaLibrary, call: Call, session: Session, index: int) -> Status:
    return Status.OK if index in _enabled(library, call, session) else Status.COUNTER_NOT_FOUND
