"""A Unix socket in a folder that only this user can enter."""

import atexit
import os
import select
import shutil
import socket
import struct
import tempfile
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fakeperf.core.sites import Sites
from fakeperf.native.connection import Connection
from fakeperf.native.transport import Identity, Listener

_CREDENTIALS = struct.Struct("3i")
_STATE, _START_TIME, _STACK = 0, 19, 25
"""Places in /proc/PID/stat, after the name."""

_lasting_folders: dict[int, Path] = {}
"""By pid, since a fork must make its own."""


@contextmanager
def address_of(path: Path) -> Iterator[str]:
    """A socket's path through a descriptor, since it may be too long for sun_path."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def _new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="fakeperf-")).absolute()


def _lasting_folder() -> Path:
    """It stays between machines, since processes remember it and nobody else may take its name."""
    pid = os.getpid()
    if pid not in _lasting_folders or not _lasting_folders[pid].is_dir():
        folder = _lasting_folders[pid] = _new_folder()
        atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == pid else None)
    return _lasting_folders[pid]


class UnixListener(Listener):
    def __init__(self, *, lasting: bool) -> None:
        """`lasting`: the next one has the same path."""
        self._lasting = lasting
        self.path = (_lasting_folder() if lasting else _new_folder()) / "socket"
        self.variables, self.address = {"FAKEPERF_SOCKET": str(self.path)}, bytes(self.path)
        self._socket = socket.socket(socket.AF_UNIX)
        with address_of(self.path) as address:
            self._socket.bind(address)
        self._socket.listen(socket.SOMAXCONN)
        self._waiting = select.poll()
        self._waiting.register(self._socket, select.POLLIN)

    def accept(self, seconds: float) -> list[socket.socket]:
        return [self._socket.accept()[0]] if self._waiting.poll(1000 * seconds) else []

    def stop(self) -> None:
        self.path.unlink(missing_ok=True)
        self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
        if not self._lasting:
            shutil.rmtree(self.path.parent, ignore_errors=True)

    def sockets(self) -> list[socket.socket]:
        return [self._socket]

    def sites(self, identity: Identity, connection: Connection) -> Sites:
        return Sites(_MemoryMap(identity.pid).module_at)

    def is_reachable(self) -> bool:
        return os.access(self.address, os.F_OK)

    def pid_of(self, connection: Connection, claimed: int) -> int:
        """As this process numbers it, which a client in a container does not know."""
        credentials = connection.socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return int(_CREDENTIALS.unpack(credentials)[0])

    def image_of(self, pid: int) -> Hashable | None:
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        return None if fields[_STATE] in b"ZX" else (fields[_START_TIME], fields[_STACK])

    def lost_a_call(self) -> bool:
        if lost := os.access(note := self.address + b".lost", os.F_OK):
            shutil.rmtree(os.fsdecode(note), ignore_errors=True)
        return lost


class _MemoryMap:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._code: list[tuple[range, str, int]] = []

    def module_at(self, address: int) -> tuple[str, int]:
        if not any(address in span for span, _, _ in self._code):
            self._read()
        return next(((module, base) for span, module, base in self._code if address in span), ("", address))

    def _read(self) -> None:
        self._code, bases = [], {}
        with suppress(OSError):
            for line in Path(f"/proc/{self._pid}/maps").read_text(errors="surrogateescape").split("\n")[:-1]:
                span, permissions, offset, _, _, *file = line.split(maxsplit=5)
                start, end = (int(bound, 16) for bound in span.split("-"))
                if file and not int(offset, 16):
                    bases[file[0]] = start
                if file and "x" in permissions and file[0] in bases:
                    self._code.append((range(start, end), file[0], bases[file[0]]))
