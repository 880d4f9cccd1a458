"""Serves the messages of one connection."""

import json
import pickle
from collections.abc import Callable, Sequence

from fakeperf.abi.layout import ILP32, LLP64, LP64
from fakeperf.abi.memory import BadPointer
from fakeperf.core.call import Call
from fakeperf.core.forwarding import FORWARDED
from fakeperf.core.records import Caller
from fakeperf.core.surface import Surface
from fakeperf.native.children import Child
from fakeperf.native.connection import Connection, RemoteMemory
from fakeperf.native.emulator import Emulator, Route
from fakeperf.native.protocol import CALL, HELLO, REGION, SIGNED_WORD, WORD, Op, ProtocolError, regions_in
from fakeperf.native.transport import Identity, Listener

Target = Callable[[Identity], Sequence[Emulator]]
"""The machines that are active for a process, of which the last serves it. The list is kept up to date."""

_MODELS = {(model.pointer_size, model.long_size): model for model in (LP64, LLP64, ILP32)}
_LONGEST_NAME = 256
_CALL, _RETURN = int(Op.CALL), int(Op.RETURN)
_unpack_call, _ARGUMENTS_AT = CALL.unpack_from, CALL.size


class Conversation:
    _child: Child

    def __init__(self, connection: Connection, listener: Listener, target: Target) -> None:
        op, body = connection.receive()
        lineage, pid, pointer_size, long_size = HELLO.unpack(body)
        if op != Op.HELLO or (model := _MODELS.get((pointer_size, long_size))) is None:
            raise ProtocolError("not a greeting")
        self.emulator: Emulator | None = None
        self._identity = Identity(listener.pid_of(connection, pid), lineage, model)
        if self._identity.is_own and connection.hung_up:
            raise ProtocolError("the call has waited in vain for the GIL, and has failed already")
        self._listener = listener
        self._connection = connection
        self._active = target(self._identity)
        self._sites = listener.sites(self._identity, connection)
        self._memories: dict[Surface, RemoteMemory] = {}
        self._routes: dict[int, Route] = {}
        self._last: Call | None = None
        self._python_caller: Caller = None

    def run(self) -> None:
        connection = self._connection
        try:
            while True:
                op, body = connection.receive()
                self._serve(op, body)
        finally:
            self._leave()

    def _leave(self) -> None:
        if self.emulator:
            with self.emulator.dispatcher.lock:
                self.emulator.children.leave(self._identity, self._connection)

    def _current_emulator(self) -> Emulator:
        try:
            emulator = self._active[-1]
        except IndexError:
            raise ProtocolError("no machine is active") from None
        if emulator is not self.emulator:
            self._leave()
            with emulator.dispatcher.lock:
                self.emulator = emulator
                self._child = emulator.children.join(self._identity, self._connection, self._listener)
                emulator.count_hidden_functions()
            self._routes, self._memories, self._last = {}, {}, None
        if self._child.ended:
            raise ProtocolError("the client is gone")
        return emulator

    def _serve(self, op: int, body: bytes) -> None:
        if op == _CALL:
            result = self._call(body)
        elif op == Op.UNWRITABLE and self.emulator and self._last:
            result = self.emulator.dispatcher.refuse_late(self._last, BadPointer(WORD.unpack(body)[0], "write"))
        elif op == Op.FORK:
            emulator, result = self._current_emulator(), 0
            with emulator.dispatcher.lock:
                emulator.children.bequeath(self._child.process, WORD.unpack(body)[0])
        elif op == Op.CALLER:
            self._python_caller = (body[WORD.size :].decode(errors="replace"), WORD.unpack_from(body)[0])
            return
        elif op == Op.STEER:
            self._connection.send(Op.DATA, pickle.dumps(self._steer(self._current_emulator(), body)))
            return
        else:
            raise ProtocolError(f"message {op} is out of turn")
        self._connection.send(_RETURN, SIGNED_WORD.pack(result))

    def _call(self, body: bytes) -> int:
        connection, emulator = self._connection, self._current_emulator()
        process = self._child.process
        library, return_address, connection.thread, id_, name, process.pid, size = _unpack_call(body)
        caller, self._python_caller = self._python_caller or self._sites[return_address], None
        if not (route := self._routes.get(id_)):
            # A library of 0 is the Python door of a fork, which has no shim to repeat answers.
            if not (route := emulator.route(process, id_, self._memory, self._share if library else None)):
                connection.send(Op.PEEK, REGION.pack(name, _LONGEST_NAME))
                return emulator.refuse_version(process, connection.receive()[1].partition(b"\0")[0], caller)
            self._routes[id_] = route
        unpack, enter, memory = route
        connection.posted = False
        result = enter(unpack(body, _ARGUMENTS_AT), regions_in(body, _ARGUMENTS_AT + size), caller)
        self._last = memory.last_call
        return result

    def _memory(self, surface: Surface) -> RemoteMemory:
        if surface not in self._memories:
            self._memories[surface] = RemoteMemory(self._connection, self._child.process, surface, self._serve)
        return self._memories[surface]

    def _share(self, path: bytes) -> None:
        self._connection.send(Op.SHARE, path + b"\0")
        self._connection.receive()

    def _steer(self, emulator: Emulator, body: bytes) -> tuple[object, Exception | None]:
        """Requests are JSON, which holds no code. Only the answer, which a fork trusts, is pickled."""
        try:
            method, arguments, keywords = json.loads(body)
            FORWARDED[method]
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            raise ProtocolError("not a request") from error
        try:
            return emulator.steer(self._child.process, method, arguments, keywords), None
        except Exception as error:
            return None, error
