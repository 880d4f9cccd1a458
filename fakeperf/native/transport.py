"""How other processes reach the emulator. Each platform has a listener, which also knows what its clients are."""

import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import NamedTuple

from fakeperf.abi.layout import NATIVE, DataModel
from fakeperf.core.sites import Sites
from fakeperf.native.connection import Connection


class Identity(NamedTuple):
    pid: int
    """Under Wine it is Wine's, and can equal that of a Linux process."""
    lineage: int
    model: DataModel

    @property
    def is_own(self) -> bool:
        return self.model is NATIVE and self.pid == os.getpid()


class Listener(ABC):
    variables: dict[str, str]
    """What leads a child here."""
    address: bytes
    """The same, for the runtime in this process."""
    outlasts_machines = False
    """Whether it must stay open for as long as a client may remember it."""
    lag_milliseconds = 0
    """How long after a process has ended its connections may still look open."""

    @abstractmethod
    def accept(self, seconds: float) -> list[socket.socket]:
        """The clients that have come within that time, if any."""

    @abstractmethod
    def stop(self) -> None:
        """Make `accept` return, in another thread."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def sockets(self) -> list[socket.socket]:
        """Its own, for a fork to let go of."""

    @abstractmethod
    def sites(self, identity: Identity, connection: Connection) -> Sites: ...

    def is_reachable(self) -> bool:
        """False once something has deleted its address."""
        return True

    def pid_of(self, connection: Connection, claimed: int) -> int:
        return claimed

    def image_of(self, pid: int) -> Hashable | None:
        """What changes when a process ends or execs. With None, it has ended once it has hung up. Raises OSError."""
        return None

    def lost_a_call(self) -> bool:
        """Whether, since the last time of asking, a client has had no descriptor to call with."""
        return False
