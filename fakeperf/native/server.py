"""Serves other processes that a listener lets in, each connection on a thread of its own."""

import os
import struct
import threading
from collections.abc import Callable
from contextlib import suppress

from fakeperf.native import sockets
from fakeperf.native.connection import Connection
from fakeperf.native.conversation import Conversation, Target
from fakeperf.native.protocol import ProtocolError
from fakeperf.native.transport import Listener

_TICK_SECONDS, _RETRY_SECONDS = 0.25, 0.05


class Server:
    def __init__(self, listener: Listener, target: Target, tick: Callable[[], None] = lambda: None) -> None:
        """`tick` is called several times a second, as long as Python can run."""
        self.listener = listener
        self._target = target
        self._tick = tick
        self._closing = threading.Event()
        self._threads: dict[Connection, threading.Thread] = {}
        self._acceptor = threading.Thread(target=self._accept, name="fakeperf server", daemon=True)
        self._acceptor.start()

    def settle(self) -> None:
        """Wait until all that was sent on connections that have since closed is served."""
        for connection, thread in list(self._threads.items()):
            with suppress(OSError, ValueError):
                if connection.hung_up and thread.is_alive() and thread is not threading.current_thread():
                    thread.join()

    def close(self) -> None:
        self._closing.set()
        self.listener.stop()
        self._acceptor.join()
        self.listener.close()
        self.hang_up()

    def hang_up(self) -> None:
        for connection, thread in list(self._threads.items()):
            sockets.cut(connection.socket)
            if thread.is_alive():
                thread.join()

    def disown(self) -> None:
        """In a fork of this process: let go of the parent's sockets, so that clients notice when it ends."""
        for endpoint in (*self.listener.sockets(), *(connection.socket for connection in self._threads)):
            if (descriptor := endpoint.detach()) >= 0:
                os.close(descriptor)

    def _accept(self) -> None:
        while not self._closing.is_set():
            self._tick()
            try:
                for peer in self.listener.accept(_TICK_SECONDS):
                    self._start(Connection(peer))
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
            conversation = Conversation(connection, self.listener, self._target)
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
