"""A context's limits and cache preference. They are kept, and change nothing else."""

from fakeperf.core.call import Answer, Call
from fakeperf.cuda import rules
from fakeperf.cuda.attributes import enum_names
from fakeperf.cuda.library import Library, handles
from fakeperf.cuda.status import Status

_CACHE_PREFERENCES = range(4)
_USUAL_LIMITS = {
    "STACK_SIZE": 1024,
    "PRINTF_FIFO_SIZE": 1 << 20,
    "MALLOC_HEAP_SIZE": 8 << 20,
    "DEV_RUNTIME_SYNC_DEPTH": 2,
    "DEV_RUNTIME_PENDING_LAUNCH_COUNT": 2048,
    "MAX_L2_FETCH_GRANULARITY": 64,
    "PERSISTING_L2_CACHE_SIZE": 0,
}


def _usual_limit(limit: int) -> int:
    name = enum_names("CUlimit", "CU_LIMIT_").get(limit)
    if name not in _USUAL_LIMITS:
        raise Answer(Status.UNSUPPORTED_LIMIT)
    return _USUAL_LIMITS[name]


@handles("cuCtxGetLimit", "cudaDeviceGetLimit")
def get_limit(cuda: Library, call: Call, output: int, limit: int) -> None:
    call.memory.write_value(output, "P", cuda.context(call).limits.get(limit, _usual_limit(limit)))


@handles("cuCtxSetLimit", "cudaDeviceSetLimit")
def set_limit(cuda: Library, call: Call, limit: int, value: int) -> None:
    context = cuda.context(call)
    _usual_limit(limit)
    context.limits[limit] = value


def check_cache_preference(call: Call, preference: int) -> None:
    if preference not in _CACHE_PREFERENCES:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given the cache preference {preference}")


@handles("cuCtxGetCacheConfig", "cudaDeviceGetCacheConfig")
def get_cache_preference(cuda: Library, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", cuda.context(call).cache_preference)


@handles("cuCtxSetCacheConfig", "cudaDeviceSetCacheConfig")
def set_cache_preference(cuda: Library, call: Call, preference: int) -> None:
    check_cache_preference(call, preference)
    cuda.context(call).cache_preference = preference
