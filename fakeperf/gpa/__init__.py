"""AMD's GPUPerfAPI."""

from fakeperf.gpa.generator import CounterAccessor, CounterScheduler, GenerateCounters
from fakeperf.gpa.status import Status

__all__ = ["CounterAccessor", "CounterScheduler", "GenerateCounters", "Status"]
