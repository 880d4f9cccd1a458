"""ABI tables: the typedefs, enums, structs and functions of a library, for each of its versions.

A table is a JSON file with an `origin`, its `versions` from oldest to newest, and `layers`. A layer holds what the same
set of versions shares:

    {"versions": ["1.0", "2.0"],
     "typedefs": {"Bool": "uint8_t", "Queue": "void*"},
     "enums": {"Status": {"OK": 0}},
     "structs": {"Options": "size_t structSize; uint8_t[16] uuid; uint32_t index | const char* name"},
     "callbacks": {"Logger": "void (int level, const char* text)"},
     "functions": {"Open": "Status (const Options* options, Queue* queue)"},
     "not_emulated": {"Status": ["Undeclared"]}}

`a | b` is an anonymous union. A field that begins with `windows` is there only on Windows. An enum is an int, unless a
typedef of the same name says otherwise, and its members may be spread over layers. A pointer's target need not be
declared. `not_emulated` has names that the library exports and fakeperf only refuses, by their return type.
"""

import json
import re
import struct
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from fakeperf.abi.layout import LLP64, DataModel, Layout, Member, Storage

_FIXED_CODES = {
    "bool": "B",
    "char": "b",
    "unsigned char": "B",
    "short": "h",
    "unsigned short": "H",
    "int": "i",
    "unsigned int": "I",
    "long long": "q",
    "unsigned long long": "Q",
    "int8_t": "b",
    "uint8_t": "B",
    "int16_t": "h",
    "uint16_t": "H",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
    "float": "f",
    "double": "d",
}
_WINDOWS = "windows "
_ARRAY = re.compile(r"(.+)\[(\d+)\]")


class Declaration(NamedTuple):
    type: str
    name: str


class Signature(NamedTuple):
    returns: str
    arguments: tuple[Declaration, ...]


def _declaration(text: str) -> Declaration:
    type_, _, name = text.strip().rpartition(" ")
    return Declaration(type_, name)


def _signature(text: str) -> Signature:
    returns, _, arguments = text.removesuffix(")").partition(" (")
    return Signature(returns, tuple(_declaration(item) for item in arguments.split(",") if item))


