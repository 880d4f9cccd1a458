"""What GPA does before it is given a graphics context, and its counter library, which needs no GPU."""

import ctypes
from collections.abc import Callable
from ctypes import c_uint32
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.contract.cases.nvpw_host import digest
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.gpa.dialect import DIALECTS, is_of_counter_library, unprefixed

_GRAPHICS = "gpa-[!c]*"
_RX_6800_XT = {"vendor_id": 0x1002, "device_id": 0x73BF, "revision_id": 0xC1}


def _name(gpa: Observer, function: str, counters: bool = False) -> str:
    """The newest spelling that the version has."""
    names = (name for name in gpa.abi.functions if is_of_counter_library(name) == counters)
    return min((name for name in names if unprefixed(name) == function), key=lambda name: name.startswith("GPA_"))


def _ask(gpa: Observer, function: str, *arguments: Any, kind: Callable[[], Any] = c_uint32) -> Any:
    """Call the counter library, with an output last."""
    getattr(gpa, _name(gpa, function, counters=True))(*arguments, output := kind())
    return output.value


@case(_GRAPHICS)
def function_table(gpa: Observer) -> None:
    numbers = [c_uint32() for _ in range(4)]
    getattr(gpa, _name(gpa, "GetVersion"))(*numbers)
    gpa.note(_name(gpa, "GetVersion"), "major and minor", [number.value for number in numbers[:2]])
    dialect, function = DIALECTS[gpa.abi.version], _name(gpa, "GetFuncTable")
    size = dialect.layout("FunctionTable", NATIVE).size
    for major, minor in ((dialect.major, size), (dialect.major, size - 8), (dialect.major, size + 8), (99, size)):
        table = (c_uint32 * size)(major, minor)
        getattr(gpa.unchecked, function)(table)
        slots = (ctypes.c_size_t * (size // NATIVE.pointer_size)).from_buffer(table, 8)
        gpa.note(function, f"header and filled slots for {major}.{minor}", [*table[:2], sum(map(bool, slots))])


@case(_GRAPHICS)
def initialize(gpa: Observer) -> None:
    for _ in range(2):
        getattr(gpa, _name(gpa, "Initialize"))(0)
        getattr(gpa, _name(gpa, "Destroy"))()


@case(_GRAPHICS, Needs.NO_GPU_TO_HARM)
def wrong_order(gpa: Observer) -> None:
    calls = (
        ("Destroy",), ("Initialize", 0), ("Initialize", 0), ("OpenContext", None, 0, ctypes.c_void_p()),
        ("CloseContext", None), ("BeginSession", None), ("EndSample", None), ("GetFuncTable", None), ("Destroy",),
    )  # fmt: skip
    for function, *arguments in calls:
        getattr(gpa.unchecked, _name(gpa, str(function)))(*arguments)


@case("gpa-counters")
def counters_and_passes(gpa: Observer) -> None:
    card = gpa.struct("GpaCounterContextHardwareInfo", **_RX_6800_XT)
    apis = {name.lower(): code for members in gpa.abi.enums.values() for name, code in members.items()}
    vulkan = apis.get("kgpaapivulkan") or apis["gpa_api_vulkan"]
    opening = (vulkan, 0, card, 0) if DIALECTS[gpa.abi.version].major >= 4 else (vulkan, card, 0, 1)
    context = _ask(gpa, "OpenCounterContext", *opening, kind=ctypes.c_void_p)

    def note(function: str, aspect: str, value: Any) -> None:
        gpa.note(_name(gpa, function, counters=True), aspect, value)

    count = _ask(gpa, "GetNumCounters", context)
    note("GetNumCounters", "count", count)
    kinds = {"Name": ctypes.c_char_p, "Group": ctypes.c_char_p, "DataType": c_uint32, "UsageType": c_uint32}
    for what, kind in kinds.items():
        answers = [str(_ask(gpa, f"GetCounter{what}", context, index, kind=kind)) for index in range(count)]
        note(f"GetCounter{what}", "of every counter", digest(answers))
    for step in (1, 2, 3, 7, 20):
        indices = range(0, count, step)
        passes = _ask(gpa, "GetPassCount", context, (c_uint32 * len(indices))(*indices), len(indices))
        note("GetPassCount", f"for one counter in {step}", passes)
    getattr(gpa, _name(gpa, "CloseCounterContext", counters=True))(context)
