"""Handlers under their unprefixed names, from which each version's functions are spelled."""

from collections.abc import Callable
from typing import TypeVar

from fakeperf.core.surface import Function

Handler = Callable[..., int | None]
Registered = TypeVar("Registered", bound=Handler)


class Registry(dict[str, Function]):
    def __call__(self, name: str, note: str = "") -> Callable[[Registered], Registered]:
        def register(handler: Registered) -> Registered:
            self[name] = Function(handler, note=note)
            return handler

        return register


api_call = Registry()
counter_library_call = Registry()
