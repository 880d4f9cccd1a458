"""Asking the counter library about counters and the hardware events behind them."""

from functools import partial

from fakeperf.core.call import Answer, Call
from fakeperf.gpa.arguments import require
from fakeperf.gpa.catalog import Catalog, Counter, Input
from fakeperf.gpa.counter_list import PROPERTIES, write_property
from fakeperf.gpa.dialect import GpaDialect
from fakeperf.gpa.offline.contexts import CounterLibrary
from fakeperf.gpa.registry import counter_library_call
from fakeperf.gpa.status import Status

_NO_COUNTER = Counter("", "", "uint64", "items", "public", (), "0" * 32)
_BLOCK_NAMES = {"sqg": "sq", "gcea": "ea", "ge2": "ge"}


@counter_library_call("GetNumCounters")
def get_num_counters(library: CounterLibrary, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "I", len(library.counters(call, handle).counters))


def get_property(name: str, library: CounterLibrary, call: Call, handle: int, index: int, output: int) -> Status:
    """Past the last counter the real library gives nulls and defaults, and only for the name does it say so."""
    counters = library.counters(call, handle)
    try:
        counter = counters.at(call, index)
    except Answer:
        if name in ("Name", "Group", "Description"):
            call.memory.write_value(output, "P", 0)
            return Status.COUNTER_NOT_FOUND if name == "Name" else Status.OK
        counter = _NO_COUNTER
    write_property(call, library.dialect, counter, name, output)
    return Status.OK


for _name in PROPERTIES:
    counter_library_call(f"GetCounter{_name}")(partial(get_property, _name))


def _hardware_fields(dialect: GpaDialect, catalog: Catalog, input_: Input) -> dict[str, int]:
    """An input as the fields of a GpaHwCounter."""
    block, instance, event = input_
    if block.timing:
        return {"is_timing_block": 1, "gpu_time_bottom_to_bottom_duration": catalog.number(input_)}
    family = block.name.partition("_")[0].lower()
    name = block.hw_block or _BLOCK_NAMES.get(family, family)
    return {
        "gpa_hw_block": dialect.number("HwBlock", name if dialect.has("HwBlock", name) else "count"),
        "gpa_hw_block_instance": instance,
        "gpa_hw_block_event_id": event,
        "gpa_shader_mask": dialect.number("ShaderMask", block.shader_mask or block.sq_stage or "all"),
    }


@counter_library_call("GetCounterIndex")
def get_counter_index(library: CounterLibrary, call: Call, handle: int, query: int, output: int) -> Status:
    dialect, memory = library.dialect, call.memory
    require(call, query=query)
    [asked] = memory.read_structs(query, dialect.layout("CounterParam", memory.model), 1)
    if asked["is_derived_counter"]:
        require(call, name=asked["derived_counter_name"])
    counters = library.counters(call, handle)
    require(call, output=output)
    if asked["is_derived_counter"]:
        found = counters.index(call, memory.text(asked["derived_counter_name"]), output) is not None
        return Status.OK if found else Status.COUNTER_NOT_FOUND
    wanted = dialect.layout("HwCounter", memory.model).unpack(asked["gpa_hw_counter"])
    for index, counter in enumerate(counters.counters):
        if (
            counter.source == "hardware"
            and counter.inputs[0].event == wanted["gpa_hw_block_event_id"]
            and _hardware_fields(dialect, counters.catalog, counter.inputs[0]).items() <= wanted.items()
        ):
            memory.write_value(output, "I", index)
            return Status.OK
    return Status.COUNTER_NOT_FOUND


@counter_library_call("GetCounterInfo")
def get_counter_info(library: CounterLibrary, call: Call, handle: int, index: int, output: int) -> None:
    dialect, memory = library.dialect, call.memory
    require(call, output=output)
    counters = library.counters(call, handle)
    counter = counters.at(call, index, Status.FAILED)

    def pack(struct: str, **fields: int) -> bytes:
        return dialect.layout(struct, memory.model).pack(**fields)

    events = (_hardware_fields(dialect, counters.catalog, input_) for input_ in counter.inputs)
    inputs = memory.constant(b"".join(pack("HwCounter", **fields) for fields in events))
    if counter.source == "hardware":
        info = pack("CounterInfo", gpa_hw_counter=inputs)
    else:
        derived = pack(
            "DerivedCounterInfo",
            gpa_hw_counters=inputs,
            gpa_hw_counter_count=len(counter.inputs),
            counter_usage_type=dialect.number("UsageType", counter.usage),
        )
        info = pack("CounterInfo", is_derived_counter=1, gpa_derived_counter=memory.constant(derived))
    memory.write_value(output, "P", memory.constant(info))
