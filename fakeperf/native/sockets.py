"""Where the sockets of the emulator's own system differ."""

import socket
import sys
from contextlib import suppress

if sys.platform == "win32":
    import ctypes
    import struct

    NO_SIGNAL = 0
    _POLL, _ENDED = struct.Struct("Qhh4x"), 0x7
    _winsock, _kernel = ctypes.WinDLL("ws2_32"), ctypes.WinDLL("kernel32")

    def has_hung_up(descriptor: int, milliseconds: int) -> bool:
        # Errors and hang-ups are reported without being asked for.
        polled = ctypes.create_string_buffer(_POLL.pack(descriptor, 0, 0), _POLL.size)
        return _winsock.WSAPoll(polled, 1, milliseconds) < 0 or bool(_POLL.unpack(polled)[2] & _ENDED)

    def _end_reads(peer: socket.socket) -> None:
        _kernel.CancelIoEx(ctypes.c_void_p(peer.fileno()), None)

else:
    import select

    NO_SIGNAL = getattr(socket, "MSG_NOSIGNAL", 0)

    def has_hung_up(descriptor: int, milliseconds: int) -> bool:
        poll = select.poll()
        poll.register(descriptor, select.POLLRDHUP)
        return bool(poll.poll(milliseconds))

    def _end_reads(peer: socket.socket) -> None:
        """Shutting down has done that."""


def cut(peer: socket.socket) -> None:
    """End a connection that another thread may be reading."""
    with suppress(OSError):
        peer.shutdown(socket.SHUT_RDWR)
        _end_reads(peer)
