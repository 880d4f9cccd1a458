"""CUPTI's library, as a machine loads it."""

from functools import cache

from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.cupti import profiler, setup  # noqa: F401 (they register handlers)
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.status import Result
from fakeperf.cupti.tables import CUPTI_TABLE


@cache
def cupti_surface() -> Surface:
    abi, sonames = CUPTI_TABLE.merged, ("libcupti.so", "libcupti.so.12", "libcupti.so.13")
    fallbacks = Fallbacks(
        Result.INVALID_PARAMETER, Result.INVALID_PARAMETER, Result.API_NOT_IMPLEMENTED, Result.UNKNOWN
    )
    return Surface("cupti", sonames, abi, handles.functions(abi), Cupti, "CUptiResult", fallbacks)
