"""A call's arguments as they are after it, for traces. They are decoded only when someone asks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from fakeperf.abi.layout import DataModel
from fakeperf.abi.table import Abi


class RawArguments(NamedTuple):
    abi: Abi
    model: DataModel
    values: Sequence[Any]
    fetched: dict[int, bytes]
    touched: list[tuple[int, bytes]]

    def decoded(self, function: str) -> dict[str, Any]:
        """A params struct is shown by its fields."""
        abi, declared = self.abi, self.abi.signature(function).arguments
        target = abi.pointee(declared[0].type) if len(declared) == 1 else None
        if target and target.endswith("_Params"):
            layout = abi.layout(target, self.model)
            data = self._struct(self.values[0])[: layout.end]
            values = layout.unpack(data.ljust(layout.end, b"\0"))
            known = min(len(data), values["structSize"] or layout.end)
            if fields := [field for field in layout.fields.values() if field.offset + field.size <= known]:
                return {field.name: self._shown(field.type, values[field.name]) for field in fields}
        return {name: self._shown(type_, value) for (type_, name), value in zip(declared, self.values, strict=True)}

    def _struct(self, address: int) -> bytes:
        data = bytearray(self.fetched.get(address, b""))
        for start, written in self.touched:
            if 0 <= start - address < len(data):
                data[start - address : start - address + len(written)] = written
        return bytes(data)

    def _shown(self, type_: str, value: Any) -> Any:
        if isinstance(value, bytes):
            return value.hex()
        if not self.abi.is_pointer(type_):
            return value if math.isfinite(value) else str(value)
        if value and self.abi.resolve(type_) == "const char*":
            for start, data in (*reversed(self.touched), *self.fetched.items()):
                if start <= value and (end := data.find(0, min(value - start, len(data)))) >= 0:
                    return data[value - start : end].decode(errors="backslashreplace")
        return hex(value) if value else None
