"""What each API gives the machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fakeperf.abi.table import AbiTable
from fakeperf.core.surface import Surface
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.ranges import Pushes, RangePath
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.model.workload import Pin


class MetricInfo(NamedTuple):
    name: str
    unit: str
    passes: int
    description: str


class MetricView(ABC):
    """One catalog on one GPU, for a test or a user to look at without a client. Loads nothing until asked."""

    label: str
    """Such as "nvpw-graphics" or "gpa-vk"."""

    @abstractmethod
    def names(self) -> Iterable[str]:
        """One full name for each metric, for searches and suggestions."""

    @abstractmethod
    def knows(self, metric: str) -> bool: ...

    def known_elsewhere(self, metric: str) -> str:
        """The other versions of the library that know a metric, in words."""
        return ""

    @abstractmethod
    def describe(self, metric: str) -> MetricInfo: ...

    @abstractmethod
    def passes(self, metrics: Sequence[str]) -> int:
        """For collecting these known metrics together."""

    def collectable(self, metric: str) -> bool:
        """Whether a client can collect a known metric."""
        return True

    @abstractmethod
    def check_pins(self, pins: Sequence[Pin]) -> None:
        """Raise SettingError unless these pins, on known metrics and for one range, can all hold."""

    @abstractmethod
    def expected(self, metric: str, path: RangePath, pushes: Pushes) -> float:
        """What a client reads for the range `path`, after passes that each made `pushes`."""


class Api(NamedTuple):
    name: str
    table: AbiTable
    surfaces: Callable[[Settings], Sequence[Surface]]
    """The libraries of a machine. Cached, since every test asks; raises SettingError for an unknown version."""
    metrics: Callable[[Computer, Gpu], Sequence[MetricView]]
    """The catalogs of a GPU, most usual first; none for another vendor's."""
