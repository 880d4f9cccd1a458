"""GPA's counter generator and scheduler, with no device. The names follow AMD's C++ interfaces."""

from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from fakeperf.gpa.cards import AMD, INTEL, NVIDIA, amd_generation
from fakeperf.gpa.catalog import Catalog, Counter, load_catalog, software_counters
from fakeperf.gpa.describe import describe
from fakeperf.gpa.flags import HIDE_SOFTWARE_COUNTERS, exposed_counters
from fakeperf.gpa.splitter import split
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import gpa_abi


class CounterAccessor:
    """The counters of one card and graphics API, by index: public ones, then hardware, then software."""

    def __init__(self, catalog: Catalog | None, counters: tuple[Counter, ...]) -> None:
        self._catalog = catalog
        self._counters = counters

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {counter.name.lower(): index for index, counter in reversed(list(enumerate(self._counters)))}

    def _counter(self, index: int) -> Counter:
        if not 0 <= index < len(self._counters):
            raise IndexError(f"no counter has index {index}; there are {len(self._counters)}")
        return self._counters[index]

    def GetNumCounters(self) -> int:
        return len(self._counters)

    def GetCounterIndex(self, name: str) -> int | None:
        """None for an unknown name. Case is ignored."""
        return self._indices.get(name.lower())

    def GetCounterName(self, index: int) -> str:
        return self._counter(index).name

    def GetCounterGroup(self, index: int) -> str:
        return self._counter(index).group

    def GetCounterDescription(self, index: int) -> str:
        return describe(self._counter(index))

    def GetCounterDataType(self, index: int) -> str:
        """Either "float64" or "uint64"."""
        return self._counter(index).data_type

    def GetCounterUsageType(self, index: int) -> str:
        """A word such as "percentage", "cycles" or "items"."""
        return self._counter(index).usage

    def GetCounterUuid(self, index: int) -> UUID:
        return self._counter(index).uuid

    def GetCounterSource(self, index: int) -> str:
        """One of "public", "hardware" and "software"."""
        return self._counter(index).source

    def GetInternalCountersRequired(self, index: int) -> list[int]:
        """The numbers of the hardware events that a counter is computed from. A software counter has none."""
        inputs = self._counter(index).inputs
        return [self._catalog.number(input_) for input_ in inputs] if self._catalog else []


class CounterScheduler:
    """A selection of an accessor's counters, and the passes that it needs."""

    def __init__(self, accessor: CounterAccessor) -> None:
        self._catalog = accessor._catalog
        self._counters = accessor._counters
        self._enabled: dict[int, Counter] = {}

    def EnableCounter(self, index: int) -> Status:
        status = self.IsCounterEnabled(index)
        if status is not Status.COUNTER_NOT_FOUND:
            return Status.ALREADY_ENABLED if status is Status.OK else status
        self._enabled[index] = self._counters[index]
        return Status.OK

    def DisableCounter(self, index: int) -> Status:
        return Status.OK if self._enabled.pop(index, None) else Status.NOT_ENABLED

    def DisableAllCounters(self) -> None:
        self._enabled.clear()

    def IsCounterEnabled(self, index: int) -> Status:
        if not 0 <= index < len(self._counters):
            return Status.INDEX_OUT_OF_RANGE
        return Status.OK if index in self._enabled else Status.COUNTER_NOT_FOUND

    def GetEnabledCounters(self) -> list[int]:
        """Indices, in the order enabled."""
        return list(self._enabled)

    def GetEnabledSoftwareCounters(self) -> list[int]:
        """The indices that the DX11 scheduler tracks as software counters, in rising order."""
        return sorted(index for index, counter in self._enabled.items() if counter.source == "software")

    def GetNumRequiredPasses(self) -> int:
        return len(self._passes())

    def GetCountersForPass(self, index: int) -> list[int]:
        """The numbers of a pass's hardware events, or the indices of its software counters."""
        passes = self._passes()
        if not 0 <= index < len(passes):
            raise IndexError(f"no pass has index {index}; the selection needs {len(passes)}")
        return passes[index]

    def _passes(self) -> list[list[int]]:
        if self._catalog is None:
            return self._software_passes()
        passes = split(self._catalog, tuple(self._enabled.values()))
        return [[self._catalog.number(input_) for input_ in inputs] for inputs in passes] + self._software_passes()

    def _software_passes(self) -> list[list[int]]:
        """Software counters come after all others, and the timer ends its pass."""
        passes: list[list[int]] = [[], []]
        timer_seen = False
        for index, counter in self._enabled.items():
            if counter.source == "software":
                passes[timer_seen].append(index)
                timer_seen |= counter.name.endswith("GPUTime")
        return [indices for indices in passes if indices]


class Generated(NamedTuple):
    """The accessor and the scheduler are None unless the status is OK."""

    status: Status
    accessor: CounterAccessor | None = None
    scheduler: CounterScheduler | None = None


def GenerateCounters(
    api: str,
    vendor: int,
    device: int,
    revision: int,
    asic_specific: bool = True,
    *,
    flags: int = 0,
    version: str = "3.7",
) -> Generated:
    """The counters of a card, by its PCI ids, for "dx11", "dx12", "gl" or "vk".

    `flags` are those of OpenContext. Only version 3.7 has software counters, and so any for NVIDIA and Intel.
    """
    gpa_abi(version)  # names the versions if this is none of them
    catalog = load_catalog(version, api, amd_generation(device, revision)) if vendor == AMD else None
    if catalog is None and vendor not in (NVIDIA, INTEL):
        return Generated(Status.HARDWARE_NOT_SUPPORTED)
    counters = exposed_counters(catalog, flags, asic_specific=asic_specific) if catalog else ()
    if version == "3.7" and not flags & HIDE_SOFTWARE_COUNTERS:
        counters += software_counters(api, amd=vendor == AMD)
    if not counters:
        return Generated(Status.HARDWARE_NOT_SUPPORTED)
    accessor = CounterAccessor(catalog, counters)
    return Generated(Status.OK, accessor, CounterScheduler(accessor))
