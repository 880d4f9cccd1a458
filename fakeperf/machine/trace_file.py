"""Writes each call, with its arguments and status, as a line of JSON."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TextIO

from fakeperf.abi.memory import BadPointer, TooLarge
from fakeperf.core.call import Answer, Call
from fakeperf.core.records import CallRecord


class TraceFile:
    def __init__(self, file: TextIO) -> None:
        self._file = file

    def __call__(self, call: Call, arguments: Sequence[Any], record: CallRecord) -> None:
        line = {
            "call": record.number,
            "pid": record.pid,
            "function": record.function,
            "arguments": _describe_arguments(call, arguments),
            "status": record.status,
            "violations": [violation.rule for violation in call.violations],
        }
        print(json.dumps(line), file=self._file, flush=True)


def _describe_arguments(call: Call, arguments: Sequence[Any]) -> dict[str, Any]:
    """As they are after the call. A params struct is shown by its fields."""
    abi, declared = call.surface.abi, call.surface.abi.signature(call.function).arguments
    target = abi.pointee(declared[0].type) if len(declared) == 1 else None
    if target and target.endswith("_Params"):
        layout = abi.layout(target, call.memory.model)
        with suppress(Answer):
            data = call.memory.read_up_to(arguments[0], layout.end)
            values = layout.unpack(data.ljust(layout.end, b"\0"))
            known = min(len(data), values["structSize"] or layout.end)
            fields = [field for field in layout.fields.values() if field.offset + field.size <= known]
            if fields:
                return {field.name: _describe(call, field.type, values[field.name]) for field in fields}
    return {name: _describe(call, type_, value) for (type_, name), value in zip(declared, arguments, strict=True)}


def _describe(call: Call, type_: str, value: Any) -> Any:
    if isinstance(value, bytes):
        return value.hex()
    if not call.surface.abi.is_pointer(type_):
        return value if math.isfinite(value) else str(value)
    if value and call.surface.abi.resolve(type_) == "const char*":
        with suppress(Answer, BadPointer, TooLarge):
            return call.memory.string(value).decode(errors="backslashreplace")
    return hex(value) if value else None
