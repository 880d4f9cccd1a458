"""Asking about counters: of a context in version 3, and of a session in version 4."""

from functools import partial

from fakeperf.core.call import Answer, Call
from fakeperf.gpa.arguments import require
from fakeperf.gpa.counter_list import PROPERTIES, CounterList, write_property
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.objects import Context, Session
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.status import Status


def _counters(library: GpaLibrary, call: Call, handle: int, **pointers: int) -> CounterList:
    library.require_early(call, **pointers)
    if library.dialect.major < 4:
        return library.counters(call, library.get(call, handle, Context))
    return library.counters(call, library.get(call, handle, Session).context)


@api_call("GetNumCounters")
def get_num_counters(library: GpaLibrary, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "I", len(_counters(library, call, handle, output=output).counters))


@api_call("GetCounterIndex")
def get_counter_index(library: GpaLibrary, call: Call, handle: int, name: int, output: int) -> None:
    counters = _counters(library, call, handle, name=name, output=output)
    require(call, name=name, output=output)
    if counters.index(call, call.memory.text(name), output) is None:
        raise Answer(Status.COUNTER_NOT_FOUND)


def get_property(name: str, library: GpaLibrary, call: Call, handle: int, index: int, output: int) -> None:
    counter = _counters(library, call, handle, output=output).at(call, index)
    write_property(call, library.dialect, counter, name, output)


for _name in PROPERTIES:
    api_call(f"GetCounter{_name}")(partial(get_property, _name))
