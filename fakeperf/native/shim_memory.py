"""This process's memory, for a call that came through a drop-in, whose runtime reaches it faster than Python does."""

import ctypes
from collections.abc import Callable
from typing import Any

from fakeperf.abi.local_memory import LocalMemory
from fakeperf.abi.memory import BadPointer


class ShimMemory(LocalMemory):
    __slots__ = ("_read", "_write")

    def __init__(self, runtime: Any, find_entry_point: Callable[[str], int]) -> None:
        super().__init__(find_entry_point)
        accessor = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_int)(("fakeperf_shim_accessor", runtime))
        self._read: Callable[[int, int, bool], bytes] = accessor(False)
        self._write: Callable[[int, bytes, int], int] = accessor(True)

    def _fetch(self, address: int, size: int) -> bytes:
        return self._read(address, size, False)

    def _fetch_string(self, address: int, size: int) -> bytes:
        return self._read(address, size, True)

    def _store(self, address: int, data: bytes) -> None:
        if (written := self._write(address, data, len(data))) < len(data):
            raise BadPointer(address + written, "write")
