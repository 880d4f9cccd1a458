"""NVPW's libraries, as a machine loads them. The rest of the package is imported when it is first needed."""

from collections.abc import Sequence
from functools import cache, partial

from fakeperf.abi.table import Abi
from fakeperf.core.errors import SettingError, unknown
from fakeperf.core.process import Process
from fakeperf.core.registry import deferred, not_emulated
from fakeperf.core.surface import Fallbacks, Function, Surface
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.model.api import Api, MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.tables import NVPW_TABLE, nvpw_abi


def _functions(abi: Abi) -> dict[str, Function]:
    from fakeperf.nvpw import config, devices, evaluator, mini_trace, profiler, sampler, startup  # noqa: F401
    from fakeperf.nvpw.registry import handles

    return handles.functions(abi)


def _library(process: Process) -> object:
    from fakeperf.nvpw.library import Nvpw

    return Nvpw(process)


@cache
def _nvpw(version: str) -> Surface:
    if version not in (known := ("all", *NVPW_TABLE.versions)):
        raise unknown("NVPW version", version, known)
    abi = nvpw_abi(version)
    stems = ("nvperf_grfx_host", "nvperf_host", "nvperf_target")
    sonames, dll_names = tuple(f"lib{stem}.so" for stem in stems), tuple(f"{stem}.dll" for stem in stems)
    fallbacks = Fallbacks(
        Status.INVALID_ARGUMENT, Status.INVALID_ARGUMENT, Status.FUNCTION_NOT_FOUND, Status.INTERNAL_ERROR
    )
    functions = deferred(abi.functions, partial(_functions, abi)) | not_emulated(abi.not_emulated)
    return Surface("nvpw", sonames, abi, functions, _library, "NVPA_Status", fallbacks, dll_names=dll_names)


def _surfaces(settings: Settings) -> list[Surface]:
    surface = _nvpw(settings.nvpw)
    if settings.catalogs or settings.cards:
        _check_chips(settings)
    return [surface]


def _check_chips(settings: Settings) -> None:
    from fakeperf.nvidia.catalog import CatalogError, Catalogs, Family

    try:
        chips = Catalogs(extra_folder=settings.catalogs).chips
    except CatalogError as error:
        raise SettingError(str(error)) from None
    measured = [chip.name for chip in chips if chip.sample_bytes and all(map(chip.has_evaluator, Family))]
    for card in settings.cards:
        if card.vendor is Vendor.NVIDIA and card.chip not in measured:
            raise unknown("chip", card.chip, measured)


def _metrics(computer: Computer, gpu: Gpu) -> Sequence[MetricView]:
    from fakeperf.nvidia.catalog import Family
    from fakeperf.nvidia.state import catalogs_of
    from fakeperf.nvidia.values.metrics import NvpwMetrics

    if gpu.device.vendor is not Vendor.NVIDIA or not (chip := catalogs_of(computer.settings).chip(gpu.device.chip)):
        return []
    families = (Family.GRAPHICS, Family.COMPUTE)
    return [NvpwMetrics(gpu, chip, family) for family in families[:: 1 if gpu.device.graphics_profiling else -1]]


API = Api("nvpw", NVPW_TABLE, _surfaces, _metrics)
