"""Serves other processes over a Unix socket in a folder that only this user can enter."""

import os
import select
import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fakeperf.native.connection import Connection, address_of
from fakeperf.native.conversation import Conversation, Target
from fakeperf.native.protocol import ProtocolError

_TICK_MS, _RETRY_SECONDS = 250, 0.05


class Server:
    def __init__(self, folder: Path, target: Target, tick: Callable[[], None] = lambda: None) -> None:
        """`tick` is called several times a second, as long as Python can run."""
        self.path = folder / "socket"
        self._target = target
        self._tick = tick
        self._closing = threading.Event()
        self._threads: dict[Connection, threading.Thread] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        with address_of(self.path) as address:
            self._listener.bind(address)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, name="fakeperf server", daemon=True)
        self._acceptor.start()

    def settle(self) -> None:
        """Wait until all that was sent on connections that have since closed is served."""
        for connection, thread in list(self._threads.items()):
            with suppress(OSError, ValueError):
                if connection.hung_up and thread.is_alive() and thread is not threading.current_thread():
                    thread.join()

    def lost_a_call(self) -> bool:
        """Whether, since the last time of asking, a client has had no descriptor to call with."""
        with suppress(OSError):
            os.rmdir(f"{self.path}.lost")  # noqa: PTH106 (asked often, and a Path is slow to make)
            return True
        return False

    def close(self) -> None:
        self._closing.set()
        self.path.unlink(missing_ok=True)
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for connection, thread in list(self._threads.items()):
            with suppress(OSError):
                connection.socket.shutdown(socket.SHUT_RDWR)
            thread.join()

    def disown(self) -> None:
        """In a fork of this process: let go of the parent's sockets, so that clients notice when it ends."""
        for endpoint in (self._listener, *(connection.socket for connection in self._threads)):
            if (descriptor := endpoint.detach()) >= 0:
                os.close(descriptor)

    def _accept(self) -> None:
        waiting = select.poll()
        waiting.register(self._listener, select.POLLIN)
        while not self._closing.is_set():
            self._tick()
            try:
                if waiting.poll(_TICK_MS):
                    self._start(Connection(self._listener.accept()[0]))
            except OSError:
                # Descriptors have run out. The client waits in the backlog until there are some again.
                self._closing.wait(_RETRY_SECONDS)

    def _start(self, connection: Connection) -> None:
        thread = threading.Thread(target=self._serve, args=[connection], name="fakeperf client", daemon=True)
        self._threads[connection] = thread
        thread.start()

    def _serve(self, connection: Connection) -> None:
        conversation = None
        try:
            conversation = Conversation(connection, self._target)
            conversation.run()
        except (ProtocolError, struct.error):
            pass
        except Exception as error:
            if not (conversation and conversation.emulator):
                raise
            log = conversation.emulator.dispatcher.log
            log.crash = log.crash or error
        finally:
            del self._threads[connection]
            connection.close()
