"""Handlers under their unprefixed names, the kinds of their arguments, and the logging around them."""

from collections.abc import Sequence
from typing import Any

from fakeperf.core.call import Answer, Call
from fakeperf.core.registry import Kind, Registry
from fakeperf.core.surface import Serve
from fakeperf.gpa.arguments import Unlogged, require
from fakeperf.gpa.library import GpaLibrary
from fakeperf.gpa.logger import ERROR, TRACE
from fakeperf.gpa.objects import CommandList, Context, Session
from fakeperf.gpa.status import Status

api_call = Registry()
counter_library_call = Registry()

_UNTRACED = ("GetFuncTable", "GetStatusAsStr", "GetVersion", "RegisterLoggingCallback")


def _required(library: object, call: Call, address: int, name: str) -> int:
    require(call, **{name: address})
    return address


def _required_early(library: GpaLibrary, call: Call, address: int, name: str) -> None:
    library.require_early(call, **{name: address})


def _handle_of(kind: Any) -> Kind:
    return Kind(lambda library, call, handle, name: library.get(call, handle, kind))


CONTEXT, SESSION, COMMAND_LIST = map(_handle_of, (Context, Session, CommandList))
POINTER = Kind(_required)
"""One that must not be null."""
EARLY_POINTER = Kind(_required, screen=_required_early)
"""One that version 3 checks before any handle."""
EARLY_OUTPUT = Kind(screen=_required_early)
"""Likewise, but version 4 checks it last, which is left to the handler."""


def logged(name: str, serve: Serve) -> Serve:
    """`serve`, telling the callback of each call and of each Answer raised. A status that is returned is silent."""
    traced = name not in _UNTRACED

    def with_logging(library: GpaLibrary, call: Call, arguments: Sequence[Any]) -> int | None:
        if not library.logger.kinds:
            return serve(library, call, arguments)
        if traced:
            library.logger.log(call, TRACE, f"Entering {call.function}")
        try:
            return serve(library, call, arguments)
        except Unlogged:
            raise
        except Answer as answer:
            about = f" for {call.detail}" if call.detail else ""
            plain = f"{call.function} failed{about}: {Status(answer.status).words}"
            library.logger.log(call, ERROR, call.violations[-1].message if call.violations else plain)
            raise
        finally:
            if traced:
                library.logger.log(call, TRACE, f"Leaving {call.function}")

    return with_logging
