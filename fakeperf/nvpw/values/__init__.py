"""Raw counters from the work model, and metrics from raw counters. docs/values.md describes both."""

from fakeperf.nvpw.values.collect import collect
from fakeperf.nvpw.values.formulas import Readings, UserData, formula
from fakeperf.nvpw.values.hardware import Hardware
from fakeperf.nvpw.values.meanings import Meanings, meanings_of

__all__ = ["Hardware", "Meanings", "Readings", "UserData", "collect", "formula", "meanings_of"]
