"""Raw counters from the work model, and metrics from raw counters. docs/values.md describes both."""

from fakeperf.nvidia.values.collect import collect
from fakeperf.nvidia.values.formulas import Readings, UserData, formula
from fakeperf.nvidia.values.hardware import Hardware
from fakeperf.nvidia.values.meanings import Meanings, meanings_of

__all__ = ["Hardware", "Meanings", "Readings", "UserData", "collect", "formula", "meanings_of"]
