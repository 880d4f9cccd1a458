"""A fork's way back to the machine, for the Python door and for steering. It speaks as shim.c does."""

import json
import os
import pickle
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from fakeperf.abi.layout import NATIVE
from fakeperf.abi.memory import LIBC_FUNCTIONS, BadPointer, Memory, this_thread
from fakeperf.core.errors import SettingError
from fakeperf.core.records import Caller
from fakeperf.core.surface import Surface
from fakeperf.native.connection import Connection
from fakeperf.native.linux.transport import address_of
from fakeperf.native.protocol import CALL, HELLO, INVOCATION, REGION, SIGNED_WORD, WORD, Op, ProtocolError, wire_id


class Link:
    def __init__(self, path: Path, lineage: int) -> None:
        self.path = path
        self._lineage = lineage
        self._idle: list[tuple[Connection, int]] = []
        """Each with its socket's inode, since the process may close descriptors and reuse their numbers."""

    def call(
        self, surface: Surface, function: str, packed: bytes, memory: Memory, fetched: dict[int, bytes], caller: Caller
    ) -> int:
        header = CALL.pack(0, 0, this_thread.id, wire_id(surface, function, NATIVE), 0, os.getpid(), len(packed))
        regions = b"".join(REGION.pack(address, len(data)) + data for address, data in fetched.items())
        with suppress(ProtocolError), self._connection() as connection:
            if isinstance(caller, tuple):
                connection.post(Op.CALLER, WORD.pack(caller[1]) + caller[0].encode(errors="replace"))
            connection.send(Op.CALL, header + packed + regions)
            return _converse(connection, surface, memory)
        return surface.failure(function, surface.fallbacks.unavailable)

    def bequeath(self, lineage: int) -> None:
        with suppress(ProtocolError), self._connection() as connection:
            connection.send(Op.FORK, WORD.pack(lineage))
            connection.receive()

    def steer(self, method: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        request = json.dumps([method, arguments, keywords], default=_plain).encode()
        try:
            with self._connection() as connection:
                connection.send(Op.STEER, request)
                result, error = pickle.loads(connection.receive()[1])
        except ProtocolError:
            raise SettingError("this machine is closed") from None
        if error:
            raise error
        return result

    def disown(self) -> None:
        while connection := self._reuse():
            connection.close()

    def _reuse(self) -> Connection | None:
        with suppress(IndexError):
            while True:
                connection, inode = self._idle.pop()
                with suppress(OSError):
                    if os.fstat(connection.socket.fileno()).st_ino == inode:
                        return connection
                connection.socket.detach()
        return None

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        connection = self._reuse() or self._dial()
        try:
            yield connection
        except BaseException:
            connection.close()
            raise
        self._idle.append((connection, os.fstat(connection.socket.fileno()).st_ino))

    def _dial(self) -> Connection:
        try:
            with socket.socket(socket.AF_UNIX) as peer, address_of(self.path) as address:
                peer.connect(address)
                connection = Connection(socket.socket(fileno=peer.detach()))
        except OSError as error:
            # As in shim.c. Once the machine has closed, there is no folder to make this in.
            with suppress(OSError):
                Path(f"{self.path}.lost").mkdir()
            raise ProtocolError("the machine is out of reach") from error
        connection.post(Op.HELLO, HELLO.pack(self._lineage, os.getpid(), NATIVE.pointer_size, NATIVE.long_size))
        return connection


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Iterable):
        return list(value)
    raise SettingError(f"{value!r} is no name or number")


def _converse(connection: Connection, surface: Surface, memory: Memory) -> int:
    """Serve the emulator's requests until it gives the call's result."""
    unwritable = 0
    while True:
        op, body = connection.receive()
        if op == Op.RETURN and not unwritable:
            return int(SIGNED_WORD.unpack(body)[0])
        if op in (Op.RETURN, Op.CONFIRM):
            connection.send(Op.DATA if op == Op.CONFIRM else Op.UNWRITABLE, WORD.pack(unwritable))
            unwritable = 0
        elif op == Op.POKE:
            try:
                memory.write(WORD.unpack_from(body)[0], body[WORD.size :])
            except BadPointer as error:
                unwritable = unwritable or error.address
        else:
            connection.send(Op.DATA, _answer(op, body, surface, memory))


def _answer(op: int, body: bytes, surface: Surface, memory: Memory) -> bytes:
    if op == Op.PEEK:
        return memory.fetch(*REGION.unpack(body))
    if op == Op.ALLOCATE:
        return WORD.pack(memory.constant(body))
    if op == Op.LOOKUP:
        return WORD.pack(memory.entry_point(surface.functions_by_id[WORD.unpack(body)[0] >> 32].name))
    if op == Op.LIBC:
        return WORD.pack(memory.libc_function(LIBC_FUNCTIONS[WORD.unpack(body)[0]]))
    address, strings, *words = INVOCATION.unpack_from(body)
    arguments = (body[word:].partition(b"\0")[0] if strings >> place & 1 else word for place, word in enumerate(words))
    return WORD.pack(memory.call(address, *arguments))
