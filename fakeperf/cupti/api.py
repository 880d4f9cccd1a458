"""CUPTI's library, as a machine loads it."""

from functools import cache

from fakeperf.core.registry import not_emulated
from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.cupti import host, images, profiler, range_profiler, results, sampling, setup  # noqa: F401 (they register handlers)
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.status import Result
from fakeperf.cupti.tables import CUPTI_TABLE


@cache
def cupti_surface(version: str) -> Surface:
    """`version` is NVPW's. It decides which names resolve, and which struct sizes the newer calls take."""
    abi = CUPTI_TABLE.version(version) if version in CUPTI_TABLE.versions else CUPTI_TABLE.merged
    sonames = ("libcupti.so", "libcupti.so.12", "libcupti.so.13")
    functions = handles.functions(abi) | not_emulated(abi.not_emulated)
    fallbacks = Fallbacks(
        Result.INVALID_PARAMETER, Result.INVALID_PARAMETER, Result.API_NOT_IMPLEMENTED, Result.UNKNOWN
    )
    return Surface("cupti", sonames, abi, functions, Cupti, "CUptiResult", fallbacks)
