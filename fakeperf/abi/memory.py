"""A client's memory, as a handler sees it: read, write, allocate, call back."""

import struct
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from fakeperf.abi.layout import DataModel, Layout, align

MAX_STRING = 1 << 16
MAX_ELEMENTS = 1 << 20
MAX_BYTES = 1 << 30

_FIRST_PAGE, _LAST_ADDRESS = 4096, 1 << 64
_STRING_STEP = 256
_READ_STEP = 1 << 22
_LARGEST_NOTE, _MOST_NOTES = 1024, 64

LIBC_FUNCTIONS = ("getenv", "aligned_alloc", "free", "dlopen", "dlsym")
"""Those that a handler can have a client run. shim.c has the same list."""


class _Thread(threading.local):
    """The kernel's id, since a new thread usually gets the pthread_t of the last one that ended. A fork keeps it."""

    def __init__(self) -> None:
        self.id = threading.get_native_id()


this_thread = _Thread()


class BadPointer(Exception):
    """The client's pointer is null, or leads to memory that it cannot use in this way."""

    def __init__(self, address: int, access: str) -> None:
        super().__init__(f"{access} {address:#x}")
        self.address = address
        self.access = access


class TooLarge(Exception):
    """A count, size or length is past any real use."""

    def __init__(self, what: str, amount: int, limit: int) -> None:
        super().__init__(f"{what} is {amount:,}, and the limit is {limit:,}")


class NotText(Exception):
    """A name is not UTF-8."""

    def __init__(self, data: bytes) -> None:
        super().__init__(repr(data[:64]))


def bounded(what: str, amount: int, limit: int = MAX_ELEMENTS) -> int:
    if amount > limit:
        raise TooLarge(what, amount, limit)
    return amount


