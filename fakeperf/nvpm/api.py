"""NVPM's libraries and catalogs, as the machine sees them. The rest of the package is imported when first needed."""

from collections.abc import Sequence
from functools import cache, partial

from fakeperf.core.process import Process
from fakeperf.core.registry import deferred
from fakeperf.core.surface import Fallbacks, Function, Surface
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.model.api import Api, MetricView
from fakeperf.model.computer import Computer
from fakeperf.nvpm.tables import FLAT, NVPM_TABLE, TABLE, nvpm_abi


def _functions(generation: str) -> dict[str, Function]:
    from fakeperf.nvpm.calls import counters, experiments, lifecycle, results, sampling, selection  # noqa: F401
    from fakeperf.nvpm.registry import REGISTRIES

    return REGISTRIES[generation].functions(nvpm_abi(generation))


def _surface(generation: str, soname: str, dll: str) -> Surface:
    def library(process: Process) -> object:
        from fakeperf.nvpm.library import FlatLibrary, TableLibrary

        return (FlatLibrary if generation == FLAT else TableLibrary)(process)

    abi = nvpm_abi(generation)
    codes = abi.enums["NVPMRESULT"]
    invalid = codes["NVPM_ERROR_INVALID_PARAMETER"]
    fallbacks = Fallbacks(invalid, invalid, codes["NVPM_NO_IMPLEMENTATION"], codes["NVPM_ERROR_INTERNAL"])
    functions = {
        name: function._replace(exported=generation == FLAT or name == "NVPMGetExportTable")
        for name, function in deferred(abi.functions, partial(_functions, generation)).items()
    }
    return Surface(f"nvpm-{generation}", (soname,), abi, functions, library, "NVPMRESULT", fallbacks, dll_names=(dll,))


@cache
def _surfaces() -> Sequence[Surface]:
    return _surface(FLAT, "libNVPerfSDK.so", "nvpmapi.dll"), _surface(TABLE, "libNvPmApi.Core.so", "NvPmApi.Core.dll")


def metrics(computer: Computer, gpu: Gpu) -> Sequence[MetricView]:
    from fakeperf.nvpm.values.metrics import NvpmMetrics

    generations = (FLAT, TABLE) if gpu.device.vendor is Vendor.NVIDIA else ()
    return [NvpmMetrics(f"nvpm-{generation}", gpu) for generation in generations]


API = Api("nvpm", NVPM_TABLE, lambda _: _surfaces(), metrics)
