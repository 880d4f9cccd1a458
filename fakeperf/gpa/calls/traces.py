"""Thread traces (SQTT) and streaming counters (SPM), which only DirectX 12 has. No trace data is made."""

from functools import partial

from fakeperf.core.call import Answer, Call
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import invalid, require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import Session, SessionType
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.states import Event
from fakeperf.gpa.status import Status

_TYPES = {"Sqtt": SessionType.SQTT, "Spm": SessionType.STREAMING, "SqttSpm": SessionType.STREAMING_AND_SQTT}
_WITH_SQTT = (SessionType.SQTT, SessionType.STREAMING_AND_SQTT)
_WITH_SPM = (SessionType.STREAMING, SessionType.STREAMING_AND_SQTT)
_INTERVALS = range(32, 65536 - 32 + 1)
_NO_DATA = "checks its arguments and the order of calls, then answers API_NOT_SUPPORTED: there is no trace data"


def _session(library: GpaLibrary, call: Call, handle: int, types: tuple[SessionType, ...], **pointers: int) -> Session:
    session = library.get(call, handle, Session)
    require(call, **pointers)
    if session.type not in types:
        message = f"was given a session of the type {session.type.name}, not {' or '.join(t.name for t in types)}"
        raise call.refuse(rules.SESSION_TYPE, Status.INCOMPATIBLE_SAMPLE_TYPES, message)
    return session


def get_sqtt_setting(name: str, library: GpaLibrary, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "I", _session(library, call, handle, _WITH_SQTT, output=output).sqtt_settings[name])


def set_sqtt_setting(name: str, library: GpaLibrary, call: Call, handle: int, value: int) -> None:
    _session(library, call, handle, _WITH_SQTT).sqtt_settings[name] = value


@api_call("SpmSetSampleInterval", note="checks the interval, which nothing then uses")
def set_sample_interval(library: GpaLibrary, call: Call, handle: int, interval: int) -> None:
    _session(library, call, handle, _WITH_SPM)
    if interval not in _INTERVALS:
        raise invalid(call, f"the interval {interval}, outside {_INTERVALS[0]} to {_INTERVALS[-1]}")


@api_call("SpmSetDuration", note="checks the session; nothing uses the duration")
def set_duration(library: GpaLibrary, call: Call, handle: int, nanoseconds: int) -> None:
    _session(library, call, handle, _WITH_SPM)


def begin_trace(type_: SessionType, library: GpaLibrary, call: Call, handle: int, native_list: int) -> None:
    session = _session(library, call, handle, (type_,), command_list=native_list)
    session.trace.check(call, Event.BEGIN_TRACE)
    session.fire(call, Event.BEGIN_TRACE)
    if type_ in _WITH_SPM and not session.passes:
        raise Answer(Status.FAILED)
    session.trace.fire(call, Event.BEGIN_TRACE)


def end_trace(type_: SessionType, library: GpaLibrary, call: Call, handle: int, native_list: int) -> None:
    session = _session(library, call, handle, (type_,))
    session.trace.check(call, Event.END_TRACE)
    require(call, command_list=native_list)
    session.trace.fire(call, Event.END_TRACE)


def read_trace(types: tuple[SessionType, ...], library: GpaLibrary, call: Call, handle: int, *arguments: int) -> None:
    """The last argument of each such call is its output."""
    session = _session(library, call, handle, types)
    session.trace.fire(call, Event.READ)
    require(call, output=arguments[-1])
    raise Answer(Status.API_NOT_SUPPORTED)


@api_call("SpmCalculateDerivedCounters", note=_NO_DATA)
def calculate_derived_counters(
    library: GpaLibrary, call: Call, handle: int, data: int, count: int, output: int
) -> None:
    _session(library, call, handle, _WITH_SPM)
    require(call, data=data, output=output)
    raise Answer(Status.API_NOT_SUPPORTED)


for _name in ("InstructionMask", "ComputeUnitId"):
    api_call(f"SqttGet{_name}")(partial(get_sqtt_setting, _name))
    api_call(f"SqttSet{_name}")(partial(set_sqtt_setting, _name))
for _name, _type in _TYPES.items():
    api_call(f"{_name}Begin")(partial(begin_trace, _type))
    api_call(f"{_name}End")(partial(end_trace, _type))
for _name, _types in (("Sqtt", _WITH_SQTT), ("Spm", _WITH_SPM)):
    api_call(f"{_name}GetSampleResultSize", note=_NO_DATA)(partial(read_trace, _types))
    api_call(f"{_name}GetSampleResult", note=_NO_DATA)(partial(read_trace, _types))
