"""Launches. A kernel is never executed, and its arguments are not read."""

import math
import struct
from collections.abc import Sequence
from typing import Any

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.cuda import rules
from fakeperf.cuda.kernels import MAX_DYNAMIC_SHARED, blocks_per_sm, kernel_attributes, shape_fault
from fakeperf.cuda.library import Driver, Library, handles
from fakeperf.cuda.runtime import Configuration, Runtime
from fakeperf.cuda.status import Status
from fakeperf.driver.launches import Launch
from fakeperf.nvidia.launches import run_kernel

_DIM3 = struct.Struct("<3I")
_NO_ATTRIBUTES = "Launch attributes are ignored."


def _launch(
    cuda: Library, call: Call, handle: int, grid: Sequence[int], block: Sequence[int], shared_bytes: int, stream: int
) -> None:
    context, kernel = cuda.launch_context(call, stream), cuda.kernel(call, handle)
    call.detail, gpu = kernel.name, context.gpu
    launched = f"launched {quote(kernel.name)}"
    if kernel.module.owner not in (None, context):
        raise call.refuse(
            rules.WRONG_CONTEXT, Status.INVALID_HANDLE, f"{launched} in another context than its module's"
        )
    if fault := shape_fault(gpu, grid, block):
        raise call.refuse(cuda.launch_rule, cuda.bad_launch, f"{launched} with {fault}")
    if shared_bytes > (allowed := kernel_attributes(kernel, gpu)[MAX_DYNAMIC_SHARED]):
        message = f"{launched} with {shared_bytes:,} bytes of dynamic shared memory, and it may have {allowed:,}"
        raise call.refuse(cuda.launch_rule, Status.INVALID_VALUE, message)
    blocks, threads = math.prod(grid), math.prod(block)
    if "Cooperative" in call.function:
        resident = blocks_per_sm(kernel, gpu, threads, shared_bytes) * gpu.device.units["sm"]
        if blocks > resident:
            message = f"{launched} with {blocks:,} blocks, and only {resident:,} can run at once"
            raise call.refuse(cuda.launch_rule, Status.COOPERATIVE_LAUNCH_TOO_LARGE, message)
    cuda.last_launch = (cuda.usable(call, context, works=True), Launch(kernel.name, blocks, threads))
    run_kernel(call, *cuda.last_launch)


def _configuration(call: Call, struct_name: str, address: int) -> dict[str, Any]:
    return call.memory.read_structs(address, call.layout(struct_name), 1)[0]


@handles("cuLaunchKernel", "cuLaunchCooperativeKernel")
def launch_by_numbers(driver: Driver, call: Call, kernel: int, *numbers: int) -> None:
    shared_bytes, stream = numbers[6:8]
    _launch(driver, call, kernel, numbers[:3], numbers[3:6], shared_bytes, stream)


@handles("cuLaunchKernelEx", note=_NO_ATTRIBUTES)
def launch_by_driver_struct(driver: Driver, call: Call, address: int, kernel: int, arguments: int, extra: int) -> None:
    given = _configuration(call, "CUlaunchConfig", address)
    grid, block = ([given[f"{part}Dim{axis}"] for axis in "XYZ"] for part in ("grid", "block"))
    _launch(driver, call, kernel, grid, block, given["sharedMemBytes"], given["hStream"])


@handles("cudaLaunchKernel", "cudaLaunchCooperativeKernel", "__cudaLaunchKernel")
def launch_by_dimensions(
    runtime: Runtime, call: Call, kernel: int, grid: bytes, block: bytes, arguments: int, shared_bytes: int, stream: int
) -> None:
    _launch(runtime, call, kernel, _DIM3.unpack(grid), _DIM3.unpack(block), shared_bytes, stream)


@handles("cudaLaunchKernelExC", note=_NO_ATTRIBUTES)
def launch_by_runtime_struct(runtime: Runtime, call: Call, address: int, kernel: int, arguments: int) -> None:
    given = _configuration(call, "cudaLaunchConfig_t", address)
    grid, block = given["gridDim"], given["blockDim"]
    launch_by_dimensions(runtime, call, kernel, grid, block, arguments, given["dynamicSmemBytes"], given["stream"])


@handles("__cudaGetKernel")
def get_kernel(runtime: Runtime, call: Call, output: int, host_function: int) -> None:
    # nvcc's stub asks once and ignores the status, so any refusal is left to the launch, which takes this form too.
    call.memory.write_value(output, "P", host_function)


@handles("__cudaPushCallConfiguration")
def push_configuration(runtime: Runtime, call: Call, grid: bytes, block: bytes, shared_bytes: int, stream: int) -> None:
    runtime.thread(call.thread).configurations.append(Configuration(grid, block, shared_bytes, stream))


@handles("__cudaPopCallConfiguration")
def pop_configuration(runtime: Runtime, call: Call, grid: int, block: int, shared_bytes: int, stream: int) -> None:
    configurations = runtime.thread(call.thread).configurations
    if not configurations:
        raise call.refuse(rules.LOST_LAUNCH, Status.MISSING_CONFIGURATION, "came from a kernel called without <<< >>>")
    given = configurations.pop()
    call.memory.write(grid, given.grid)
    call.memory.write(block, given.block)
    call.memory.write_value(shared_bytes, "P", given.shared_bytes)
    call.memory.write_value(stream, "P", given.stream)