class Memory(ABC):
    """Every access is checked: a bad one raises BadPointer, TooLarge or NotText, which dispatch turns into a refusal.

    Codes are `struct` formats, with "P" for the client's pointer or size_t.
    """

    __slots__ = ("last_call", "model", "prefetched", "touched")

    def __init__(self, model: DataModel) -> None:
        self.model = model
        self.last_call: Any = None
        """The Call that it served last."""
        self.prefetched: dict[int, bytes] = {}
        """What the door sent along with the call, by address. Dropped as soon as memory may have changed."""
        self.touched: list[tuple[int, bytes]] = []
        """The strings that the call in progress read, and the small things that it wrote, for the trace."""

    @abstractmethod
    def _fetch(self, address: int, size: int) -> bytes:
        """As many of the bytes as are readable."""

    def _fetch_string(self, address: int, size: int) -> bytes:
        """As `_fetch`, but it may stop after a zero."""
        return self._fetch(address, size)

    @abstractmethod
    def _store(self, address: int, data: bytes) -> None: ...

    @abstractmethod
    def _invoke(self, address: int, arguments: Sequence[int | bytes]) -> int: ...

    @abstractmethod
    def _allocate(self, data: bytes) -> int: ...

    @abstractmethod
    def libc_function(self, name: str) -> int:
        """The client's own pointer to one of LIBC_FUNCTIONS."""

    @abstractmethod
    def entry_point(self, function: str) -> int:
        """A C function pointer to `function` of the library being called."""

    @property
    def thread(self) -> int:
        """The client's thread that made the call in progress."""
        return this_thread.id

    @property
    def gone(self) -> bool:
        """Whether the client has died, so that a blocked call should give up."""
        return False

    def confirm_writes(self) -> None:
        """Raise BadPointer now for a write that was put off and has failed."""
        return

    def constant(self, data: bytes) -> int:
        """The address of a copy of `data`, 8-aligned, that lasts as long as the client. Equal data is stored once."""
        self._note(address := self._allocate(data), data)
        return address

    def _note(self, address: int, data: bytes) -> None:
        self.touched.append((address, data))
        if len(self.touched) > _MOST_NOTES:
            del self.touched[_MOST_NOTES // 2]

    def read_up_to(self, address: int, size: int) -> bytes:
        """Like `read`, but stops short where the client's mapping ends."""
        data = self.prefetched.get(address, b"")
        return data[:size] if len(data) >= size else self.fetch(address, size)

    def fetch(self, address: int, size: int) -> bytes:
        """As `read_up_to`, from the memory itself."""
        return self._fetch(address, size) if _FIRST_PAGE <= address < _LAST_ADDRESS - size else b""

    def read(self, address: int, size: int) -> bytes:
        if size > _READ_STEP:
            # In steps, so that a wrong size fails at the end of the mapping, before a large allocation.
            starts = range(0, bounded("a buffer's size", size, MAX_BYTES), _READ_STEP)
            return b"".join(self.read(address + start, min(_READ_STEP, size - start)) for start in starts)
        data = self.read_up_to(address, size)
        if len(data) < size:
            raise BadPointer(address + len(data), "read")
        return data

    def write(self, address: int, data: bytes) -> None:
        if not data:
            return
        if not _FIRST_PAGE <= address < (1 << 8 * self.model.pointer_size) - len(data):
            raise BadPointer(address, "write")
        self.prefetched = {}
        self._store(address, data)
        if len(data) <= _LARGEST_NOTE:
            self._note(address, data)

    def call(self, address: int, *arguments: int | bytes) -> int:
        """Call a client's function that takes up to four words. Bytes go as a C string.

        The result has 64 bits, and those above the function's own type are junk. Handlers use `Call.call_back`,
        which lets the client call in again.
        """
        self.read(address, 1)
        return self._invoke(address, arguments)

    def getenv(self, name: str) -> bytes | None:
        address = self._call_libc("getenv", name.encode())
        return self.string(address) if address else None

    def malloc(self, size: int, alignment: int = 16) -> int:
        """Memory on the client's heap, which it may `free` itself; 0 if there is none to be had."""
        rounded = align(max(size, 1), alignment)
        return self._call_libc("aligned_alloc", alignment, rounded) if rounded < 1 << 8 * self.model.pointer_size else 0

    def free(self, address: int) -> None:
        """Only for what `malloc` gave."""
        self._call_libc("free", address)

    def _call_libc(self, name: str, *arguments: int | bytes) -> int:
        return self._invoke(self.libc_function(name), arguments) % (1 << 8 * self.model.pointer_size)

    def string(self, address: int, limit: int = MAX_STRING) -> bytes:
        data = self.prefetched.get(address, b"")
        while (end := data.find(0)) < 0 and len(data) <= limit:
            at, size = address + len(data), len(data) + _STRING_STEP
            if not (more := _FIRST_PAGE <= at < _LAST_ADDRESS - size and self._fetch_string(at, size)):
                raise BadPointer(at, "read")
            data += more
        if not 0 <= end <= limit:
            raise TooLarge("a string's length", len(data) if end < 0 else end, limit)
        self._note(address, data[: end + 1])
        return data[:end]

    def text(self, address: int) -> str:
        data = self.prefetched.get(address, b"")
        data = data[:-1] if data and data.find(0) == len(data) - 1 else self.string(address)
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise NotText(data) from None

    def wide_text(self, address: int) -> str:
        size, data = self.model.wchar_size, b""
        while "\0" not in (text := data.decode(f"utf-{8 * size}-le", "replace")):
            bounded("a string's length", len(data), MAX_STRING)
            if not (more := self.read_up_to(address + len(data), max(_STRING_STEP, len(data)))):
                raise BadPointer(address + len(data), "read")
            data += more
        return text.partition("\0")[0]

    def texts(self, address: int, count: int) -> list[str]:
        return [self.text(item) for item in self.read_array(address, "P", count)]

    def read_array(self, address: int, code: str, count: int) -> tuple[Any, ...]:
        layout = self._format(code, bounded("an array's length", count))
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)))

    def write_array(self, address: int, code: str, values: Sequence[Any]) -> None:
        self.write(address, struct.pack(self._format(code, len(values)), *values))

    def read_value(self, address: int, code: str) -> Any:
        return self.read_array(address, code, 1)[0]

    def write_value(self, address: int, code: str, value: float) -> None:
        self.write_array(address, code, [value])

    def read_structs(self, address: int, layout: Layout, count: int, stride: int = 0) -> list[dict[str, Any]]:
        stride = stride or layout.size
        if not bounded("an array's length", count):
            return []
        data = self.read(address, stride * (count - 1) + layout.end)
        return [layout.unpack(data, stride * index) for index in range(count)]

    def constant_text(self, text: str) -> int:
        return self.constant(text.encode() + b"\0")

    def constant_array(self, code: str, values: Sequence[Any]) -> int:
        return self.constant(struct.pack(self._format(code, len(values)), *values))

    def text_addresses(self, texts: Sequence[str]) -> list[int]:
        """Where constant copies of `texts` are, made in one allocation."""
        encoded = [text.encode() + b"\0" for text in texts]
        return list(accumulate(map(len, encoded), initial=self.constant(b"".join(encoded))))[:-1]

    def constant_texts(self, texts: Sequence[str]) -> int:
        """A constant array of C strings, with a null pointer after the last."""
        return self.constant_array("P", [*self.text_addresses(texts), 0])

    def _format(self, code: str, count: int) -> str:
        return f"<{count}{self.model.pointer_code if code == 'P' else code}"
