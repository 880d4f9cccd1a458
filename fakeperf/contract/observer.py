"""A binding that notes what a library answers, in a form that two libraries can agree on."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.table import Abi
from fakeperf.binding import Binding, StatusError, text

# Images are in each library's own format, and descriptions in its own words.
_OPAQUE = re.compile(r"(?i)(buffer|image\w*|prefix|config|options)Size|bytes(Copied|Allocated)|pDescription$")


class Observation(NamedTuple):
    function: str
    aspect: str
    value: Any


BEGUN = "call"
"""The aspect that is noted before a call, so that a crash has a function."""


class Unavailable(AttributeError):
    """The library, or its version, lacks a function."""


class Observer(Binding):
    def __init__(
        self,
        library: Any,
        abi: Abi,
        write: Callable[[Observation], object],
        load: Callable[[str], Any],
        *,
        check: bool = True,
    ) -> None:
        super().__init__(library, abi, check=False)
        self.write = write
        self.load = load
        """Loads another library of the same maker by name."""
        self._raises = check

    @cached_property
    def unchecked(self) -> "Observer":
        return Observer(self.library, self.abi, self.write, self.load, check=False)

    @cached_property
    def quiet(self) -> "Observer":
        """Notes nothing, for the calls whose answers depend on the GPU or on time."""
        return Observer(self.library, self.abi, lambda _: None, self.load)

    def beside(self, soname: str, abi: Abi) -> "Observer":
        """Another library of the same maker, whose answers join this one's."""
        return Observer(self.load(soname), abi, self.write, self.load)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        try:
            return super().__getattr__(name)
        except AttributeError as error:
            raise Unavailable(str(error)) from None

    def note(self, function: str, aspect: str, value: Any) -> None:
        """Note an output that is not a field of the params struct."""
        self.write(Observation(self.full_name(function) or function, aspect, value))

    def wrap(self, function: str, address: int) -> Callable[..., Any]:
        inner, codes = super().wrap(function, address), self.abi.enums.get(self.abi.signature(function).returns, {})

        def observed(*arguments: Any, **fields: Any) -> Any:
            self.note(function, BEGUN, True)
            result = inner(*arguments, **fields)
            status = getattr(result, "status", result)
            self.note(function, "status", status if codes else bool(status))
            if status is not result:
                self._note_outputs(function, result, self.struct(type(result).__name__, **fields))
            if self._raises and codes and codes.get(status) != 0:
                raise StatusError(function, status)
            return result

        return observed

    def _note_outputs(self, function: str, after: Any, before: Any) -> None:
        for name, field in self.abi.layout(type(after).__name__, NATIVE).fields.items():
            value, given = getattr(after, name), getattr(before, name)
            if self.abi.is_pointer(field.type) and given:
                continue
            if _OPAQUE.search(name) or (self.abi.is_pointer(field.type) and field.type != "const char*"):
                value = "nonzero" if value else 0
            elif field.type == "const char*":
                value = text(value)
            if name != "structSize" and isinstance(value, int | float | str | None):
                self.note(function, name, value)
