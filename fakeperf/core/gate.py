"""What the calls of one machine share while they run: the lock, the faults, and a way to wait for each other."""

import threading
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Protocol

from fakeperf.core.faults import Faults
from fakeperf.core.presets import Preset
from fakeperf.core.surface import Surface

_WAIT_SLICE_SECONDS = 0.05


class Scripted(Protocol):
    @property
    def faults(self) -> Faults:
        """Those of the test that is running."""


class Gate:
    def __init__(self, scripted: Scripted) -> None:
        self.scripted = scripted
        self.closed = False
        # Reentrant, since the garbage collector can run a binding's __del__ in the middle of a handler.
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)
        self.waiting = 0

    def offers(self, surface: Surface, function: str) -> bool:
        """Whether a client that looks for `function` finds it."""
        if function not in surface.functions:
            return False
        hiding = [
            fault
            for fault in self.scripted.faults.declared(Preset.MISSING_SYMBOL)
            if fnmatchcase(function, fault.options["function"])
        ]
        for fault in hiding:
            fault.trigger.strikes += 1
        return not hiding

    def wait(self, over: Callable[[], bool], seconds: float) -> None:
        """Let other threads call until `over()` is true, the time is up or the machine closes."""
        self.waiting += 1
        try:
            # In slices, since nothing announces a client's death. freezegun does not stop the clock of `wait_for`.
            while seconds > 0 and not self.changed.wait_for(
                lambda: self.closed or over(), min(seconds, _WAIT_SLICE_SECONDS)
            ):
                seconds -= _WAIT_SLICE_SECONDS
        finally:
            self.waiting -= 1

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self.changed.notify_all()
