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
from enum import IntEnum
from functools import cache
from typing import NamedTuple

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
REGION = struct.Struct("<QQ")
WORD = struct.Struct("<Q")
SIGNED_WORD = struct.Struct("<q")
INVOCATION = struct.Struct("<6Q")
MAX_BODY = 1 << 23
OWN_LINEAGE = 1
"""That of the emulator's own process, and of a fork that its native code made."""

_unpack_call, _CALL_SIZE = CALL.unpack_from, CALL.size
_unpack_region, _REGION_SIZE = REGION.unpack_from, REGION.size


class ProtocolError(Exception):
    """The peer is gone, or is not the shim."""


def parse_call(body: bytes) -> tuple[int, int, int, int, int, int, bytes, dict[int, bytes]]:
    """The fields of CALL up to the pid, the arguments, and fetched memory.

    Those fields are the library's address, the return address, the thread, the function's id and its name's address.
    """
    try:
        library, return_address, thread, id_, name, pid, arguments_size = _unpack_call(body)
        at = arguments_end = _CALL_SIZE + arguments_size
        fetched = {}
        while at < len(body):
            address, size = _unpack_region(body, at)
            at += _REGION_SIZE + size
            fetched[address] = body[at - size : at]
    except struct.error as error:
        raise ProtocolError("a call is cut short") from error
    return library, return_address, thread, id_, name, pid, body[_CALL_SIZE:arguments_end], fetched


class Route(NamedTuple):
    surface: Surface
    function: Function
    arguments: struct.Struct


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


class Router(dict[int, Route | None]):
    """From a wire id to its function; None if these surfaces have no such function."""

    def __init__(self, surfaces: dict[str, Surface], model: DataModel) -> None:
        self._surfaces = surfaces
        self._model = model

    def __missing__(self, id_: int) -> Route | None:
        for surface in self._surfaces.values():
            function = surface.functions_by_id.get(id_ >> 32)
            if function and id_ == wire_id(surface, function.name, self._model):
                found = self[id_] = Route(surface, function, argument_codec(surface, function.name, self._model))
                return found
        return None
