"""The `domains` part of a catalog, from a library that has RawCounterConfig."""

import ctypes
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fakeperf.binding import Binding, buffer
from fakeperf.contract.capture.host import SUCCESS, exports
from fakeperf.nvidia.catalog import Activity, RawCounters
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import Constraints

SAMPLER_API = "Device"
_MAX_DOMAINS = 256
_ROOM_TRIALS, _MOST_OFFERED = 12, 200


def has_domains(nv: Binding, chip: str, api: str) -> bool:
    if not exports(nv, f"{api}_RawCounterConfig_Create"):
        return False
    made = _create(nv.unchecked, chip, api)
    if made.status != SUCCESS:
        return False
    nv.RawCounterConfig_Destroy(pRawCounterConfig=made.pRawCounterConfig)
    return True


def _create(nv: Binding, chip: str, api: str) -> Any:
    activity = Activity.REALTIME_SAMPLED if api == SAMPLER_API else Activity.PROFILER
    return getattr(nv, f"{api}_RawCounterConfig_Create")(pChipName=chip, activityKind=activity)


class _Config:
    """A RawCounterConfig with a pass group open on every domain."""

    def __init__(self, nv: Binding, handle: int) -> None:
        self._nv, self._handle = nv, handle
        self.singular = self.listed("GetAllAvailableRawCounterDomains", "AvailableDomains")
        domains = (ctypes.c_uint32 * len(self.singular))(*self.singular)
        self.call("BeginPassGroup", numDomains=len(domains), pDomains=domains)

    def call(self, function: str, **fields: Any) -> Any:
        return getattr(self._nv, "RawCounterConfig_" + function)(pRawCounterConfig=self._handle, **fields)

    def listed(self, function: str, field: str, **fields: Any) -> list[int]:
        domains = (ctypes.c_uint32 * _MAX_DOMAINS)()
        got = self.call(function, **fields, **{f"num{field}": len(domains), f"p{field}": domains})
        return domains[: getattr(got, f"num{field}")]

    def supported(self, name: str) -> tuple[int, ...]:
        """Empty for a counter that this library lacks."""
        singular, groups = (ctypes.c_uint32 * _MAX_DOMAINS)(), (ctypes.c_uint32 * _MAX_DOMAINS)()
        got = self._nv.unchecked.RawCounterConfig_GetRawCounterProperties(
            pRawCounterConfig=self._handle,
            pRawCounterName=name,
            numSupportedDomains=len(singular),
            pSupportedDomains=singular,
            numSupportedCdgDomains=len(groups),
            pSupportedCdgDomains=groups,
        )
        if got.status != SUCCESS:
            return ()
        return (*singular[: got.numSupportedDomains], *groups[: got.numSupportedCdgDomains])

    def names(self, domain: int) -> list[int]:
        """The addresses of the names of a domain's counters."""
        count = self.call("GetNumRawCounters", domain=domain).numRawCounters
        return [
            self.call("GetRawCounterName", domain=domain, rawCounterIndex=at).pRawCounterName for at in range(count)
        ]

    def add_if_it_fits(self, name: int, domain: int) -> bool:
        fields = {
            "pRawCounterConfig": self._handle,
            "rawCounterRequestStructSize": self._nv.size("NVPW_RawCounterRequest"),
            "numRawCounterRequests": 1,
            "pRawCounterRequests": self._nv.struct("NVPW_RawCounterRequest", pRawCounterName=name, domain=domain),
        }
        lax = self._nv.unchecked
        fits = lax.RawCounterConfig_AreRawCountersSchedulable(disallowAddingExtraPasses=True, **fields).schedulable
        return bool(fits) and lax.RawCounterConfig_AddRawCounters(**fields).status == SUCCESS

    def sample_size(self) -> int:
        self.call("GenerateConfigImage")
        image = buffer(self.call("GetConfigImage").bytesCopied)
        self.call("GetConfigImage", bytesAllocated=len(image), pBuffer=image)
        estimate = self._nv.unchecked.PeriodicSampler_Config_GetGpuEstimatedSampleSize
        return int(estimate(pConfig=image, configSize=len(image)).sampleSize)


@contextmanager
def _config(nv: Binding, chip: str, api: str) -> Iterator[_Config]:
    handle = _create(nv, chip, api).pRawCounterConfig
    try:
        yield _Config(nv, handle)
    finally:
        nv.RawCounterConfig_Destroy(pRawCounterConfig=handle)


def capture_domains(nv: Binding, chip: str, api: str, raw: RawCounters, constraints: Constraints) -> Document:
    """`raw` may come from another library. A counter that this one lacks joins the one that conflicts most like it."""
    with _config(nv, chip, api) as config:
        groups = [
            (group, config.listed("CooperativeDomainGroup_GetMemberDomains", "MemberDomains", domain=group))
            for group in config.listed("GetAllAvailableCooperativeDomainGroups", "AvailableDomains")
        ]
        measured = [config.supported(name) for name in raw.names]

    def most_alike(counter: int) -> tuple[int, ...]:
        conflicts = constraints.conflicts
        known = (at for at, row in enumerate(measured) if row and raw.pipelined[at] == raw.pipelined[counter])
        return measured[min(known, key=lambda at: (conflicts[at] ^ conflicts[counter]).bit_count(), default=counter)]

    supported = [row or most_alike(counter) for counter, row in enumerate(measured)]
    rows = list(dict.fromkeys(supported))
    choices = (set(row).intersection(config.singular) for row in rows)
    alternatives = sorted({domain for choice in choices if len(choice) > 1 for domain in choice})
    return {
        "singular": config.singular,
        "groups": groups,
        "rows": rows,
        "row": [rows.index(row) for row in supported],
        "room": [(domain, _room(nv, chip, api, domain)) for domain in alternatives],
    }


def _room(nv: Binding, chip: str, api: str, domain: int) -> int:
    draw, most = random.Random(0), 1
    for _ in range(_ROOM_TRIALS):
        with _config(nv, chip, api) as config:
            names = config.names(domain)
            offered = draw.sample(names, min(len(names), _MOST_OFFERED))
            most = max(most, sum(config.add_if_it_fits(name, domain) for name in offered))
    return most


def capture_sample_bytes(nv: Binding, chip: str) -> list[tuple[int, int]]:
    """What one counter of each domain adds to the estimated sample, after domain 0 for the empty config."""
    if not has_domains(nv, chip, SAMPLER_API):
        return []
    with _config(nv, chip, SAMPLER_API) as config:
        domains, empty = config.singular, config.sample_size()
    sizes = [(0, empty)]
    for domain in domains:
        with _config(nv, chip, SAMPLER_API) as config:
            if any(config.add_if_it_fits(name, domain) for name in config.names(domain)):
                sizes.append((domain, max(config.sample_size() - empty, 0)))
    return sizes
