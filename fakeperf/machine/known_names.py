"""The functions and rules of every library, so that a typo can be told from a name that this machine does not use."""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from fakeperf.core.errors import SettingError, unknown
from fakeperf.core.rules import RULES, Rule
from fakeperf.core.surface import Surface
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings


@cache
def every_function() -> frozenset[str]:
    abis = {surface.abi.table.merged if surface.abi.table else surface.abi for surface in _every_library()}
    return frozenset(name for abi in abis for name in (*abi.functions, *abi.not_emulated))


def every_rule() -> Mapping[str, Rule]:
    for surface in _every_library():
        surface.load()
    return RULES


def _every_library() -> list[Surface]:
    return surfaces(Settings(cuda=True, vulkan=True))


class UnknownFunction(SettingError, KeyError):
    __str__ = SettingError.__str__


class CallCounts(Counter[str]):
    """A Counter that refuses to be asked about what is no function."""

    def _check(self, name: object) -> None:
        if not super().__contains__(name) and name not in every_function():
            raise UnknownFunction(*unknown("function", str(name), every_function()).args)

    def __missing__(self, name: str) -> int:
        self._check(name)
        return 0

    def __contains__(self, name: object) -> bool:
        self._check(name)
        return super().__contains__(name)

    def get(self, name: str, default: Any = None, /) -> Any:
        self._check(name)
        return super().get(name, default)
