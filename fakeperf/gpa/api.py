"""GPA's libraries and catalogs, as the machine sees them."""

from collections.abc import Callable, Sequence
from functools import cache

from fakeperf.core.errors import unknown
from fakeperf.core.process import Process
from fakeperf.core.surface import Fallbacks, Function, Surface
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.gpa import entry_points  # noqa: F401
from fakeperf.gpa.calls import contexts, counters, lifecycle, results, samples, selection, sessions, traces  # noqa: F401
from fakeperf.gpa.catalog import APIS, GENERATIONS
from fakeperf.gpa.dialect import DIALECTS, unprefixed
from fakeperf.gpa.library import LibraryMaker
from fakeperf.gpa.offline import passes, queries  # noqa: F401
from fakeperf.gpa.offline.contexts import CounterLibraryMaker
from fakeperf.gpa.registry import api_call, counter_library_call, logged
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import GPA_TABLE
from fakeperf.gpa.values.metrics import GpaMetrics
from fakeperf.model.api import Api, MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings

_FALLBACKS = Fallbacks(Status.NULL_POINTER, Status.INVALID_PARAMETER, Status.LIB_LOAD_FAILED, Status.EXCEPTION)


@cache
def _surfaces(version: str) -> Sequence[Surface]:
    if version not in DIALECTS:
        raise unknown("GPA version", str(version), DIALECTS)
    dialect = DIALECTS[version]
    abi = dialect.abi
    status_enum = "GpaStatus" if "GpaStatus" in abi.enums else "GPA_Status"
    of_counter_library = {name for name in abi.functions if name.lower().startswith("gpacounterlib")}
    offline = counter_library_call.functions(abi, lambda name: unprefixed(name) if name in of_counter_library else "")
    plain = api_call.functions(abi, lambda name: "" if name in of_counter_library else unprefixed(name))
    main = {name: each._replace(handler=logged(unprefixed(name), each.handler)) for name, each in plain.items()}

    def surface(suffix: str, functions: dict[str, Function], maker: Callable[[Process], object]) -> Surface:
        sonames, narrow = (f"libGPUPerfAPI{suffix}.so",), (f"libGPUPerfAPI{suffix}32.so",)
        name, dll_names = f"gpa-{suffix.lower()}", (f"GPUPerfAPI{suffix}-x64.dll",)
        return Surface(name, sonames, abi, functions, maker, status_enum, _FALLBACKS, narrow, dll_names)

    return (
        *(surface(api.upper(), main, LibraryMaker(dialect, api)) for api in APIS),
        surface("Counters", offline, CounterLibraryMaker(dialect)),
    )


def surfaces(settings: Settings) -> Sequence[Surface]:
    chips = {chip for profiled in GENERATIONS.values() for chip in profiled}
    for card in settings.cards:
        if card.vendor is Vendor.AMD and card.chip not in chips:
            raise unknown("chip", card.chip, chips)
    return _surfaces(settings.gpa)


def metrics(computer: Computer, gpu: Gpu) -> Sequence[MetricView]:
    profiled = gpu.device.chip in GENERATIONS[computer.settings.gpa]
    return [GpaMetrics(gpu, computer.settings.gpa, api) for api in APIS if profiled]


API = Api("gpa", GPA_TABLE, surfaces, metrics)
