"""Ties handlers to the names of NVPW's and CUPTI's functions."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from fakeperf.abi.table import Abi
from fakeperf.core.call import Call
from fakeperf.core.surface import Function
from fakeperf.nvpw.library import Flavour, Nvpw
from fakeperf.nvpw.params import Params, with_params

Handler = Callable[[Nvpw, Call, Params], int | None]
PlainHandler = TypeVar("PlainHandler", bound=Callable[..., int | None])


class _Entry(NamedTuple):
    handler: Callable[..., int | None]
    strict: bool | None
    """None for a handler that takes the C arguments as they are."""
    note: str


_entries: dict[str, _Entry] = {}


def _register(names: tuple[str, ...], entry: _Entry) -> None:
    for name in dict.fromkeys(name.format(flavour) for name in names for flavour in Flavour):
        if _entries.setdefault(name, entry) is not entry:
            raise ValueError(f"{name} has two handlers")


def handles(*names: str, strict: bool = True, note: str = "") -> Callable[[Handler], Handler]:
    """`{}` in a name stands for every flavour that has such a function.

    Newer functions are `strict`: they refuse structSize 0 and a pPriv. Either is a violation for all.
    """

    def register(handler: Handler) -> Handler:
        _register(names, _Entry(handler, strict, note))
        return handler

    return register


def handles_plain(*names: str) -> Callable[[PlainHandler], PlainHandler]:
    """For the few functions whose handlers need the C arguments themselves."""

    def register(handler: PlainHandler) -> PlainHandler:
        _register(names, _Entry(handler, None, ""))
        return handler

    return register


def functions_of(abi: Abi) -> dict[str, Function]:
    functions = {}
    for name in sorted(abi.functions.keys() & _entries.keys()):
        handler, strict, note = _entries[name]
        if strict is not None:
            handler = with_params(handler, abi.signature(name).arguments[0].type.removesuffix("*"), strict)
        functions[name] = Function(handler, note=note)
    return functions
