"""What differs between the versions of GPA: spellings, numbers and a few behaviours."""

import re
from dataclasses import dataclass
from functools import cached_property

from fakeperf.abi.layout import DataModel, Layout
from fakeperf.abi.table import Abi
from fakeperf.core.lifetimes import Shared
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import gpa_abi

_PREFIX = re.compile(r"k?gpa_?(counterlib_?)?", re.IGNORECASE)


def unprefixed(name: str) -> str:
    """A function's name in every version: GPA_GetVersion and GpaCounterLibGetVersion are both GetVersion."""
    return _PREFIX.sub("", name, count=1)


def is_of_counter_library(name: str) -> bool:
    return name.lower().startswith("gpacounterlib")


def _plain(name: str) -> str:
    return unprefixed(name).replace("_", "").lower()


@dataclass(frozen=True, eq=False)
class GpaDialect(Shared):
    version: str
    initialize_flags: tuple[int, ...] = (0, 1)
    last_error: Status = Status.INVALID_COUNTER_GROUP_DATA
    destroy_drops_logger: bool = True
    reports_lost_schedule: bool = False
    """Whether EndSession fails when another session has replaced the schedule."""
    gl_checks_driver: bool = True

    @cached_property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @cached_property
    def abi(self) -> Abi:
        return gpa_abi(self.version)

    @cached_property
    def _enumerators(self) -> dict[str, int]:
        # 3.17 has the enums of 3.7 too, and where the two disagree its own come last.
        by_age = sorted(self.abi.enums.items(), key=lambda item: not item[0].startswith("GPA_"))
        return {_plain(name): value for _, members in by_age for name, value in members.items()}

    def number(self, enum: str, member: str) -> int:
        """An enumerator by its words, such as ("UsageType", "percentage")."""
        return self._enumerators[(enum + member).lower()]

    def has(self, enum: str, member: str) -> bool:
        return (enum + member).lower() in self._enumerators

    @cached_property
    def known_context_flags(self) -> int:
        return sum({value for name, value in self._enumerators.items() if name.startswith("opencontext")})

    @cached_property
    def apis(self) -> dict[int, str]:
        """The graphics APIs by their GpaApiType."""
        words = {"directx11": "dx11", "directx12": "dx12", "opengl": "gl", "vulkan": "vk"}
        return {self.number("Api", word): api for word, api in words.items()}

    def layout(self, struct: str, model: DataModel) -> Layout:
        """A struct by its name without the prefix, in this version's own spelling."""
        return self.abi.layout(self._structs[struct.lower()], model)

    @cached_property
    def _structs(self) -> dict[str, str]:
        return {_plain(name): name for name in sorted(self.abi.structs)}


DIALECTS = {
    dialect.version: dialect
    for dialect in (
        GpaDialect("3.7", last_error=Status.EXCEPTION, destroy_drops_logger=False, gl_checks_driver=False),
        GpaDialect("3.17", reports_lost_schedule=True),
        GpaDialect("4.3", initialize_flags=(0, 1, 3)),
    )
}
