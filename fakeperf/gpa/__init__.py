"""AMD's GPUPerfAPI."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fakeperf.gpa.status import Status

if TYPE_CHECKING:
    from fakeperf.gpa.generator import CounterAccessor, CounterScheduler, GenerateCounters

__all__ = ["CounterAccessor", "CounterScheduler", "GenerateCounters", "Status"]


def __getattr__(name: str) -> Any:
    """Every machine imports this package, and few need the generator."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.generator"), name)
