"""Starting and stopping the library, its logging callback, and enumerators as text."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Call
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import invalid, require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.logger import MESSAGE, Logger
from fakeperf.gpa.registry import api_call
from fakeperf.gpa.status import Status

_DATA_TYPES = ("gpa_float64", "gpa_uint64")
_USAGE_TYPES = ("ratio", "percentage", "cycles", "milliseconds", "bytes", "items", "kilobytes", "nanoseconds")


class LibraryState:
    """What Initialize makes and Destroy frees."""


@api_call("Initialize")
def initialize(library: GpaLibrary, call: Call, flags: int) -> Status:
    refuses_repeat_first = library.initialization and library.dialect.major >= 4
    if flags not in library.dialect.initialize_flags and not refuses_repeat_first:
        raise invalid(call, f"the flags {flags:#x}")
    if library.initialization:
        call.flag(rules.INITIALIZED_TWICE, "was called a second time")
        return Status.GPA_ALREADY_INITIALIZED
    library.initialization = call.new_handle(LibraryState())
    return Status.OK


@api_call("Destroy")
def destroy(library: GpaLibrary, call: Call) -> Status:
    library.check_initialized(call)
    if library.dialect.destroy_drops_logger:
        library.logger = Logger()
    if not library.initialization:
        call.flag(rules.NOT_INITIALIZED, "was called with nothing to destroy")
        return Status.GPA_NOT_INITIALIZED
    for context in library.contexts.values():
        if not context.outlived_destroy:
            call.flag(rules.DESTROYED_WITH_CONTEXT, f"left the context of the device {context.device_handle:#x} open")
        context.outlived_destroy = True
    call.destroy_handle(library.initialization)
    library.initialization = 0
    return Status.OK


@api_call("RegisterLoggingCallback")
def register_logging_callback(library: GpaLibrary, call: Call, kinds: int, callback: int) -> Status:
    if kinds and not callback:
        call.flag(core_rules.NULL_POINTER, "was asked for messages, with no callback to give them to")
        return Status.NULL_POINTER
    if kinds:
        call.memory.read(callback, 1)
    library.logger = Logger(kinds, callback)
    library.logger.log(call, MESSAGE, "The logging callback is in place")
    return Status.OK


@api_call("GetStatusAsStr")
def status_as_text(library: GpaLibrary, call: Call, status: int) -> int:
    kind = "Error" if status < 0 else "Status"
    known = library.dialect.last_error <= status <= Status.RESULT_NOT_READY
    return call.memory.constant_text(f"GPA {kind}: {Status(status).words if known else f'Unknown {kind}'}.")


@api_call("GetDataTypeAsStr")
def data_type_as_text(library: GpaLibrary, call: Call, data_type: int, output: int) -> None:
    _write_word(library, call, _DATA_TYPES, data_type, output)


@api_call("GetUsageTypeAsStr")
def usage_type_as_text(library: GpaLibrary, call: Call, usage: int, output: int) -> None:
    _write_word(library, call, _USAGE_TYPES, usage, output)


def _write_word(library: GpaLibrary, call: Call, words: tuple[str, ...], number: int, output: int) -> None:
    library.require_early(call, output=output)
    if not 0 <= number < len(words):
        raise invalid(call, f"the type {number}, and the last is {len(words) - 1}")
    require(call, output=output)
    call.memory.write_value(output, "P", call.memory.constant_text(words[number]))
