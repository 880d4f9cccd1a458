"""Ties handlers to the names of functions, and does to each argument what its declared kind says."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from fakeperf.abi.table import Abi
from fakeperf.core.call import Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.core.surface import Behaviour, Function, Relay, Serve

Handler = Callable[..., int | None]
Registered = TypeVar("Registered", bound=Handler)
Step = Callable[[Any, Call, Any, str], Any]
"""Gets the library's state, the call, an argument, and that argument's name."""


class Site(NamedTuple):
    """One function that a handler serves, in one version."""

    abi: Abi
    function: str
    siblings: Sequence[str]
    """Every name that the handler is registered under."""


class Kind(NamedTuple):
    """How an argument is checked and decoded. A step refuses the call by raising."""

    decode: Step | None = None
    """Gives what the handler gets. Arguments are decoded from left to right."""
    screen: Step | None = None
    """A check that comes before any argument is decoded."""
    enclose: Callable[[Handler, Site], Serve] | None = None
    """For a function's only kind, which calls the handler itself, such as a struct that is written back."""


PLAIN = Kind()
"""A number, a pointer as an int, or a struct as bytes."""


class _Entry(NamedTuple):
    handler: Handler
    takes: Sequence[Kind]
    note: str
    constant: bool
    relay: Relay | None


class Registry:
    """A library's handlers. `spell` gives the names that a registered one stands for; `takes` is their default."""

    def __init__(self, spell: Callable[[str], Iterable[str]] = lambda name: [name], takes: Sequence[Kind] = ()) -> None:
        self._spell = spell
        self._usual_kinds = takes
        self._entries: dict[str, _Entry] = {}
        self._names: dict[Handler, list[str]] = {}

    def __call__(
        self,
        *names: str,
        takes: Sequence[Kind] | None = None,
        note: str = "",
        constant: bool = False,
        relay: Relay | None = None,
    ) -> Callable[[Registered], Registered]:
        """A decorator. `takes` has the kinds of the first arguments, and the rest are plain."""

        def register(handler: Registered) -> Registered:
            entry = _Entry(handler, self._usual_kinds if takes is None else takes, note, constant, relay)
            for name in chain.from_iterable(map(self._spell, names)):
                if self._entries.setdefault(name, entry) is not entry:
                    raise ValueError(f"{name} has two handlers")
                self._names.setdefault(handler, []).append(name)
            return handler

        return register

    def functions(self, abi: Abi, registered_as: Callable[[str], str] = str) -> dict[str, Function]:
        """Each function of `abi` that has a handler."""
        entries = {name: self._entries.get(registered_as(name)) for name in sorted(abi.functions)}
        return {
            name: Function(
                name,
                partial(_behaviour, entry, Site(abi, name, self._names[entry.handler])),
                constant=entry.constant,
                relay=entry.relay,
            )
            for name, entry in entries.items()
            if entry
        }


def not_emulated(names: Iterable[str]) -> dict[str, Function]:
    """Functions that resolve, so that a client which links to them starts, and fail loudly if called."""
    return {name: Function(name, partial(Behaviour, _refuse)) for name in sorted(names)}


def deferred(names: Iterable[str], load: Callable[[], Mapping[str, Function]]) -> dict[str, Function]:
    """Functions that are neither constant nor relayed, known by name before `load` imports their handlers.

    A command under `fakeperf run` so waits only for the libraries that it calls.
    """
    loaded = cache(load)
    return {name: Function(name, partial(lambda name: loaded()[name].behaviour(), name)) for name in sorted(names)}


def _refuse(state: object, call: Call, arguments: object) -> int:
    raise call.refuse(NOT_EMULATED, call.surface.fallbacks.unavailable, "is not emulated")


def _behaviour(entry: _Entry, site: Site) -> Behaviour:
    return Behaviour(_bind(entry, site), entry.note)


def _bind(entry: _Entry, site: Site) -> Serve:
    handler = entry.handler
    if entry.takes and entry.takes[0].enclose:
        return entry.takes[0].enclose(handler, site)
    declared = site.abi.signature(site.function).arguments[: len(entry.takes)]
    kinds = list(enumerate(zip(entry.takes, (argument.name for argument in declared), strict=True)))
    screens = [(place, kind.screen, name) for place, (kind, name) in kinds if kind.screen]
    decoders = [(place, kind.decode, name) for place, (kind, name) in kinds if kind.decode]

    def decoded(state: Any, call: Call, arguments: Sequence[Any]) -> int | None:
        for place, screen, name in screens:
            screen(state, call, arguments[place], name)
        values = [state, call, *arguments]
        for place, decode, name in decoders:
            values[place + 2] = decode(state, call, arguments[place], name)
        return handler(*values)

    return decoded
