"""The counter library's state, and opening its contexts by PCI ids."""

from dataclasses import dataclass
from typing import Any

from fakeperf.core.call import Answer, Call
from fakeperf.gpa import cards, rules
from fakeperf.gpa.arguments import give_handle, invalid, require
from fakeperf.gpa.catalog import Catalog, load_catalog
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.dialect import GpaDialect
from fakeperf.gpa.flags import ENABLE_HARDWARE_COUNTERS, HIDE_PUBLIC_COUNTERS, exposed_counters
from fakeperf.gpa.objects import SessionType
from fakeperf.gpa.registry import counter_library_call
from fakeperf.gpa.status import Status

_DRIVER_TYPES = (0, 1)


@dataclass(eq=False)
class CounterContext:
    api: str


class CounterLibrary:
    def __init__(self, dialect: GpaDialect) -> None:
        self.dialect = dialect
        self.contexts: dict[int, CounterContext] = {}
        self.shown: dict[str, CounterList] = {}
        """For each graphics API with an open context."""

    def counters(self, call: Call, handle: int) -> CounterList:
        status = Status.CONTEXT_NOT_OPEN if handle else Status.NULL_POINTER
        return self.shown[call.resolve(handle, CounterContext, status).api]

    def catalog(self, api: int, card: dict[str, Any]) -> Catalog:
        name = self.dialect.apis.get(api, "")
        catalog = load_catalog(self.dialect.version, name, cards.amd_generation(card["device_id"], card["revision_id"]))
        refused = self.dialect.major >= 4 and not cards.sample_types(name, card["device_id"])
        if catalog is None or refused or card["vendor_id"] != cards.AMD:
            raise Answer(Status.HARDWARE_NOT_SUPPORTED)
        return catalog


@counter_library_call("OpenCounterContext", note="streaming contexts list the discrete counters")
def open_counter_context(library: CounterLibrary, call: Call, api: int, *arguments: Any) -> None:
    dialect = library.dialect
    if dialect.major >= 4:
        asic_specific, (sample_type, hardware, flags, output) = 1, arguments
    else:
        sample_type, (hardware, flags, asic_specific, output) = SessionType.DISCRETE, arguments
    require(call, output=output)
    if sample_type == SessionType.SQTT:
        raise invalid(call, "the sample type of thread traces, which have no counters")
    if asic_specific != 1 and dialect.version != "3.7":
        raise invalid(call, f"{asic_specific} as its ASIC flag, which must be 1")
    if flags & (HIDE_PUBLIC_COUNTERS | ENABLE_HARDWARE_COUNTERS) == HIDE_PUBLIC_COUNTERS:
        status = Status.HARDWARE_NOT_SUPPORTED if dialect.version == "3.7" else Status.INVALID_PARAMETER
        raise call.refuse(rules.NO_COUNTERS_SHOWN, status, f"was given the flags {flags:#x}, which leave no counter")
    catalog = library.catalog(api, dialect.layout("CounterContextHardwareInfo", call.memory.model).unpack(hardware))

    context = CounterContext(catalog.api)
    library.contexts[give_handle(call, context, output)] = context
    shown = CounterList(catalog, exposed_counters(catalog, flags, asic_specific=bool(asic_specific)))
    shown.warn_if_replacing(call, library.shown.get(context.api))
    library.shown[context.api] = shown


@counter_library_call("CloseCounterContext")
def close_counter_context(library: CounterLibrary, call: Call, handle: int) -> None:
    api = library.counters(call, handle).catalog.api
    call.destroy_handle(handle)
    del library.contexts[handle]
    if all(context.api != api for context in library.contexts.values()):
        del library.shown[api]


@counter_library_call("GetSupportedSampleTypes")
def get_supported_sample_types(library: CounterLibrary, call: Call, api: int, info: int, output: int) -> None:
    dialect, memory = library.dialect, call.memory
    if api not in dialect.apis:
        raise Answer(Status.API_NOT_SUPPORTED)
    require(call, info=info, output=output)
    [card] = memory.read_structs(info, dialect.layout("SupportedSampleTypeInfo", memory.model), 1)
    if card["vendor_id"] != cards.AMD:
        raise Answer(Status.HARDWARE_NOT_SUPPORTED)
    driver_type = dialect.layout("DriverInfo", memory.model).unpack(card["driver_info"])["driver_type"]
    if driver_type not in _DRIVER_TYPES:
        raise invalid(call, f"the driver type {driver_type}")
    memory.write_value(output, "I", 0)
    memory.write_value(output, "I", cards.sample_types(library.catalog(api, card).api, card["device_id"]))
