"""The client's logging callback. The kinds of message are the real library's; the words are ours."""

from typing import TYPE_CHECKING

from fakeperf.core.call import Answer, Call
from fakeperf.gpa.arguments import Unlogged
from fakeperf.gpa.registry import Handler
from fakeperf.gpa.status import Status

if TYPE_CHECKING:
    from fakeperf.gpa.library import Library

ERROR, MESSAGE, TRACE = 1, 2, 4

_UNTRACED = ("GetFuncTable", "GetStatusAsStr", "GetVersion", "RegisterLoggingCallback")
_DEEPEST_CALLBACK = 32


class Logger:
    def __init__(self, kinds: int = 0, callback: int = 0) -> None:
        self.kinds = kinds
        self._callback = callback
        self._depth = 0

    def log(self, call: Call, kind: int, sentence: str) -> None:
        # A callback that makes a call which logs would otherwise never return.
        if self.kinds & kind and self._depth < _DEEPEST_CALLBACK:
            self._depth += 1
            try:
                call.call_back(self._callback, kind, f"{sentence}.".encode(errors="replace"))
            finally:
                self._depth -= 1


def logged(name: str, handler: Handler) -> Handler:
    """`handler`, telling the callback of each call and of each Answer raised. A status that is returned is silent."""
    traced = name not in _UNTRACED

    def with_logging(library: "Library", call: Call, *arguments: object) -> int | None:
        if not library.logger.kinds:
            return handler(library, call, *arguments)
        if traced:
            library.logger.log(call, TRACE, f"Entering {call.function}")
        try:
            return handler(library, call, *arguments)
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
