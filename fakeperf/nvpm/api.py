"""NVPM's libraries and catalogs, as the machine sees them."""

from collections.abc import Sequence
from functools import cache

from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.model.api import Api, MetricView
from fakeperf.model.computer import Computer
from fakeperf.nvpm.calls import counters, experiments, lifecycle, results, sampling, selection  # noqa: F401
from fakeperf.nvpm.library import FlatLibrary, NvpmLibrary, TableLibrary
from fakeperf.nvpm.registry import REGISTRIES
from fakeperf.nvpm.tables import FLAT, NVPM_TABLE, nvpm_abi
from fakeperf.nvpm.values.metrics import NvpmMetrics


def _surface(soname: str, dll: str, library: type[NvpmLibrary]) -> Surface:
    generation = library.generation
    abi = nvpm_abi(generation)
    codes = abi.enums["NVPMRESULT"]
    invalid = codes["NVPM_ERROR_INVALID_PARAMETER"]
    fallbacks = Fallbacks(invalid, invalid, codes["NVPM_NO_IMPLEMENTATION"], codes["NVPM_ERROR_INTERNAL"])
    functions = {
        name: function._replace(exported=generation == FLAT or name == "NVPMGetExportTable")
        for name, function in REGISTRIES[generation].functions(abi).items()
    }
    return Surface(f"nvpm-{generation}", (soname,), abi, functions, library, "NVPMRESULT", fallbacks, dll_names=(dll,))


@cache
def _surfaces() -> Sequence[Surface]:
    flat = _surface("libNVPerfSDK.so", "nvpmapi.dll", FlatLibrary)
    return flat, _surface("libNvPmApi.Core.so", "NvPmApi.Core.dll", TableLibrary)


def metrics(computer: Computer, gpu: Gpu) -> Sequence[MetricView]:
    generations = REGISTRIES if gpu.device.vendor is Vendor.NVIDIA else ()
    return [NvpmMetrics(f"nvpm-{generation}", gpu) for generation in generations]


API = Api("nvpm", NVPM_TABLE, lambda _: _surfaces(), metrics)
