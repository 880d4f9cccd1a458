"""Most of NVML's functions take inputs and then pointers to fill. Their handlers just return what goes there."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, TypeVar

from fakeperf.abi.memory import BadPointer
from fakeperf.abi.table import Abi, Declaration
from fakeperf.core.call import Call
from fakeperf.core.registry import Kind
from fakeperf.cuda.nvml import rules
from fakeperf.cuda.nvml.library import GPU, Nvml, bad_value, handles
from fakeperf.cuda.nvml.status import Status

Output = int | str | dict[str, Any]
"""A number, a text for a buffer that is followed by its length, or the fields of a struct."""
Query = TypeVar("Query", bound=Callable[..., Output | tuple[Output, ...] | None])


def answers(*names: str, takes: Sequence[Kind] = (GPU,), note: str = "") -> Callable[[Query], Query]:
    """Like `handles`, for a handler that gets only the inputs, with each enum among them checked."""

    def register(query: Query) -> Query:
        def handler(nvml: Nvml, call: Call, *arguments: Any) -> None:
            inputs, outputs = _split(call.surface.abi, call.function)
            given, targets = arguments[: len(inputs)], arguments[len(inputs) :]
            for declared, value in zip(inputs, given, strict=True):
                check_member(call, declared, value)
            result = query(nvml, call, *given)
            if any(each.type.endswith("*") and not target for each, target in zip(outputs, targets, strict=True)):
                raise BadPointer(0, "write")
            if isinstance(result, str):
                _write_text(call, result, *targets)
            elif result is not None:
                values = result if isinstance(result, tuple) else (result,)
                for declared, target, value in zip(outputs, targets, values, strict=True):
                    _write(call, declared.type.removesuffix("*"), target, value)

        handles(*names, takes=takes, note=note)(handler)
        return query

    return register


@cache
def _split(abi: Abi, function: str) -> tuple[Sequence[Declaration], Sequence[Declaration]]:
    arguments = abi.signature(function).arguments
    inputs = list(takewhile(lambda each: each.type.startswith("const ") or not each.type.endswith("*"), arguments))
    return inputs, arguments[len(inputs) :]


def check_member(call: Call, declared: Declaration, value: object) -> None:
    members = call.surface.abi.enums.get(declared.type)
    if members and value not in members.values():
        raise bad_value(call, f"{declared.name} {value}, which is no {declared.type}")


def _write_text(call: Call, text: str, address: int, length: int) -> None:
    data = text.encode() + b"\0"
    if length < len(data):
        raise call.refuse(rules.BUFFER_SHORT, Status.INSUFFICIENT_SIZE, f"was given {length} bytes for {len(data)}")
    call.memory.write(address, data)


def _write(call: Call, type_: str, address: int, value: Output) -> None:
    memory = call.memory
    if not isinstance(value, dict):
        memory.write_array(address, call.surface.abi.storage(type_, memory.model).code, [value])
        return
    layout = call.layout(type_)
    if "version" in layout.fields:
        value = {**value, "version": read_versioned(call, type_, address)["version"]}
    memory.write(address, layout.pack(**value))


def read_versioned(call: Call, type_: str, address: int) -> dict[str, Any]:
    """The fields of a struct named like nvmlMemory_v2_t, whose first must hold that number and the struct's size."""
    layout = call.layout(type_)
    version, right = call.memory.read_value(address, "I"), int(type_[-3]) << 24 | layout.size
    if version != right:
        message = f"was given a {type_} with version {version:#x}, which should be {right:#x}"
        raise call.refuse(rules.STRUCT_VERSION, Status.ARGUMENT_VERSION_MISMATCH, message)
    return call.memory.read_structs(address, layout, 1)[0]


def write_list(call: Call, count: int, address: int, numbers: Sequence[int]) -> Status | None:
    """`count` points to the array's room, and takes the list's length. Too little room is how a client asks for it."""
    fits = call.memory.read_value(count, "I") >= len(numbers)
    if fits:
        call.memory.write_array(address, "I", numbers)
    call.memory.write_value(count, "I", len(numbers))
    return None if fits else Status.INSUFFICIENT_SIZE
