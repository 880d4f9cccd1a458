"""A call surface: one loadable library at one version, and the handlers behind its functions."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from fakeperf.abi.layout import ILP32, LLP64, DataModel
from fakeperf.abi.table import Abi
from fakeperf.core.lifetimes import Shared
from fakeperf.core.process import Process
from fakeperf.core.rules import NULL_POINTER, Rule


class Relay(Enum):
    """For a function that a real library behind the drop-in carries out: when the handler runs."""

    BEFORE = auto()
    """If it refuses, the real one is not called."""
    AFTER = auto()
    """Unless the real one failed."""


Serve = Callable[[Any, Any, Sequence[Any]], int | None]
"""Called with the library's state, the Call, and the C arguments. Pointers are ints, and structs bytes.

Returns the C result; None stands for 0.
"""


class Behaviour(NamedTuple):
    serve: Serve
    note: str = ""
    """For the coverage table: where the function falls short of the real one, or rests on inference."""


class Function(NamedTuple):
    """All that a drop-in needs to know of a function."""

    name: str
    behaviour: Callable[[], Behaviour]
    """May import the library's handlers."""
    exported: bool = True
    """False for a function that is reached only through a table."""
    constant: bool = False
    """Once it has succeeded, it gives a process the same answer for ever, so a drop-in can repeat that by itself.

    Its first argument takes a 32-bit output, and it has at most two more, which are ints.
    """
    relay: Relay | None = None


class Fallbacks(NamedTuple):
    """The statuses that dispatch gives on a handler's behalf."""

    null_pointer: int
    bad_argument: int
    unavailable: int
    """The function is missing, or the emulator is gone."""
    internal: int
    null_rule: Rule = NULL_POINTER


def _stem(dll: str) -> str:
    return dll.lower().removesuffix(".dll")


@dataclass(frozen=True, eq=False)
class Surface(Shared):
    name: str
    """The same for every version, and without spaces."""
    sonames: tuple[str, ...]
    abi: Abi
    functions: Mapping[str, Function]
    make_state: Callable[[Process], object]
    """Makes the library's state in one process. Surfaces with the same maker share that state.

    A fork copies the state, so it holds no closures, and large constants are `Shared`.
    """
    status_enum: str
    fallbacks: Fallbacks
    narrow_sonames: tuple[str, ...] = ()
    """The further names that it has for 32-bit clients."""
    dll_names: tuple[str, ...] = ()
    """Its names on 64-bit Windows, if it has any."""
    wide_only: bool = False
    """Whether 32-bit clients have no such library."""
    on_failure: Callable[[Process, int, int], None] | None = None
    """Told of the process, thread and status of each call that fails, by an injected fault too."""
    own_source: str = ""
    """C that follows its stubs. It fills `relayed`, which has the real function for each stub that relays."""
    variables: Callable[[], Mapping[str, str]] = dict
    """What a client's environment needs besides the drop-ins. Raises SettingError if the system lacks something."""
    profiles: bool = True
    """False for a library that a program calls whether or not its profiler works."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.sonames + self.dll_names

    def is_named(self, name: str) -> bool:
        """On either platform. Windows ignores case, and adds the suffix by itself."""
        return name in self.sonames or _stem(name) in map(_stem, self.dll_names)

    def name_on(self, model: DataModel, name: str) -> str:
        """What clients of `model` call the file that has `name` on either platform."""
        place = self.sonames.index(name) if name in self.sonames else [*map(_stem, self.dll_names)].index(_stem(name))
        return self.file_names(model)[place]

    def file_names(self, model: DataModel) -> tuple[str, ...]:
        if model is not ILP32:
            return self.dll_names if model is LLP64 else self.sonames
        return () if self.wide_only else self.sonames + self.narrow_sonames

    def load(self) -> None:
        """Import the handlers now, and with them the rules. Otherwise the first call does."""
        _ = self.handlers

    @cached_property
    def handlers(self) -> Mapping[str, Serve]:
        return {name: function.behaviour().serve for name, function in self.functions.items()}

    @cached_property
    def emulated(self) -> Mapping[str, Function]:
        """The functions that have behaviour."""
        return {name: function for name, function in self.functions.items() if name not in self.abi.not_emulated}

    def function_id(self, function: str) -> int:
        """The number by which a drop-in names a function. It is the same in every version."""
        return zlib.crc32(f"{self.name} {function}".encode())

    @cached_property
    def functions_by_id(self) -> Mapping[int, Function]:
        by_id = {self.function_id(name): function for name, function in self.functions.items()}
        assert len(by_id) == len(self.functions), "two functions have the same id"
        return by_id

    @cached_property
    def statuses(self) -> Mapping[str, int]:
        return self.abi.enums[self.status_enum]

    @cached_property
    def status_names(self) -> Mapping[int, str]:
        return {code: name for name, code in reversed(list(self.statuses.items()))}

    @cached_property
    def status_functions(self) -> frozenset[str]:
        """The functions that return a status, rather than a pointer or nothing."""
        return frozenset(name for name in self.functions if self.abi.signature(name).returns == self.status_enum)

    def failure(self, function: str, status: int) -> int:
        """What `function` returns to fail with `status`."""
        return status if function in self.status_functions else 0
