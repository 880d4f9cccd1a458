"""NVPM's libraries and catalogs, as the machine sees them."""

from collections.abc import Sequence
from functools import cache

from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.model.api import Api, Metrics
from fakeperf.model.computer import Computer
from fakeperf.model.device import Gpu, Vendor
from fakeperf.nvpm.calls import counters, experiments, lifecycle, results, sampling, selection  # noqa: F401
from fakeperf.nvpm.library import FlatLibrary, Library, TableLibrary
from fakeperf.nvpm.registry import FUNCTIONS
from fakeperf.nvpm.tables import NVPM_TABLE, nvpm_abi
from fakeperf.nvpm.values.metrics import NvpmMetrics

_FALLBACKS = ("ERROR_INVALID_PARAMETER", "ERROR_INVALID_PARAMETER", "NO_IMPLEMENTATION", "ERROR_INTERNAL")


def _surface(soname: str, library: type[Library]) -> Surface:
    generation = library.generation
    abi = nvpm_abi(generation)
    fallbacks = Fallbacks(*(abi.enums["NVPMRESULT"][f"NVPM_{name}"] for name in _FALLBACKS))
    return Surface(f"nvpm-{generation}", (soname,), abi, FUNCTIONS[generation], library, "NVPMRESULT", fallbacks)


@cache
def _surfaces() -> Sequence[Surface]:
    return _surface("libNVPerfSDK.so", FlatLibrary), _surface("libNvPmApi.Core.so", TableLibrary)


def metrics(computer: Computer, gpu: Gpu) -> Sequence[Metrics]:
    generations = FUNCTIONS if gpu.device.vendor is Vendor.NVIDIA else ()
    return [NvpmMetrics(computer, gpu.device, generation) for generation in generations]


API = Api("nvpm", (NVPM_TABLE,), lambda _: _surfaces(), metrics)
