"""Argument checks that the main library and the counter library share."""

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Answer, Call
from fakeperf.gpa import rules
from fakeperf.gpa.status import Status


class Unlogged(Answer):
    """A failure that the real library does not tell the logging callback about."""


def require(call: Call, **pointers: int) -> None:
    for name, address in pointers.items():
        if not address:
            call.flag(core_rules.NULL_POINTER, f"was given a null pointer as its {name.replace('_', ' ')}")
            raise Unlogged(Status.NULL_POINTER)


def invalid(call: Call, what: str) -> Answer:
    return call.refuse(rules.BAD_ARGUMENT, Status.INVALID_PARAMETER, f"was given {what}")


def give_handle(call: Call, target: object, output: int, *, must_destroy: bool = True) -> int:
    """Make a handle and write it out. If the output is not writable, none is made."""
    call.memory.write_value(output, "P", 0)
    handle = call.new_handle(target, must_destroy=must_destroy)
    call.memory.write_value(output, "P", handle)
    return handle
