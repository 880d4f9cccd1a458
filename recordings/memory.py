"""Reading what a library returns, and making what it is given."""

import ctypes
import hashlib
from typing import Any

UNSIGNED = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}


def text(address: int) -> str | None:
    return ctypes.string_at(address).decode() if address else None


def array(ctype: Any, address: int, count: int) -> list[Any]:
    return list((ctype * count).from_address(address)) if address else []


def texts(address: int, count: int | None = None) -> list[str | None] | None:
    """An array of C strings; with no count, up to its null terminator."""
    if not address:
        return None
    if count is None:
        count = 0
        while ctypes.c_size_t.from_address(address + 8 * count).value:
            count += 1
    return [text(item) for item in array(ctypes.c_size_t, address, count)]


def buffer(size: int, fill: int = 0) -> "ctypes.Array[ctypes.c_uint8]":
    """An 8-aligned block of exactly `size` bytes."""
    block = (ctypes.c_uint8 * size).from_buffer((ctypes.c_uint64 * (size // 8 + 1))())
    ctypes.memset(block, fill, size)
    return block


def digest(names: list[str]) -> str:
    return hashlib.sha256("\n".join(names).encode()).hexdigest()[:12]