class Abi:
    """One version of a library, or all of them merged."""

    def __init__(self, version: str, layers: Iterable[dict[str, Any]], table: "AbiTable | None" = None) -> None:
        self.version = version
        self.table = table
        """Has the other versions, if there are any."""
        self.typedefs: dict[str, str] = {}
        self.enums: dict[str, dict[str, int]] = {}
        self.structs: dict[str, str] = {}
        self.callbacks: dict[str, str] = {}
        self.functions: dict[str, str] = {}
        self.not_emulated: dict[str, str] = {}
        """The return type of each."""
        self._layouts: dict[tuple[str, DataModel], Layout] = {}
        for layer in layers:
            self.typedefs.update(layer.get("typedefs", {}))
            self.callbacks.update(layer.get("callbacks", {}))
            self.functions.update(layer.get("functions", {}))
            for returns, names in layer.get("not_emulated", {}).items():
                self.not_emulated.update(dict.fromkeys(names, returns))
            for name, members in layer.get("enums", {}).items():
                self.enums.setdefault(name, {}).update(members)
            for name, fields in layer.get("structs", {}).items():
                # Structs only ever grow at the end, so the longest serves every version.
                if name not in self.structs or fields.count(";") > self.structs[name].count(";"):
                    self.structs[name] = fields

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def signature(self, name: str) -> Signature:
        """The signature of a function or of a callback type."""
        if name in self.not_emulated:
            return Signature(self.not_emulated[name], ())
        return _signature(self.functions.get(name) or self.callbacks[name])

    def resolve(self, type_: str) -> str:
        """`type_` without typedefs. A pointer keeps its spelling."""
        while not type_.endswith("*"):
            type_ = type_.removeprefix("const ")
            if type_ not in self.typedefs:
                break
            type_ = self.typedefs[type_]
        return type_

    def is_pointer(self, type_: str) -> bool:
        resolved = self.resolve(type_)
        return resolved.endswith("*") or resolved in self.callbacks

    def pointee(self, type_: str) -> str | None:
        """What a pointer points to, or None where that is void, opaque or code."""
        resolved = self.resolve(type_)
        if not resolved.endswith("*"):
            return None
        target = self.resolve(resolved[:-1].removesuffix(" const"))
        known = target in _FIXED_CODES or target in ("size_t", "long", "unsigned long")
        return target if known or self.is_pointer(target) or target in self.structs or target in self.enums else None

    def array(self, type_: str) -> tuple[str, int] | None:
        """The element type and length of an array type."""
        match = _ARRAY.fullmatch(self.resolve(type_))
        return (match[1], int(match[2])) if match else None

    def storage(self, type_: str, model: DataModel) -> Storage:
        type_ = self.resolve(type_)
        if array := self.array(type_):
            element = self.storage(array[0], model)
            return Storage(f"{element.size * array[1]}s", element.size * array[1], element.alignment)
        if type_ in self.structs:
            layout = self.layout(type_, model)
            return Storage(f"{layout.size}s", layout.size, layout.alignment)
        if type_ == "size_t" or self.is_pointer(type_):
            code = model.pointer_code
        elif type_ == "wchar_t":
            code = _FIXED_CODES[f"uint{8 * model.wchar_size}_t"]
        elif type_ in ("long", "unsigned long"):
            code = _FIXED_CODES[f"{'u' * (type_ != 'long')}int{8 * model.long_size}_t"]
        else:
            code = _FIXED_CODES["int" if type_ in self.enums else type_]
        size = struct.calcsize("<" + code)
        return Storage(code, size, min(size, model.max_alignment))

    def layout(self, name: str, model: DataModel) -> Layout:
        if not (layout := self._layouts.get((name, model))):
            layout = self._layouts[name, model] = self.lay_out(name, self.structs[name], model)
        return layout

    def lay_out(self, name: str, fields: str, model: DataModel) -> Layout:
        """The layout of a struct with these fields, written as in a table."""
        listed = [slot.strip() for slot in fields.split(";") if slot]
        present = (slot.removeprefix(_WINDOWS) for slot in listed if model is LLP64 or not slot.startswith(_WINDOWS))
        slots = ([_declaration(member) for member in slot.split("|")] for slot in present)
        return Layout(name, ([Member(m.name, m.type, self.storage(m.type, model)) for m in slot] for slot in slots))

    def argument_layout(self, function: str, model: DataModel) -> Layout:
        """A function's arguments, laid out as the fields of a struct."""
        return self.lay_out(function, ";".join(map(" ".join, self.signature(function).arguments)), model)


class AbiTable:
    """A table file, read on first use."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._views: dict[str, Abi] = {}

    @cached_property
    def _data(self) -> dict[str, Any]:
        data: dict[str, Any] = json.loads(self._path.read_bytes())
        return data

    @property
    def versions(self) -> tuple[str, ...]:
        return tuple(self._data["versions"])

    @cached_property
    def merged(self) -> Abi:
        """Everything that any version has, with each struct at its longest."""
        return Abi("all", self._data["layers"], self)

    def version(self, name: str) -> Abi:
        if name not in self._views:
            if name not in self.versions:
                raise LookupError(f"unknown version {name!r}; the versions are {', '.join(self.versions)}")
            layers = (layer for layer in self._data["layers"] if name in layer["versions"])
            self._views[name] = Abi(name, layers, self)
        return self._views[name]

    def layouts(self, name: str, model: DataModel) -> list[Layout]:
        """Every layout that struct `name` has had."""
        forms = (layer.get("structs", {}).get(name) for layer in self._data["layers"])
        return [self.merged.lay_out(name, fields, model) for fields in forms if fields]
