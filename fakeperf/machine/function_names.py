"""The functions of every version of every library, so that a typo can be told from one that was not called."""

from collections import Counter
from functools import cache
from typing import Any

from fakeperf.core.errors import SettingError, unknown
from fakeperf.machine.apis import APIS
from fakeperf.machine.control import CONTROL


@cache
def every_function() -> frozenset[str]:
    from fakeperf.cuda.api import CUDA_TABLES
    from fakeperf.cupti.tables import CUPTI_TABLE
    from fakeperf.vulkan.api import VULKAN_TABLE

    tables = (CUPTI_TABLE, *CUDA_TABLES, VULKAN_TABLE, *(api.table for api in APIS))
    abis = (CONTROL.abi, *(table.merged for table in tables))
    return frozenset(name for abi in abis for name in (*abi.functions, *abi.not_emulated))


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
