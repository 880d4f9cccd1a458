"""What the perf_backend fixture gives a test."""

import ctypes
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fakeperf.abi.table import Abi
from fakeperf.binding import Binding
from fakeperf.machine import Machine


@dataclass(frozen=True)
class Backend:
    path: str
    """What to give to `ctypes.CDLL` or `dlopen`."""
    abi: Abi
    machine: Machine | None
    """None for a real library."""

    @property
    def is_fake(self) -> bool:
        return self.machine is not None

    @property
    def version(self) -> str:
        return self.abi.version

    @cached_property
    def library(self) -> Any:
        """Like `ctypes.CDLL(path)`, with exactly this version's exports."""
        return self.machine.cdll(self.path) if self.machine else ctypes.CDLL(self.path)

    @cached_property
    def binding(self) -> Binding:
        return Binding(self.library, self.abi)
