"""Spells each handler for the generations that have it, and makes the checks that all of them share."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, TypeVar

from fakeperf.core.call import Answer, Call
from fakeperf.core.surface import Function
from fakeperf.nvpm.library import Library
from fakeperf.nvpm.states import Event, step_library
from fakeperf.nvpm.tables import FLAT, TABLE

Handler = Callable[..., int | None]
Registered = TypeVar("Registered", bound=Handler)

FUNCTIONS: dict[str, dict[str, Function]] = {FLAT: {}, TABLE: {}}


class Needs(Enum):
    NOTHING = auto()
    INIT = auto()
    CONTEXT = auto()
    """The handler gets a Context in place of the Library, and no handle among its arguments."""


def nvpm_call(
    both: str = "", *, flat: str = "", table: str = "", needs: Needs = Needs.CONTEXT, note: str = ""
) -> Callable[[Registered], Registered]:
    """Register a handler under its names, without their `NVPM`."""

    def register(handler: Registered) -> Registered:
        for generation, name in ((FLAT, flat or both), (TABLE, table or both)):
            if name:
                exported = generation == FLAT or name == "GetExportTable"
                FUNCTIONS[generation][f"NVPM{name}"] = Function(_checked(handler, needs), exported, note)
        return handler

    return register


def _checked(handler: Handler, needs: Needs) -> Handler:
    def serve(library: Library, call: Call, *arguments: Any) -> int | None:
        try:
            if needs is not Needs.NOTHING:
                step_library(call, library.state, Event.USE)
            if needs is not Needs.CONTEXT:
                return handler(library, call, *arguments)
            if library.generation == FLAT:
                return handler(*library.contexts.open.values(), call, *arguments)
            return handler(library.context(call, arguments[0]), call, *arguments[1:])
        except Answer as failure:
            library.last_error = failure.status
            raise

    return serve
