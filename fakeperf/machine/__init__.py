"""One emulated computer, as a test sees it."""

from fakeperf.machine.machine import Machine

__all__ = ["Machine"]
