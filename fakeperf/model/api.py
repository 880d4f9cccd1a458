"""What each API gives the machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fakeperf.abi.table import AbiTable
from fakeperf.core.surface import Surface
from fakeperf.driver.device import Device
from fakeperf.driver.gpu import Gpu
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings

if TYPE_CHECKING:
    from fakeperf.values.meters import Meters
    from fakeperf.values.sheet import Sheet


class MetricInfo(NamedTuple):
    name: str
    unit: str
    passes: int
    description: str


class MetricView(ABC):
    """One catalog on one GPU, for a test or a user to look at without a client. Loads nothing until asked."""

    def __init__(self, label: str, gpu: Gpu) -> None:
        self.label = label
        """Such as "nvpw-graphics" or "gpa-vk"."""
        self.gpu = gpu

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
    def meters(self, device: Device) -> "Meters":
        """`device` is the GPU's, at the clock in question."""

    def expected(self, metric: str, sheet: "Sheet", row: int) -> float:
        """What a client reads for a known metric in a row of a sheet that was made with `meters`."""
        return float(sheet.value(metric)[row])


class Api(NamedTuple):
    name: str
    table: AbiTable
    surfaces: Callable[[Settings], Sequence[Surface]]
    """The libraries of a machine. Cached, since every test asks; raises SettingError for an unknown version."""
    metrics: Callable[[Computer, Gpu], Sequence[MetricView]]
    """The catalogs of a GPU, most usual first; none for another vendor's."""
