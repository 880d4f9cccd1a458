"""The messages between shim.c and the emulator. All numbers are little-endian.

Each is a HEADER and a body. The client sends HELLO, with its lineage, its pid and the sizes of a pointer and a long,
which name its data model. From then on it sends a CALL and serves requests until RETURN. PEEK, ALLOCATE, INVOKE,
LOOKUP, CONFIRM, Linux's LIBC and SHARE, and Windows' MODULE are answered with DATA. POKE is not answered, which keeps
the usual call to one round trip: if one failed, the client says so to CONFIRM, or else answers RETURN with UNWRITABLE
and gets another RETURN. A CALL may come before the DATA that answers an INVOKE: that is the callback calling in.
SHARE has the path of a table of answers, which answers.py describes.

A process is known by its pid and its lineage, and can have many connections. The lineage is new after each exec and
fork. Before it forks, a client sends FORK with the child's lineage, and gets RETURN once its state is copied.

Only Python in a fork of the emulator sends CALLER, the file and line of the next call, and STEER, which DATA answers.
"""

import struct
import zlib
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

from fakeperf.abi.layout import DataModel
from fakeperf.core.surface import Function, Surface


class Op(IntEnum):
    HELLO = 1
    CALL = 2
    DATA = 3
    UNWRITABLE = 4
    FORK = 5
    PEEK = 6
    POKE = 7
    ALLOCATE = 8
    INVOKE = 9
    LOOKUP = 10
    RETURN = 11
    CONFIRM = 12
    CALLER = 13
    STEER = 14
    LIBC = 15
    SHARE = 16
    MODULE = 17


HEADER = struct.Struct("<II")
HELLO = struct.Struct("<QIHH")
CALL = struct.Struct("<5QII")
"""The library's address, the return address, the thread, the function's id, its name's address, the pid, and the size
of the arguments. They follow, and then each REGION with its bytes."""
REGION = struct.Struct("<QQ")
WORD = struct.Struct("<Q")
SIGNED_WORD = struct.Struct("<q")
INVOCATION = struct.Struct("<6Q")
MAX_BODY = 1 << 23
OWN_LINEAGE = 1
"""That of the emulator's own process, and of a fork that its native code made."""

_unpack_region, _REGION_SIZE = REGION.unpack_from, REGION.size


class ProtocolError(Exception):
    """The peer is gone, or is not the shim."""


def regions_in(body: bytes, at: int) -> dict[int, bytes]:
    """The memory that follows a CALL's arguments, by address."""
    regions = {}
    while at < len(body):
        address, size = _unpack_region(body, at)
        at += _REGION_SIZE + size
        regions[address] = body[at - size : at]
    return regions


@cache
def argument_codec(surface: Surface, function: str, model: DataModel) -> struct.Struct:
    return surface.abi.argument_layout(function, model).codec


@cache
def wire_id(surface: Surface, function: str, model: DataModel) -> int:
    """The function's id above a digest of its signature, so that a shim built for another version is noticed."""
    return surface.function_id(function) << 32 | zlib.crc32(argument_codec(surface, function, model).format.encode())


def wire_name(surface: Surface, function: str) -> bytes:
    """Read only to tell of a function that the machine lacks."""
    return f"{surface.name} {function}".encode()


def function_with_id(surfaces: Iterable[Surface], id_: int, model: DataModel) -> tuple[Surface, Function] | None:
    for surface in surfaces:
        function = surface.functions_by_id.get(id_ >> 32)
        if function and id_ == wire_id(surface, function.name, model):
            return surface, function
    return None
