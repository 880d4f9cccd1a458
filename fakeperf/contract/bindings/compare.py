"""Compares declarations with one ABI."""

from collections.abc import Iterator
from typing import NamedTuple

from fakeperf.abi.layout import NATIVE, Layout
from fakeperf.abi.table import Abi, AbiTable
from fakeperf.contract.bindings.declared import Constant, CType, Declared, Function, Kind, Struct

_INTEGERS = (Kind.SIGNED, Kind.UNSIGNED)


class Mistake(NamedTuple):
    name: str
    """Of the struct and field, the function or the constant."""
    message: str

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


class Comparison:
    def __init__(self, declared: Declared, table: AbiTable, abi: Abi) -> None:
        self._table, self._abi = table, abi
        self._values = {name: value for members in abi.enums.values() for name, value in members.items()}
        self._structs = {_plain(name): name for name in abi.structs}
        self.matched: dict[str, set[str]] = {"structs": set(), "functions": set(), "constants": set()}
        found = (
            *(mistake for struct in declared.structs for mistake in self._struct(struct)),
            *(mistake for function in declared.functions for mistake in self._function(function)),
            *(mistake for constant in declared.constants for mistake in self._constant(constant)),
        )
        self.mistakes = list(dict.fromkeys(found))

    def _struct(self, struct: Struct) -> Iterator[Mistake]:
        if struct.name not in self._abi.structs:
            return
        self.matched["structs"].add(struct.name)
        yield from min((list(self._fields(struct, layout)) for layout in self._layouts(struct.name)), key=len)

    def _layouts(self, struct: str) -> list[Layout]:
        """Those that pass: with no version chosen, that of any."""
        older = self._table.layouts(struct, NATIVE) if self._abi.version == "all" else []
        return [self._abi.layout(struct, NATIVE), *older]

    def _fields(self, struct: Struct, layout: Layout) -> Iterator[Mistake]:
        by_name = {_plain(name): field for name, field in layout.fields.items()}
        named = {name: by_name[_plain(name)] for name in struct.members if _plain(name) in by_name}
        taken = {field.offset for field in named.values()}
        # A field under a name of the binding's own counts as the one that lies there.
        unnamed = {f.offset: f for f in reversed(layout.fields.values()) if f.offset not in taken}
        mistakes = []
        for name, (offset, type_) in struct.members.items():
            place = f"{struct.name}.{name}"
            if field := named.get(name) or unnamed.pop(offset, None):
                if offset != field.offset:
                    mistakes.append(Mistake(place, f"is at offset {offset}, and should be at {field.offset}"))
                mistakes += self._type(place, type_, field.type)
            elif not _is_padding(layout, offset, type_.size) and offset not in _union_offsets(layout):
                mistakes.append(Mistake(place, f"at offset {offset} is no field of version {self._abi.version}"))
        for field in reversed(unnamed.values()):
            message = f"is missing; it should be {field.type} at offset {field.offset}"
            mistakes.append(Mistake(f"{struct.name}.{field.name}", message))
        if struct.size != layout.size and not mistakes:
            mistakes.append(Mistake(struct.name, f"has size {struct.size}, and should have {layout.size}"))
        yield from mistakes

    def _function(self, function: Function) -> Iterator[Mistake]:
        name, abi = function.name, self._abi
        if name not in abi.functions and name not in abi.callbacks:
            if having := [each for each in self._table.versions if name in self._table.version(each).functions]:
                self.matched["functions"].add(name)
                yield Mistake(name, f"is not in version {abi.version}, only in {', '.join(having)}")
            return
        self.matched["functions"].add(name)
        returns, arguments = abi.signature(name)
        if returns != "void":
            yield from self._type(f"{name}, result", function.returns, returns)
        if function.arguments is not None and len(function.arguments) != len(arguments):
            right = ", ".join(map(" ".join, arguments))
            yield Mistake(
                name, f"takes {len(function.arguments)} arguments, and should take {len(arguments)}: ({right})"
            )
        elif function.arguments:
            for number, (given, (type_, label)) in enumerate(zip(function.arguments, arguments, strict=True), 1):
                if given.kind is not Kind.VOID:
                    yield from self._type(f"{name}, argument {number} ({label})", given, type_)

    def _constant(self, constant: Constant) -> Iterator[Mistake]:
        name, right = constant.name, set[int]()
        if name not in self._values and constant.owner in self._abi.enums:
            # An enum class may drop the prefix that its members share.
            endings = [full for full in self._abi.enums[constant.owner] if _plain(full).endswith(_plain(name))]
            name = min(endings, key=len, default=name)
        if name in self._values:
            right = {self._values[name]}
        elif name.endswith("_STRUCT_SIZE") and (struct := self._structs.get(_plain(name.removesuffix("_STRUCT_SIZE")))):
            right = {layout.end for layout in self._layouts(struct)}
        if right:
            self.matched["constants"].add(name)
        if right and constant.value not in right:
            yield Mistake(name, f"is {constant.value}, and should be {' or '.join(map(str, sorted(right)))}")

    def _type(self, place: str, given: CType, type_: str) -> Iterator[Mistake]:
        if problem := self._mismatch(given, type_):
            yield Mistake(place, problem)

    def _mismatch(self, given: CType, type_: str) -> str | None:
        abi, (kind, size) = self._abi, self._kind_and_size(type_)
        if given.size != size:
            return f"is {given.name} of {given.size} bytes, and should be {type_} of {size}"
        # An integer of a pointer's width serves as one, and the other way round.
        words = {given.kind, kind} <= {*_INTEGERS, Kind.POINTER}
        if given.kind is not kind and kind is not Kind.BLOCK and (not words or self._sign_matters(given, type_)):
            return f"is the {given.kind} {given.name}, and should be the {kind} {type_}"
        target, right = given.target, abi.pointee(type_)
        if target is None or right is None or target.kind is Kind.VOID or self._kind_and_size(right)[1] == 1:
            return None
        # A struct's own mistakes are reported under its name.
        if right in abi.structs:
            wrong = target.name != right and target.name in abi.structs
        else:
            wrong = target.kind is not Kind.BLOCK and self._mismatch(target, right) is not None
        return f"points to {target.name}, and should point to {right}" if wrong else None

    def _kind_and_size(self, type_: str) -> tuple[Kind, int]:
        code, size, _ = self._abi.storage(type_, NATIVE)
        if self._abi.is_pointer(type_):
            return Kind.POINTER, size
        if code.endswith("s"):
            return Kind.BLOCK, size
        return Kind.FLOAT if code in "fd" else Kind.SIGNED if code.islower() else Kind.UNSIGNED, size

    def _sign_matters(self, given: CType, type_: str) -> bool:
        """Not for pointers, flags, bytes, or an enum whose values fit either way."""
        abi = self._abi
        if given.kind is Kind.POINTER or abi.is_pointer(type_):
            return False
        if members := abi.enums.get(type_.removeprefix("const ")) or abi.enums.get(abi.resolve(type_)):
            return min(members.values()) < 0
        return given.size > 1 or abi.resolve(type_) == "int8_t"


def _union_offsets(layout: Layout) -> set[int]:
    return {field.offset for field in layout.fields.values() if field.name not in layout.names}


def _is_padding(layout: Layout, offset: int, size: int) -> bool:
    clear = all(
        offset + size <= field.offset or offset >= field.offset + field.size for field in layout.fields.values()
    )
    return clear and offset + size <= layout.size
