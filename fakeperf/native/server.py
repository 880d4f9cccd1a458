"""Serves child processes over a Unix socket in a folder that only this user can enter."""

import itertools
import os
import shutil
import socket
import struct
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from fakeperf.abi.layout import ILP32, LP64
from fakeperf.abi.memory import BadPointer
from fakeperf.core.process import Process
from fakeperf.core.surface import Surface
from fakeperf.native.connection import Connection, RemoteMemory
from fakeperf.native.emulator import Emulator
from fakeperf.native.protocol import HELLO, REGION, SIGNED_WORD, WORD, Op, ProtocolError, Router, parse_call

_MODELS = {8: LP64, 4: ILP32}
_LONGEST_NAME = 256
_CALL, _RETURN = int(Op.CALL), int(Op.RETURN)


class Server:
    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self.path = Path(tempfile.mkdtemp(prefix="fakeperf-"), "socket").absolute()
        self.processes: dict[int, Process] = {}
        self._keys = itertools.count(1)
        self._threads: dict[Connection, threading.Thread] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        # Through a descriptor, since the path may be too long for sun_path.
        folder = os.open(self.path.parent, os.O_PATH)
        try:
            self._listener.bind(f"/proc/self/fd/{folder}/{self.path.name}")
        finally:
            os.close(folder)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, name="fakeperf server", daemon=True)
        self._acceptor.start()

    def settle(self) -> None:
        """Wait until every process that has ended is accounted for."""
        for connection, thread in list(self._threads.items()):
            with suppress(OSError, ValueError):
                if connection.hung_up and thread.is_alive():
                    thread.join()

    def close(self) -> None:
        """Processes that still run count as ended, and their next calls fail."""
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for connection, thread in list(self._threads.items()):
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)
            thread.join()
        shutil.rmtree(self.path.parent, ignore_errors=True)

    def disown(self) -> None:
        """In a fork of this process: let go of the parent's sockets, so that clients notice when it ends."""
        for endpoint in (self._listener, *(connection.socket for connection in self._threads)):
            if (descriptor := endpoint.detach()) >= 0:
                os.close(descriptor)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = Connection(self._listener.accept()[0])
                thread = threading.Thread(target=self._serve, args=[connection], name="fakeperf client", daemon=True)
                self._threads[connection] = thread
                thread.start()

    def _serve(self, connection: Connection) -> None:
        dispatcher, key = self._emulator.dispatcher, 0
        try:
            key, process = self._greet(connection)
            _Conversation(self._emulator, connection, process).run()
        except (ProtocolError, struct.error):
            pass
        except Exception as error:
            dispatcher.log.crash = dispatcher.log.crash or error
        finally:
            # The shim never closes a single connection, so the whole process has ended.
            with dispatcher.lock:
                if ended := self.processes.pop(key, None):
                    dispatcher.end_process(ended)
            del self._threads[connection]
            connection.close()

    def _greet(self, connection: Connection) -> tuple[int, Process]:
        op, body = connection.receive()
        key, pointer_size, forking = HELLO.unpack(body)
        with self._emulator.dispatcher.lock:
            if op != Op.HELLO or pointer_size not in _MODELS or (key and key not in self.processes):
                raise ProtocolError("not a greeting from a known process")
            process = self.processes[key] if key else Process(self._emulator.computer, 0, _MODELS[pointer_size])
            if forking:
                process = process.fork()
            if forking or not key:
                key = next(self._keys)
            self.processes[key] = process
        connection.post(Op.WELCOME, WORD.pack(key))
        return key, process


class _Conversation:
    def __init__(self, emulator: Emulator, connection: Connection, process: Process) -> None:
        self._dispatcher = emulator.dispatcher
        self._emulator = emulator
        self._connection = connection
        self._process = process
        self._router = Router(emulator.surfaces, process.model)
        self._memories: dict[Surface, RemoteMemory] = {}
        self._last: tuple[Surface, str, RemoteMemory, int] | None = None

    def run(self) -> None:
        self._connection.flush()
        while True:
            self._serve(*self._connection.receive())

    def _serve(self, op: int, body: bytes) -> None:
        if op == _CALL:
            result = self._call(body)
        elif op == Op.UNWRITABLE and self._last:
            error = BadPointer(WORD.unpack(body)[0], "write")
            result = self._dispatcher.refuse_late(self._process, *self._last, error)
        else:
            raise ProtocolError(f"message {op} is out of turn")
        self._connection.send(_RETURN, SIGNED_WORD.pack(result))

    def _call(self, body: bytes) -> int:
        process = self._process
        _, return_address, self._connection.thread, id_, name, process.pid, arguments, fetched = parse_call(body)
        route = self._router[id_]
        if route is None:
            self._connection.send(Op.PEEK, REGION.pack(name, _LONGEST_NAME))
            wire_name = self._connection.receive()[1].partition(b"\0")[0]
            return self._emulator.refuse_version(process, wire_name, return_address)
        surface, function, codec = route
        memory = self._memories.get(surface)
        if memory is None:
            memory = self._memories[surface] = RemoteMemory(self._connection, process, surface, self._serve)
        result = self._dispatcher.call(
            process, surface, function, codec.unpack(arguments), memory, fetched, return_address
        )
        self._last = (surface, function.name, memory, return_address)
        return result
