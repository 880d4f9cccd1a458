"""The systems that clients run on."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from fakeperf.native.linux.loader import LinuxLoader
from fakeperf.native.linux.toolchain import has_glibc
from fakeperf.native.linux.transport import UnixListener
from fakeperf.native.loader import Loader
from fakeperf.native.transport import Listener
from fakeperf.native.windows.loader import WindowsLoader
from fakeperf.native.windows.transport import TcpListener


class Platform(NamedTuple):
    loader: Loader
    listen: Callable[[bool], Listener]
    """Takes whether it is for the hub, whose address stays the same between machines."""


LINUX = Platform(LinuxLoader(), lambda lasting: UnixListener(lasting=lasting))
WINDOWS = Platform(WindowsLoader(), lambda lasting: TcpListener())
HOST = WINDOWS if sys.platform == "win32" else LINUX
"""That of this process, if `is_supported`."""


def is_supported() -> bool:
    return HOST is WINDOWS or has_glibc()


def served(*, windows: bool) -> list[Platform]:
    return [HOST, WINDOWS] if windows and HOST is not WINDOWS else [HOST]
