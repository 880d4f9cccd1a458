"""GetVersion and GetFuncTable, which the main library and the counter library both have."""

import struct
from typing import Protocol

from fakeperf.abi.layout import Layout
from fakeperf.core.call import Answer, Call
from fakeperf.gpa.arguments import require
from fakeperf.gpa.dialect import GpaDialect
from fakeperf.gpa.registry import api_call, counter_library_call
from fakeperf.gpa.status import Status

_HEADER = struct.Struct("<II")
_COUNTER_TABLE_MAJOR = 3


class Versioned(Protocol):
    dialect: GpaDialect


@api_call("GetVersion")
@counter_library_call("GetVersion")
def get_version(library: Versioned, call: Call, major: int, minor: int, build: int, update: int) -> None:
    require(call, major_version=major, minor_version=minor, build_number=build, update_version=update)
    numbers = (*map(int, library.dialect.version.split(".")), 0, 0)
    for output, number in zip((major, minor, build, update), numbers, strict=True):
        call.memory.write_value(output, "I", number)


@api_call("GetFuncTable")
def get_function_table(library: Versioned, call: Call, table: int) -> None:
    require(call, table=table)
    dialect, memory = library.dialect, call.memory
    layout = dialect.layout("FunctionTable", memory.model)
    offered = (dialect.major, layout.size)
    asked = _HEADER.unpack(memory.read(table, _HEADER.size))
    memory.write(table, _HEADER.pack(*offered))
    if call.function.startswith("GPA_"):
        layout = call.layout("GPAFunctionTable")
    _fill(call, table, layout, asked, offered)


@counter_library_call("GetFuncTable")
def get_counter_function_table(library: Versioned, call: Call, table: int) -> None:
    require(call, table=table)
    layout = call.layout("GpaCounterLibFuncTable")
    asked = _HEADER.unpack(call.memory.read(table, _HEADER.size))
    _fill(call, table, layout, asked, (_COUNTER_TABLE_MAJOR, layout.size))


def _fill(call: Call, table: int, layout: Layout, asked: tuple[int, ...], offered: tuple[int, int]) -> None:
    """A table's minor version is its size in bytes, and a shorter request gets fewer functions."""
    major, size = asked
    if major != offered[0]:
        raise Answer(Status.LIB_LOAD_MAJOR_VERSION_MISMATCH)
    if size > offered[1]:
        raise Answer(Status.LIB_LOAD_MINOR_VERSION_MISMATCH)
    call.memory.write(table, layout.codec.pack(*offered, *map(call.entry_point, layout.names[2:]))[:size])
