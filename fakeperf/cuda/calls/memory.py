"""Allocating and freeing memory, and advice on it."""

from fakeperf.abi.memory import BadPointer
from fakeperf.core.call import Answer, Call
from fakeperf.cuda import rules
from fakeperf.cuda.library import OUTPUT, Driver, Library, check_flags, handles, write_optional
from fakeperf.cuda.status import Status
from fakeperf.cuda.transfers import describe, span
from fakeperf.driver.allocations import Allocation, Place
from fakeperf.driver.contexts import Context

_HOST_FLAGS, _REGISTER_FLAGS = 0b111, 0b1111
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2


def _allocate(
    cuda: Library, call: Call, context: Context, place: Place, output: int, size: int, flags: int = 0
) -> None:
    """A size of 0 gives a null pointer."""
    address = 0
    if size:
        allocation = cuda.allocations.allocate(call, context, place, size)
        if allocation is None:
            raise Answer(Status.OUT_OF_MEMORY)
        allocation.flags, address = flags, allocation.address
    call.memory.write_value(output, "P", address)


def _refuse_nothing(call: Call, size: int) -> None:
    if not size:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, "was given a size of 0")


@handles("cudaMalloc", "cudaMallocAsync", "cuMemAllocAsync", takes=[OUTPUT])
def allocate(cuda: Library, call: Call, output: int, size: int, stream: int = 0) -> None:
    _allocate(cuda, call, cuda.stream_context(call, stream), Place.DEVICE, output, size)


@handles("cuMemAlloc_v2", takes=[OUTPUT])
def allocate_some(driver: Driver, call: Call, output: int, size: int) -> None:
    context = driver.context(call)
    _refuse_nothing(call, size)
    _allocate(driver, call, context, Place.DEVICE, output, size)


@handles("cuMemAllocHost_v2", "cuMemHostAlloc", "cudaMallocHost", "cudaHostAlloc", takes=[OUTPUT])
def allocate_pinned(cuda: Library, call: Call, output: int, size: int, flags: int = 0) -> None:
    context = cuda.context(call)
    check_flags(call, flags, _HOST_FLAGS)
    _allocate(cuda, call, context, Place.PINNED, output, size, flags)


@handles("cuMemAllocManaged", "cudaMallocManaged", takes=[OUTPUT])
def allocate_managed(cuda: Library, call: Call, output: int, size: int, flags: int) -> None:
    context = cuda.context(call)
    if flags not in (_ATTACH_GLOBAL, _ATTACH_HOST):
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given the flags {flags:#x}")
    if isinstance(cuda, Driver):
        _refuse_nothing(call, size)
    _allocate(cuda, call, context, Place.MANAGED, output, size)


@handles("cuMemHostRegister(_v2)", "cudaHostRegister")
def register(cuda: Library, call: Call, address: int, size: int, flags: int) -> None:
    context = cuda.context(call)
    check_flags(call, flags, _REGISTER_FLAGS)
    _refuse_nothing(call, size)
    # Libraries register what they are given, and take this answer to mean that there was no need.
    if cuda.allocations.overlapping(address, size):
        raise Answer(Status.HOST_MEMORY_ALREADY_REGISTERED)
    for edge in (address, address + size - 1):
        if not call.memory.read_up_to(edge, 1):
            raise BadPointer(edge, "read")
    cuda.allocations.add(Allocation(call, context, Place.REGISTERED, address, size)).flags = flags


def _free(cuda: Library, call: Call, address: int, *places: Place, status: Status = Status.INVALID_VALUE) -> None:
    allocation = cuda.allocations.holding(address)
    if not (allocation and allocation.address == address and allocation.place in places):
        raise call.refuse(rules.BAD_FREE, status, f"was given {describe(cuda.allocations, address)}")
    allocation.release(call)


@handles("cudaFree", "cudaFreeAsync", "cuMemFreeAsync")
def free_in_context(cuda: Library, call: Call, address: int, stream: int = 0) -> None:
    cuda.stream_context(call, stream)
    free(cuda, call, address)


@handles("cuMemFree_v2")
def free(cuda: Library, call: Call, address: int) -> None:
    cuda.act(call)
    if address:
        _free(cuda, call, address, Place.DEVICE, Place.MANAGED)


@handles("cuMemFreeHost", "cudaFreeHost")
def free_pinned(cuda: Library, call: Call, address: int) -> None:
    cuda.act(call)
    if address:
        _free(cuda, call, address, Place.PINNED)


@handles("cuMemHostUnregister", "cudaHostUnregister")
def unregister(cuda: Library, call: Call, address: int) -> None:
    cuda.act(call)
    _free(cuda, call, address, Place.REGISTERED, status=Status.HOST_MEMORY_NOT_REGISTERED)


@handles("cuMemGetInfo_v2", "cudaMemGetInfo", note="Counts this process's allocations only.")
def get_info(cuda: Library, call: Call, free_output: int, total_output: int) -> None:
    gpu = cuda.context(call).gpu
    write_optional(call, free_output, "P", cuda.allocations.free_bytes(gpu))
    write_optional(call, total_output, "P", gpu.device.memory_mib << 20)


@handles("cuMemAdvise(_v2)", "cudaMemAdvise(_v2)", note="Only the range is checked.")
def advise(cuda: Library, call: Call, address: int, size: int, *advice: object) -> None:
    cuda.context(call)
    allocation = span(call, address, size, "range", on_device=True).allocation
    if allocation and allocation.place is not Place.MANAGED:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given {allocation}, which is not managed")


@handles("cuMemPrefetchAsync(_v2)", "cudaMemPrefetchAsync(_v2)", note="Only the range and the stream are checked.")
def prefetch(cuda: Library, call: Call, address: int, size: int, destination: object, *flags_and_stream: int) -> None:
    cuda.stream_context(call, flags_and_stream[-1])
    advise(cuda, call, address, size)
