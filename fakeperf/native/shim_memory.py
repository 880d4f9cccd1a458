"""This process's memory, for a call that came through a drop-in, whose runtime reaches it faster than Python does."""

import ctypes
from collections.abc import Callable
from typing import Any

from fakeperf.abi.local_memory import LocalMemory
from fakeperf.abi.memory import BadPointer

_LARGEST_READ = 4096


class ShimMemory(LocalMemory):
    __slots__ = ("_read", "_write")

    def __init__(self, runtime: Any, find_entry_point: Callable[[str], int]) -> None:
        super().__init__(find_entry_point)
        word = ctypes.c_size_t
        self._read: Callable[[int, int, int], bytes]
        self._read = ctypes.PYFUNCTYPE(ctypes.py_object, word, word, ctypes.c_int)(("fakeperf_shim_read", runtime))
        self._write = ctypes.PYFUNCTYPE(word, word, ctypes.c_char_p, word)(("fakeperf_shim_write", runtime))

    def _fetch(self, address: int, size: int) -> bytes:
        return self._read(address, size, False) if size <= _LARGEST_READ else super()._fetch(address, size)

    def _fetch_string(self, address: int, size: int) -> bytes:
        return self._read(address, size, True)

    def _store(self, address: int, data: bytes) -> None:
        if (written := self._write(address, data, len(data))) < len(data):
            raise BadPointer(address + written, "write")
