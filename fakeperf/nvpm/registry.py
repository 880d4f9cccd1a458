"""Spells each handler for the generations that have it, and declares what it needs before it runs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from fakeperf.core.call import Answer, Call
from fakeperf.core.registry import Handler, Kind, Registered, Registry, Site
from fakeperf.core.surface import Serve
from fakeperf.nvpm.library import NvpmLibrary
from fakeperf.nvpm.states import Event
from fakeperf.nvpm.tables import FLAT, TABLE

REGISTRIES = {generation: Registry(spell=lambda name: [f"NVPM{name}"] if name else []) for generation in (FLAT, TABLE)}


def _checked(handler: Handler, site: Site, *, init: bool, context: bool) -> Serve:
    def serve(library: NvpmLibrary, call: Call, arguments: Sequence[Any]) -> int | None:
        try:
            if init:
                library.fire(call, Event.USE)
            if not context:
                return handler(library, call, *arguments)
            if library.generation == FLAT:
                return handler(*library.contexts.values(), call, *arguments)
            return handler(library.context(call, arguments[0]), call, *arguments[1:])
        except Answer as failure:
            library.last_error = failure.status
            raise

    return serve


class Needs:
    NOTHING = Kind(enclose=partial(_checked, init=False, context=False))
    INIT = Kind(enclose=partial(_checked, init=True, context=False))
    CONTEXT = Kind(enclose=partial(_checked, init=True, context=True))
    """The handler gets a Context in place of the library, and no handle among its arguments."""


def nvpm_call(
    both: str = "", *, flat: str = "", table: str = "", needs: Kind = Needs.CONTEXT, note: str = ""
) -> Callable[[Registered], Registered]:
    """Register a handler under its names, without their `NVPM`."""

    def register(handler: Registered) -> Registered:
        for generation, name in ((FLAT, flat or both), (TABLE, table or both)):
            REGISTRIES[generation](name, takes=[needs], note=note)(handler)
        return handler

    return register
