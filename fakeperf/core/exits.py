"""How a process ended."""

import signal

_EXCEPTIONS = range(0xC000_0000, 0xD000_0000)
"""On Windows, the exit status of a process that did not handle one."""


def crash_of(returncode: int) -> str:
    """The signal or exception that ended it, or nothing."""
    if returncode < 0:
        return next((known.name for known in signal.Signals if known == -returncode), f"signal {-returncode}")
    return f"the exception {returncode:#x}" if returncode in _EXCEPTIONS else ""
