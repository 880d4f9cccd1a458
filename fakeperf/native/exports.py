"""Writes the C source of a drop-in library from its surface: a stub for each function, and nothing else."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from fakeperf.abi.layout import DataModel
from fakeperf.abi.table import Abi
from fakeperf.core.surface import Function, Relay, Surface
from fakeperf.native.protocol import wire_id, wire_name

_LARGEST_FETCH = 1024


def c_string(data: bytes) -> str:
    return (
        '"'
        + "".join(chr(byte) if chr(byte) in " _" or bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in data)
        + '"'
    )


@cache
def library_source(surface: Surface, model: DataModel, hidden: Collection[str]) -> str:
    """`hidden` are functions to leave unexported."""
    lines = ['#include "shim.h"', f"static const struct function functions[{len(surface.functions) + 1}];"]
    lines += [f"static void (*relayed[{len(surface.functions)}])(void);"] * bool(surface.own_source)
    rows = []
    for index, (name, function) in enumerate(surface.functions.items()):
        lines += _stub(surface.abi, function, index, model)
        if function.exported and not function.relay and name not in hidden:
            # An alias, so that the table holds our stub even if the client defines a wrapper of the same name.
            lines.append(f'EXPORT extern __typeof(stub{index}) {name} __attribute__((alias("stub{index}")));')
        fetches = "".join(f"{fetch}, " for fetch in fetches_of(surface.abi, name, model))
        lines.append(f"static const struct fetch fetches{index}[] = {{{fetches}{{FETCH_END}}}};")
        identity = f"{wire_id(surface, name, model)}ULL, {c_string(wire_name(surface, name))}"
        unavailable = surface.failure(name, surface.fallbacks.unavailable)
        rows.append(f"{{{identity}, (void (*)(void))stub{index}, fetches{index}, {unavailable:d}}},")
    table = [f"static const struct function functions[{len(rows) + 1}] = {{", *rows, "};"]
    return "\n".join([*lines, *table, surface.own_source])


def _c_type(abi: Abi, type_: str, model: DataModel) -> str:
    code, size, alignment = abi.storage(type_, model)
    if code.endswith("s"):
        # Structs passed by value hold integers and pointers only, so words of their alignment are passed alike.
        return f"struct {{ uint{8 * alignment}_t words[{size // alignment}]; }}"
    return {"f": "float", "d": "double"}.get(code) or f"{'u' * code.isupper()}int{8 * size}_t"


def _stub(abi: Abi, function: Function, index: int, model: DataModel) -> Iterator[str]:
    signature = abi.signature(function.name)
    names = [f"a{place}" for place in range(len(signature.arguments))]
    declarations = [f"stub{index}_{name} {name}" for name in names]
    for name, argument in zip(names, signature.arguments, strict=True):
        yield f"typedef {_c_type(abi, argument.type, model)} stub{index}_{name};"
    returns = "int" if signature.returns == "void" else _c_type(abi, signature.returns, model)
    size = abi.argument_layout(function.name, model).end
    yield f"static {returns} stub{index}({', '.join(declarations) or 'void'}) {{"
    if function.constant:
        yield f"  if (fakeperf_shim_repeat(functions[{index}].id, {', '.join([*names, '0', '0'][:3])})) return 0;"
    members, values = "; ".join([*declarations, "char end"]), ", ".join([*names, "0"])
    yield f"  struct {{ {members}; }} packed = {{{values}}};"
    emulated = f"fakeperf_shim_call(functions, {index}, &packed, {size}, __builtin_return_address(0))"
    real = f"((__typeof(stub{index}) *)relayed[{index}])({', '.join(names)})"
    if function.relay is Relay.BEFORE:
        yield f"  int refusal = {emulated};\n  return refusal ? refusal : {real};"
    elif function.relay is Relay.AFTER:
        yield f"  int result = {f'({real}, 0)' if signature.returns == 'void' else real};"
        yield f"  int refusal = result < 0 ? 0 : {emulated};\n  return refusal ? refusal : result;"
    else:
        yield f"  return {emulated};"
    yield "}"


def _size(abi: Abi, type_: str, model: DataModel) -> int:
    return abi.layout(type_, model).end if type_ in abi.structs else abi.storage(type_, model).size


class Fetch(NamedTuple):
    """Memory to send along with a call: `size` bytes, or a string if 0, at the pointer at `offset`."""

    from_arguments: bool
    """Or else from the last struct that was fetched."""
    offset: int
    size: int

    def __str__(self) -> str:
        return f"{{FETCH_FROM_{'ARGUMENTS' if self.from_arguments else 'LAST_STRUCT'}, {self.offset}, {self.size}}}"


def fetches_of(abi: Abi, function: str, model: DataModel) -> Iterator[Fetch]:
    """What the handler will probably read: each argument's target, and the strings in a struct."""
    for argument in abi.argument_layout(function, model).fields.values():
        target = abi.pointee(argument.type)
        if target == "char":
            yield Fetch(True, argument.offset, 0)
        elif target and (size := _size(abi, target, model)) <= _LARGEST_FETCH:
            yield Fetch(True, argument.offset, size)
            for field in abi.layout(target, model).fields.values() if target in abi.structs else ():
                if abi.pointee(field.type) == "char":
                    yield Fetch(False, field.offset, 0)
