"""The memory of a client in this process."""

import ctypes
import os
import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.memory import BadPointer, Memory

if sys.platform == "linux":
    # ctypes crashes on an unmapped pointer; these calls stop short instead.
    _libc = ctypes.PyDLL(None)
    _iovec = struct.Struct("PN").pack
    _ONE, _NO_FLAGS = ctypes.c_ulong(1), ctypes.c_ulong(0)

    def _copy(target: int, source: int, size: int) -> int:
        copied: int = _libc.process_vm_readv(
            os.getpid(), _iovec(target, size), _ONE, _iovec(source, size), _ONE, _NO_FLAGS
        )
        return max(copied, 0)

elif sys.platform == "win32":
    _kernel = ctypes.PyDLL("kernel32")
    _REGION = struct.Struct("Q16xQII8x")
    _COMMITTED, _GUARD, _WRITABLE, _READABLE = 0x1000, 0x100, 0xCC, 0xEE

    def _accessible(address: int, size: int, protections: int) -> int:
        """As in windows/system.c."""
        end, region = address, ctypes.create_string_buffer(_REGION.size)
        while end - address < size and _kernel.VirtualQuery(ctypes.c_size_t(end), region, _REGION.size):
            base, length, state, protection = _REGION.unpack(region)
            if state != _COMMITTED or protection & _GUARD or not protection & protections:
                break
            end = base + length
        return min(end - address, size)

    def _copy(target: int, source: int, size: int) -> int:
        size = _accessible(target, _accessible(source, size, _READABLE), _WRITABLE)
        ctypes.memmove(target, source, size)
        return size

else:

    def _copy(target: int, source: int, size: int) -> int:
        ctypes.memmove(target, source, size)
        return size


@cache
def c_function(name: str) -> Any:
    if sys.platform != "win32":
        return ctypes.CDLL(None)[name]
    if name != "aligned_alloc":
        return ctypes.CDLL("ucrtbase")[name]
    # Windows has no aligned block that `free` takes.
    malloc = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_size_t)(("malloc", ctypes.CDLL("ucrtbase")))
    return ctypes.CFUNCTYPE(*[ctypes.c_size_t] * 3)(lambda alignment, size: malloc(size))


# Never freed: a binding may keep a name that it was given for longer than any machine lives.
_constants: dict[bytes, ctypes.Array[ctypes.c_uint64]] = {}


def _block(size: int) -> ctypes.Array[ctypes.c_uint64]:
    # Sizes are rounded up to a power of two because ctypes keeps a type for each length.
    return (ctypes.c_uint64 * (1 << (size // 8).bit_length()))()


class LocalMemory(Memory):
    __slots__ = ("_find_entry_point",)

    def __init__(self, find_entry_point: Callable[[str], int]) -> None:
        super().__init__(NATIVE)
        self._find_entry_point = find_entry_point

    def _fetch(self, address: int, size: int) -> bytes:
        block = _block(size)
        return ctypes.string_at(block, _copy(ctypes.addressof(block), address, size))

    def _store(self, address: int, data: bytes) -> None:
        written = _copy(address, ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value or 0, len(data))
        if written < len(data):
            raise BadPointer(address + written, "write")

    def _invoke(self, address: int, arguments: Sequence[int | bytes]) -> int:
        types = (ctypes.c_char_p if isinstance(argument, bytes) else ctypes.c_size_t for argument in arguments)
        result: int = ctypes.CFUNCTYPE(ctypes.c_uint64, *types)(address)(*arguments)
        return result

    def _allocate(self, data: bytes) -> int:
        if data not in _constants:
            block = _block(len(data))
            ctypes.memmove(block, data, len(data))
            _constants.setdefault(data, block)
        return ctypes.addressof(_constants[data])

    def libc_function(self, name: str) -> int:
        return ctypes.cast(c_function(name), ctypes.c_void_p).value or 0

    def entry_point(self, function: str) -> int:
        return self._find_entry_point(function)
