"""One connection between the emulator and another process, and that process's memory."""

import socket
from collections.abc import Callable, Sequence

from fakeperf.abi.memory import LIBC_FUNCTIONS, BadPointer, Memory
from fakeperf.core.call import Answer
from fakeperf.core.process import Process
from fakeperf.core.surface import Surface
from fakeperf.native import sockets
from fakeperf.native.protocol import HEADER, INVOCATION, MAX_BODY, REGION, WORD, Op, ProtocolError, wire_id

_pack_header, _unpack_header, _HEADER_SIZE = HEADER.pack, HEADER.unpack_from, HEADER.size
_USUAL_BYTES = 448
"""Few enough for Python's allocator of small objects."""


class Connection:
    """Reading from a peer that is gone raises ProtocolError."""

    def __init__(self, peer: socket.socket) -> None:
        self.socket = peer
        self._inbox = b""
        """What has arrived past the last message."""
        self._outbox: list[bytes] = []
        self.posted = False
        """Whether the call in progress has posted anything."""
        self.thread = 0
        """The client's thread that is calling."""

    def post(self, op: int, body: bytes) -> None:
        """Queue a message to go with the next `send`."""
        self.posted = True
        self._outbox += (HEADER.pack(op, len(body)), body)

    def send(self, op: int, body: bytes) -> None:
        data = _pack_header(op, len(body)) + body
        if self._outbox:
            data, self._outbox = b"".join([*self._outbox, data]), []
        try:
            self.socket.sendall(data, sockets.NO_SIGNAL)
        except OSError as error:
            raise ProtocolError("the client is gone") from error

    def receive(self) -> tuple[int, bytes]:
        # Not `makefile`, which would add its own Python code to every call.
        try:
            data = self._inbox or self.socket.recv(_USUAL_BYTES)
            if len(data) < _HEADER_SIZE:
                data = self._completed(data, _HEADER_SIZE)
            op, size = _unpack_header(data)
            if len(data) < (end := _HEADER_SIZE + size):
                data = self._completed(data, end)
        except OSError as error:
            raise ProtocolError("the client is gone") from error
        self._inbox = data[end:]
        return op, data[_HEADER_SIZE:end]

    def _completed(self, start: bytes, size: int) -> bytes:
        if size > _HEADER_SIZE + MAX_BODY:
            raise ProtocolError("a message is too long")
        data = bytearray(start)
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ProtocolError("the client is gone")
            data += more
        return bytes(data)

    @property
    def hung_up(self) -> bool:
        return self.hangs_up_within(0)

    def hangs_up_within(self, milliseconds: int) -> bool:
        return (descriptor := self.socket.fileno()) < 0 or sockets.has_hung_up(descriptor, milliseconds)

    def close(self) -> None:
        self.socket.close()


class Constants(dict[bytes, int]):
    """Where a child keeps what was allocated in it. Part of its Process, so that a fork inherits it."""

    def __init__(self, process: object = None) -> None:
        super().__init__()


class RemoteMemory(Memory):
    """If the client dies, the call in progress ends there, with no violation."""

    __slots__ = ("_connection", "_process", "_serve", "_surface")

    def __init__(
        self,
        connection: Connection,
        process: Process,
        surface: Surface,
        serve: Callable[[int, bytes], None],
    ) -> None:
        super().__init__(process.model)
        self._connection = connection
        self._process = process
        self._surface = surface
        self._serve = serve

    def _ask(self, op: Op, body: bytes) -> bytes:
        try:
            self._connection.send(op, body)
            while (message := self._connection.receive())[0] != Op.DATA:
                if op is not Op.INVOKE:
                    raise ProtocolError("only a callback can call in")
                self._serve(*message)
        except ProtocolError:
            raise Answer(self._surface.fallbacks.unavailable) from None
        return message[1]

    def _fetch(self, address: int, size: int) -> bytes:
        return self._ask(Op.PEEK, REGION.pack(address, size))[:size]

    def _store(self, address: int, data: bytes) -> None:
        self._connection.post(Op.POKE, WORD.pack(address) + data)

    def _invoke(self, address: int, arguments: Sequence[int | bytes]) -> int:
        words, mask, strings = [0] * 4, 0, b""
        for place, argument in enumerate(arguments):
            if isinstance(argument, bytes):
                words[place], mask = INVOCATION.size + len(strings), mask | 1 << place
                strings += argument + b"\0"
            else:
                words[place] = argument % 2**64
        answer = self._ask(Op.INVOKE, INVOCATION.pack(address, mask, *words) + strings)
        return int.from_bytes(answer, "little")

    def _allocate(self, data: bytes) -> int:
        constants = self._process.state(Constants)
        if data not in constants:
            constants[data] = int.from_bytes(self._ask(Op.ALLOCATE, data), "little")
        return constants[data]

    def confirm_writes(self) -> None:
        if self._connection.posted and (address := int.from_bytes(self._ask(Op.CONFIRM, b""), "little")):
            raise BadPointer(address, "write")

    def libc_function(self, name: str) -> int:
        return int.from_bytes(self._ask(Op.LIBC, WORD.pack(LIBC_FUNCTIONS.index(name))), "little")

    def entry_point(self, function: str) -> int:
        return int.from_bytes(self._ask(Op.LOOKUP, WORD.pack(wire_id(self._surface, function, self.model))), "little")

    @property
    def thread(self) -> int:
        return self._connection.thread

    @property
    def gone(self) -> bool:
        return self._connection.hung_up
