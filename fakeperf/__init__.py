"""Test GPU profilers with no GPU: an emulator of NVIDIA's NVPW and NVPM and AMD's GPUPerfAPI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fakeperf.binding import Binding as Binding
    from fakeperf.binding import StatusError as StatusError
    from fakeperf.contract.bindings.check import check_binding as check_binding
    from fakeperf.core.errors import EmulatorError as EmulatorError
    from fakeperf.core.errors import FakeperfWarning as FakeperfWarning
    from fakeperf.core.errors import SettingError as SettingError
    from fakeperf.core.errors import ViolationError as ViolationError
    from fakeperf.core.records import Violation as Violation
    from fakeperf.machine import Machine as Machine
    from fakeperf.machine.faker_provider import GpuProvider as GpuProvider
    from fakeperf.machine.sweeping import sweep as sweep

# Imported on first use, because pytest imports this package for every run.
_HOMES = {
    "Binding": "binding",
    "EmulatorError": "core.errors",
    "FakeperfWarning": "core.errors",
    "GpuProvider": "machine.faker_provider",
    "Machine": "machine.loaded",
    "SettingError": "core.errors",
    "StatusError": "binding",
    "Violation": "core.records",
    "ViolationError": "core.errors",
    "check_binding": "contract.bindings.check",
    "sweep": "machine.sweeping",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
