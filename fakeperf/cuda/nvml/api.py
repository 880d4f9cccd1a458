"""NVML, as a machine loads it."""

from functools import cache
from pathlib import Path

from fakeperf.abi.table import AbiTable
from fakeperf.core.registry import not_emulated
from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.cuda.nvml import clocks, identity, modes, power, system, usage  # noqa: F401 (they register handlers)
from fakeperf.cuda.nvml.library import Nvml, handles
from fakeperf.cuda.nvml.status import Status

NVML_TABLE = AbiTable(Path(__file__).parent / "data" / "abi.json")


@cache
def nvml_surface() -> Surface:
    """Every version has the newest header's names. Handlers take the version numbers from the settings."""
    abi, sonames = NVML_TABLE.merged, ("libnvidia-ml.so.1", "libnvidia-ml.so")
    functions = handles.functions(abi) | not_emulated(abi.not_emulated)
    fallbacks = Fallbacks(Status.INVALID_ARGUMENT, Status.INVALID_ARGUMENT, Status.NOT_SUPPORTED, Status.UNKNOWN)
    return Surface("nvml", sonames, abi, functions, Nvml, "nvmlReturn_t", fallbacks, wide_only=True)
