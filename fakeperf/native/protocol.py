"""The messages between shim.c and the emulator. All numbers are little-endian.

Each is a HEADER and a body. The client sends HELLO and gets WELCOME; from then on it sends a CALL and serves
requests until RETURN. PEEK, ALLOCATE, INVOKE and LOOKUP are answered with DATA. POKE is not answered, which keeps
the usual call to one round trip: if one failed, the client answers RETURN with UNWRITABLE and gets another RETURN.
A CALL may come before the DATA that answers an INVOKE: that is the callback calling in.
"""

import struct
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from fakeperf.abi.layout import DataModel
from fakeperf.core.surface import Surface


class Op(IntEnum):
    HELLO = 1
    CALL = 2
    DATA = 3
    UNWRITABLE = 4
    WELCOME = 5
    PEEK = 6
    POKE = 7
    ALLOCATE = 8
    INVOKE = 9
    LOOKUP = 10
    RETURN = 11


HEADER = struct.Struct("<II")
HELLO = struct.Struct("<QII")
CALL = struct.Struct("<QQIHH")
REGION = struct.Struct("<QQ")
WORD = struct.Struct("<Q")
SIGNED_WORD = struct.Struct("<q")
INVOCATION = struct.Struct("<6Q")
MAX_BODY = 1 << 23

_unpack_call, _CALL_SIZE = CALL.unpack_from, CALL.size
_unpack_region, _REGION_SIZE = REGION.unpack_from, REGION.size


class ProtocolError(Exception):
    """The peer is gone, or is not the shim."""


def parse_call(body: bytes) -> tuple[int, int, int, bytes, bytes, dict[int, bytes]]:
    """The library's address, the return address, the pid, the function's key, its arguments, and fetched memory."""
    try:
        library, return_address, pid, key_size, arguments_size = _unpack_call(body)
        arguments_at = _CALL_SIZE + key_size
        at = arguments_end = arguments_at + arguments_size
        fetched = {}
        while at < len(body):
            address, size = _unpack_region(body, at)
            at += _REGION_SIZE + size
            fetched[address] = body[at - size : at]
    except struct.error as error:
        raise ProtocolError("a call is cut short") from error
    return library, return_address, pid, body[_CALL_SIZE:arguments_at], body[arguments_at:arguments_end], fetched


class Route(NamedTuple):
    surface: Surface
    function: str
    arguments: struct.Struct


@cache
def function_key(surface: Surface, function: str, model: DataModel) -> bytes:
    """Names a function by its signature too, so that a shim built for another version is noticed."""
    return f"{surface.name} {function} {surface.abi.argument_layout(function, model).codec.format}".encode()


@cache
def route(surface: Surface, function: str, model: DataModel) -> Route:
    return Route(surface, function, surface.abi.argument_layout(function, model).codec)


class Router(dict[bytes, Route | None]):
    """From a function's key to its handler; None if these surfaces have no such function."""

    def __init__(self, surfaces: dict[str, Surface], model: DataModel) -> None:
        self._surfaces = surfaces
        self._model = model

    def __missing__(self, key: bytes) -> Route | None:
        surface_name, function = split_key(key)
        surface = self._surfaces.get(surface_name)
        if surface is None or function not in surface.functions or key != function_key(surface, function, self._model):
            return None
        found = self[key] = route(surface, function, self._model)
        return found


def split_key(key: bytes) -> tuple[str, str]:
    """The names of the surface and the function."""
    surface, _, rest = key.decode(errors="replace").partition(" ")
    return surface, rest.partition(" ")[0]
