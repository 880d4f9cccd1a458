"""In a fork, the machine is only a copy that serves nobody. What a test asks of it there goes to the real one."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Forward = Callable[[str, Sequence[Any], Mapping[str, Any]], Any]

FORWARDED: dict[str, Callable[..., Any]] = {}
"""By qualified name: all that a fork may ask for."""


class Forwarding(Protocol):
    forward: Forward | None
    """Set in a fork."""


Owner = TypeVar("Owner", bound=Forwarding)


def forwarded(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    FORWARDED[method.__qualname__] = method

    @wraps(method)
    def ask(owner: Owner, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if owner.forward is None:
            return method(owner, *arguments, **keywords)
        result: Result = owner.forward(method.__qualname__, arguments, keywords)
        return result

    return ask
