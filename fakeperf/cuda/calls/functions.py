"""A kernel's name, attributes and occupancy."""

from fakeperf.core.call import Answer, Call
from fakeperf.cuda import rules
from fakeperf.cuda.attributes import attributes_of, enum_names
from fakeperf.cuda.calls.limits import check_cache_preference
from fakeperf.cuda.kernels import CARVEOUT, MAX_DYNAMIC_SHARED, blocks_per_sm, kernel_attributes
from fakeperf.cuda.library import Driver, Library, check_flags, handles
from fakeperf.cuda.runtime import Runtime
from fakeperf.cuda.status import Status
from fakeperf.driver.gpu import Gpu

_NOT_READ = "The code is not read, so every kernel has 32 registers."
_DISABLE_CACHING_OVERRIDE = 1
_FIELDS = {
    "sharedSizeBytes": "SHARED_SIZE_BYTES",
    "maxThreadsPerBlock": "MAX_THREADS_PER_BLOCK",
    "numRegs": "NUM_REGS",
    "ptxVersion": "PTX_VERSION",
    "binaryVersion": "BINARY_VERSION",
    "maxDynamicSharedSizeBytes": MAX_DYNAMIC_SHARED,
    "preferredShmemCarveout": CARVEOUT,
    "requiredClusterWidth": "REQUIRED_CLUSTER_WIDTH",
    "requiredClusterHeight": "REQUIRED_CLUSTER_HEIGHT",
    "requiredClusterDepth": "REQUIRED_CLUSTER_DEPTH",
    "clusterSchedulingPolicyPreference": "CLUSTER_SCHEDULING_POLICY_PREFERENCE",
    "nonPortableClusterSizeAllowed": "NON_PORTABLE_CLUSTER_SIZE_ALLOWED",
}


@handles(
    "cuKernelGetFunction", "cudaGetKernel", "cudaGetFuncBySymbol", note="A kernel and its function are one handle."
)
def get_handle(cuda: Library, call: Call, output: int, kernel: int) -> None:
    call.memory.write_value(output, "P", cuda.kernel(call, kernel).handle)


@handles("cuFuncGetName", "cuKernelGetName", "cudaFuncGetName")
def get_name(cuda: Library, call: Call, output: int, kernel: int) -> None:
    call.memory.write_value(output, "P", call.memory.constant_text(cuda.kernel(call, kernel).name))


@handles("cuFuncGetModule")
def get_module(driver: Driver, call: Call, output: int, kernel: int) -> None:
    call.memory.write_value(output, "P", driver.kernel(call, kernel).module.handle)


def _attribute_name(attribute: int) -> str:
    name = enum_names("CUfunction_attribute", "CU_FUNC_ATTRIBUTE_").get(attribute, "MAX")
    if name == "MAX":
        raise Answer(Status.INVALID_VALUE)
    return name


def _gpu(cuda: Library, call: Call, ordinal: int | None) -> Gpu:
    return cuda.context(call).gpu if ordinal is None else cuda.gpu(call, ordinal)


@handles("cuFuncGetAttribute", "cuKernelGetAttribute", note=_NOT_READ)
def get_attribute(
    driver: Driver, call: Call, output: int, attribute: int, kernel: int, ordinal: int | None = None
) -> None:
    attributes = kernel_attributes(driver.kernel(call, kernel), _gpu(driver, call, ordinal))
    call.memory.write_value(output, "i", attributes.get(_attribute_name(attribute), 0))


@handles("cudaFuncGetAttributes", note=_NOT_READ)
def get_attributes(runtime: Runtime, call: Call, output: int, kernel: int) -> None:
    attributes = kernel_attributes(runtime.kernel(call, kernel), runtime.context(call).gpu)
    fields = {field: attributes.get(name, 0) for field, name in _FIELDS.items()}
    call.memory.write(output, call.layout("cudaFuncAttributes").pack(**fields))


@handles("cuFuncSetAttribute", "cudaFuncSetAttribute")
def set_attribute(
    cuda: Library, call: Call, handle: int, attribute: int, value: int, ordinal: int | None = None
) -> None:
    kernel, name = cuda.kernel(call, handle), _attribute_name(attribute)
    most_shared = attributes_of(_gpu(cuda, call, ordinal))["MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"] - kernel.shared_bytes
    if name == MAX_DYNAMIC_SHARED and value > most_shared:
        # Clients try a size to learn whether the GPU has it.
        raise Answer(Status.INVALID_VALUE)
    is_settable = name in (MAX_DYNAMIC_SHARED, CARVEOUT) or ("CLUSTER" in name and name in _FIELDS.values())
    if not (is_settable and (-1 <= value <= 100 if name == CARVEOUT else value >= 0)):
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"cannot set {name} to {value}")
    kernel.settings[name] = value


@handles("cuKernelSetAttribute", note="It holds on every device.")
def set_kernel_attribute(driver: Driver, call: Call, attribute: int, value: int, kernel: int, ordinal: int) -> None:
    set_attribute(driver, call, kernel, attribute, value, ordinal)


@handles("cuFuncSetCacheConfig", "cudaFuncSetCacheConfig", note="No cache is emulated.")
def set_cache_preference(cuda: Library, call: Call, kernel: int, preference: int) -> None:
    cuda.kernel(call, kernel)
    check_cache_preference(call, preference)


@handles("cuOccupancyMaxActiveBlocksPerMultiprocessor(WithFlags)", note=_NOT_READ)
@handles("cudaOccupancyMaxActiveBlocksPerMultiprocessor(WithFlags)", note=_NOT_READ)
def get_occupancy(
    cuda: Library, call: Call, output: int, handle: int, threads: int, shared_bytes: int, flags: int = 0
) -> None:
    kernel, gpu = cuda.kernel(call, handle), cuda.context(call).gpu
    check_flags(call, flags, _DISABLE_CACHING_OVERRIDE)
    if threads <= 0:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given a block of {threads} threads")
    call.memory.write_value(output, "i", blocks_per_sm(kernel, gpu, threads, shared_bytes))


@handles("cuOccupancyMaxPotentialBlockSize(WithFlags)", note=_NOT_READ)
def get_best_block_size(
    driver: Driver,
    call: Call,
    grid_output: int,
    block_output: int,
    handle: int,
    shared_bytes_of: int,
    shared_bytes: int,
    most_threads: int,
    flags: int = 0,
) -> None:
    kernel, gpu = driver.kernel(call, handle), driver.context(call).gpu
    check_flags(call, flags, _DISABLE_CACHING_OVERRIDE)
    device = attributes_of(gpu)
    largest, warp = device["MAX_THREADS_PER_BLOCK"], device["WARP_SIZE"]
    largest = min(largest, most_threads) if most_threads > 0 else largest
    best_blocks = best_threads = 0
    for threads in (largest, *range((largest - 1) // warp * warp, 0, -warp)):
        needed = call.call_back(shared_bytes_of, threads, result_bits=64) if shared_bytes_of else shared_bytes
        blocks = blocks_per_sm(kernel, gpu, threads, needed)
        if blocks * threads > best_blocks * best_threads:
            best_blocks, best_threads = blocks, threads
    call.memory.write_value(grid_output, "i", best_blocks * device["MULTIPROCESSOR_COUNT"])
    call.memory.write_value(block_output, "i", best_threads)
