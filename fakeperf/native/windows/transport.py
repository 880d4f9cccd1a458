"""TCP on 127.0.0.1, since neither Wine nor Python on Windows has Unix sockets.

Any local user can connect, so a client first sends one half of a secret from its environment. The emulator answers with
the other half, since it can make a client run code. Until then a peer has no thread, and costs only its descriptor.
"""

import hmac
import os
import secrets
import selectors
import socket
import sys
from contextlib import suppress
from functools import partial

from fakeperf.core.sites import Sites
from fakeperf.native.connection import Connection
from fakeperf.native.protocol import REGION, WORD, Op
from fakeperf.native.transport import Identity, Listener

HALF_SECRET = 32
MOST_STRANGERS = 128


class TcpListener(Listener):
    # Otherwise someone else could take the port, and be sent the secret.
    outlasts_machines = True
    lag_milliseconds = 50

    def __init__(self) -> None:
        self._socket = socket.socket()
        if sys.platform == "win32":
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.listen(socket.SOMAXCONN)
        self._socket.setblocking(False)
        port, secret = self._socket.getsockname()[1], secrets.token_hex(HALF_SECRET)
        self.variables = {"FAKEPERF_PORT": str(port), "FAKEPERF_SECRET": secret}
        self.address = f"{port} {secret}".encode()
        self._password, self._proof = secret[:HALF_SECRET].encode(), secret[HALF_SECRET:].encode()
        self._strangers: dict[socket.socket, bytes] = {}
        """With what each has sent so far, the oldest first."""
        # Not epoll, whose state a fork would share.
        self._selector = selectors.SelectSelector() if sys.platform == "win32" else selectors.PollSelector()
        self._selector.register(self._socket, selectors.EVENT_READ)

    def accept(self, seconds: float) -> list[socket.socket]:
        ready = {key.fileobj for key, _ in self._selector.select(seconds)}
        greeted = [peer for peer in list(self._strangers) if peer in ready and self._hear(peer)]
        if self._socket in ready:
            if len(self._strangers) >= MOST_STRANGERS:
                self._release(next(iter(self._strangers))).close()
            with suppress(BlockingIOError, ConnectionError):
                peer = self._socket.accept()[0]
                self._strangers[peer] = b""
                self._selector.register(peer, selectors.EVENT_READ)
                peer.setblocking(False)
        return greeted

    def _hear(self, peer: socket.socket) -> bool:
        """Whether it has now given the secret. It is dropped once it cannot."""
        with suppress(OSError):
            more = peer.recv(HALF_SECRET - len(self._strangers[peer]))
            said = self._strangers[peer] = self._strangers[peer] + more
            if more and len(said) < HALF_SECRET:
                return False
            if hmac.compare_digest(said, self._password):
                peer.setblocking(True)
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                peer.sendall(self._proof)
                return bool(self._release(peer))
        self._release(peer).close()
        return False

    def _release(self, peer: socket.socket) -> socket.socket:
        self._selector.unregister(peer)
        del self._strangers[peer]
        return peer

    def stop(self) -> None:
        # If this fails, `accept` returns when its time is up.
        with suppress(OSError):
            socket.create_connection(self._socket.getsockname(), timeout=1).close()

    def close(self) -> None:
        for each in self.sockets():
            each.close()

    def sockets(self) -> list[socket.socket]:
        return [self._socket, *self._strangers]

    def sites(self, identity: Identity, connection: Connection) -> Sites:
        return Sites(partial(_module_at, connection))


def _module_at(connection: Connection, address: int) -> tuple[str, int]:
    connection.send(Op.MODULE, REGION.pack(address, sys.platform != "win32"))
    answer = connection.receive()[1]
    return os.fsdecode(answer[WORD.size :]), WORD.unpack_from(answer)[0]
