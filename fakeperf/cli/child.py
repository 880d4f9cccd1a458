"""Runs a command as a shell would: signals reach it, and its death is told."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType

from fakeperf.core.errors import quote
from fakeperf.core.exits import crash_of

if sys.platform == "win32":
    _FROM_KEYS, _FORWARDED = (signal.SIGINT, signal.SIGBREAK), (signal.SIGINT, signal.SIGBREAK, signal.SIGTERM)
else:
    _FROM_KEYS = (signal.SIGINT, signal.SIGQUIT)
    _FORWARDED = (*_FROM_KEYS, signal.SIGTERM, signal.SIGHUP)


def execute(command: list[str], environment: Callable[[], dict[str, str]]) -> int:
    """Its exit status. A signal that comes while `environment` builds libraries ends the run."""
    children: list[subprocess.Popen[bytes]] = []

    def forward(number: int, frame: FrameType | None) -> None:
        if not children:
            raise SystemExit(128 + number)
        # The terminal has sent its keys to the whole foreground group already.
        if not (number in _FROM_KEYS and _in_foreground()):
            children[0].send_signal(number)

    with ExitStack() as stack:
        for number in _FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, forward))
        children.append(subprocess.Popen(command, env=environment(), close_fds=False))
        status = children[0].wait()
    if status > 0 and (exception := crash_of(status)):
        print(f"fakeperf: {quote(command[0])} was killed by {exception}", file=sys.stderr)
    if status < 0 and -status not in (*_FORWARDED, signal.SIGPIPE):
        # A shell would have said so, had it started the command itself.
        print(f"fakeperf: {quote(command[0])} was killed: {signal.strsignal(-status)}", file=sys.stderr)
    # Windows' statuses have 32 bits, and Python exits only with a signed one.
    return 128 - status if status < 0 else ctypes.c_int32(status).value


def _in_foreground() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
