"""What a binding declares, whichever tool it uses."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    VOID = "void"
    SIGNED = "signed integer"
    UNSIGNED = "unsigned integer"
    FLOAT = "floating-point number"
    POINTER = "pointer"
    BLOCK = "struct or array"


class CType(NamedTuple):
    kind: Kind
    size: int
    name: str
    target: "CType | None" = None
    """What a typed pointer points to."""


class Member(NamedTuple):
    offset: int
    type: CType


class Struct(NamedTuple):
    name: str
    size: int
    members: dict[str, Member]
    """Those of anonymous unions included."""


class Function(NamedTuple):
    name: str
    returns: CType
    arguments: tuple[CType, ...] | None
    """None where the binding does not say."""


class Constant(NamedTuple):
    name: str
    value: int
    owner: str = ""
    """The class or enum that it is in."""


@dataclass
class Declared:
    structs: list[Struct] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    constants: list[Constant] = field(default_factory=list)
