"""GPA's libraries and catalogs, as the machine sees them. The rest of the package is imported when first needed."""

from collections.abc import Callable, Sequence
from functools import cache, partial

from fakeperf.abi.table import Abi
from fakeperf.core.errors import unknown
from fakeperf.core.process import Process
from fakeperf.core.registry import deferred
from fakeperf.core.surface import Fallbacks, Function, Surface
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.gpa.dialect import DIALECTS, GpaDialect, is_of_counter_library
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import APIS, GENERATIONS, GPA_TABLE
from fakeperf.model.api import Api, MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings

_FALLBACKS = Fallbacks(Status.NULL_POINTER, Status.INVALID_PARAMETER, Status.LIB_LOAD_FAILED, Status.EXCEPTION)


def _main_functions(abi: Abi) -> dict[str, Function]:
    from fakeperf.gpa.handlers import main_functions

    return main_functions(abi)


def _counter_functions(abi: Abi) -> dict[str, Function]:
    from fakeperf.gpa.handlers import counter_functions

    return counter_functions(abi)


def _main_library(dialect: GpaDialect, api: str) -> Callable[[Process], object]:
    def make(process: Process) -> object:
        from fakeperf.gpa.library import GpaLibrary

        return GpaLibrary(process, dialect, api)

    return make


def _counter_library(dialect: GpaDialect) -> Callable[[Process], object]:
    def make(process: Process) -> object:
        from fakeperf.gpa.offline.contexts import CounterLibrary

        return CounterLibrary(dialect)

    return make


@cache
def _surfaces(version: str) -> Sequence[Surface]:
    if version not in DIALECTS:
        raise unknown("GPA version", str(version), DIALECTS)
    dialect = DIALECTS[version]
    abi = dialect.abi
    status_enum = "GpaStatus" if "GpaStatus" in abi.enums else "GPA_Status"
    of_counter_library = set(filter(is_of_counter_library, abi.functions))
    offline = deferred(of_counter_library, partial(_counter_functions, abi))
    main = deferred(abi.functions.keys() - of_counter_library, partial(_main_functions, abi))

    def surface(suffix: str, functions: dict[str, Function], maker: Callable[[Process], object]) -> Surface:
        sonames, narrow = (f"libGPUPerfAPI{suffix}.so",), (f"libGPUPerfAPI{suffix}32.so",)
        name, dll_names = f"gpa-{suffix.lower()}", (f"GPUPerfAPI{suffix}-x64.dll",)
        return Surface(name, sonames, abi, functions, maker, status_enum, _FALLBACKS, narrow, dll_names)

    return (
        *(surface(api.upper(), main, _main_library(dialect, api)) for api in APIS),
        surface("Counters", offline, _counter_library(dialect)),
    )


def surfaces(settings: Settings) -> Sequence[Surface]:
    chips = {chip for profiled in GENERATIONS.values() for chip in profiled}
    for card in settings.cards:
        if card.vendor is Vendor.AMD and card.chip not in chips:
            raise unknown("chip", card.chip, chips)
    return _surfaces(settings.gpa)


def metrics(computer: Computer, gpu: Gpu) -> Sequence[MetricView]:
    from fakeperf.gpa.values.metrics import GpaMetrics

    profiled = gpu.device.chip in GENERATIONS[computer.settings.gpa]
    return [GpaMetrics(gpu, computer.settings.gpa, api) for api in APIS if profiled]


API = Api("gpa", GPA_TABLE, surfaces, metrics)
