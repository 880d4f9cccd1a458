"""Making contexts, and choosing the current one."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.cuda import rules
from fakeperf.cuda.library import OUTPUT, Driver, Library, check_flags, handles
from fakeperf.cuda.runtime import Runtime
from fakeperf.cuda.status import Status
from fakeperf.driver.contexts import Context, PrimaryContext

_KNOWN_FLAGS, _MAPS_HOST_MEMORY = 0xFF, 0x08
_API_VERSION = 3020


def _given(driver: Library, call: Call, handle: int) -> Context:
    driver.act(call)
    return call.resolve(handle, Context, Status.INVALID_CONTEXT if handle else Status.INVALID_VALUE)


def _given_or_current(cuda: Library, call: Call, handle: int, *, works: bool = False) -> Context:
    return cuda.usable(call, _given(cuda, call, handle), works=works) if handle else cuda.context(call, works=works)


def _primary(cuda: Library, call: Call, ordinal: int) -> PrimaryContext:
    cuda.act(call)
    return cuda.contexts.primary(call, cuda.gpu(call, ordinal))


@handles("cuCtxCreate(_v2)", takes=[OUTPUT])
def create(driver: Driver, call: Call, output: int, flags: int, ordinal: int) -> None:
    driver.act(call)
    check_flags(call, flags, _KNOWN_FLAGS)
    context = Context(call, driver.gpu(call, ordinal))
    context.flags = flags
    context.activate(call)
    driver.contexts.push(call.thread, context)
    call.memory.write_value(output, "P", context.handle)


@handles("cuCtxCreate_v3", takes=[OUTPUT], note="Without execution affinity.")
def create_with_affinity(
    driver: Driver, call: Call, output: int, affinities: int, count: int, flags: int, ordinal: int
) -> None:
    if affinities and count:
        raise call.refuse(NOT_EMULATED, Status.NOT_SUPPORTED, "asked for a part of a GPU, which is not emulated")
    create(driver, call, output, flags, ordinal)


@handles("cuCtxCreate_v4", takes=[OUTPUT], note="Without execution affinity.")
def create_with_params(driver: Driver, call: Call, output: int, params: int, flags: int, ordinal: int) -> None:
    layout = call.layout("CUctxCreateParams")
    given = layout.unpack(call.memory.read(params, layout.size) if params else bytes(layout.size))
    affinities, count = given["execAffinityParams"], given["numExecAffinityParams"]
    create_with_affinity(driver, call, output, affinities, count, flags, ordinal)


@handles("cuCtxDestroy(_v2)")
def destroy(driver: Driver, call: Call, handle: int) -> None:
    context = _given(driver, call, handle)
    if isinstance(context, PrimaryContext):
        raise call.refuse(rules.PRIMARY_NOT_HELD, Status.INVALID_CONTEXT, "was given a primary context")
    driver.contexts.destroy(call, context)


@handles("cuCtxPushCurrent(_v2)")
def push(driver: Driver, call: Call, handle: int) -> None:
    driver.contexts.push(call.thread, _given(driver, call, handle))


@handles("cuCtxPopCurrent(_v2)")
def pop(driver: Driver, call: Call, output: int) -> int:
    driver.ask(call)
    context = driver.contexts.pop(call.thread)
    if context and output:
        call.memory.write_value(output, "P", context.handle)
    return 0 if context else Status.INVALID_CONTEXT


@handles("cuCtxSetCurrent")
def set_current(driver: Driver, call: Call, handle: int) -> None:
    if handle:
        driver.contexts.replace_top(call.thread, _given(driver, call, handle))
    else:
        driver.ask(call)
        driver.contexts.pop(call.thread)


@handles("cuCtxGetCurrent")
def get_current(driver: Driver, call: Call, output: int) -> None:
    driver.ask(call)
    context = driver.contexts.top(call.thread)
    call.memory.write_value(output, "P", context.handle if context else 0)


def _asked_about(driver: Driver, call: Call, handle: int = 0) -> Context:
    """For the questions by which clients also find out whether they have a context."""
    driver.ask(call)
    context = _given(driver, call, handle) if handle else driver.contexts.top(call.thread)
    if not (context and context.active):
        raise Answer(Status.CONTEXT_IS_DESTROYED if context else Status.INVALID_CONTEXT)
    return context


@handles("cuCtxGetDevice(_v2)")
def get_context_device(driver: Driver, call: Call, output: int, handle: int = 0) -> None:
    call.memory.write_value(output, "i", driver.ordinal(call, _asked_about(driver, call, handle)))


@handles("cuCtxGetFlags")
def get_flags(driver: Driver, call: Call, output: int) -> None:
    call.memory.write_value(output, "I", _asked_about(driver, call).flags)


@handles("cuCtxGetApiVersion")
def get_api_version(driver: Driver, call: Call, handle: int, output: int) -> None:
    _asked_about(driver, call, handle)
    call.memory.write_value(output, "I", _API_VERSION)


@handles("cuCtxGetId")
def get_id(driver: Driver, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "Q", _asked_about(driver, call, handle).active_since)


@handles("cuCtxSynchronize(_v2)", "cudaDeviceSynchronize", "cudaThreadSynchronize")
def synchronize(cuda: Library, call: Call, handle: int = 0) -> None:
    _given_or_current(cuda, call, handle, works=True)


@handles("cuProfilerStart", "cuProfilerStop", "cudaProfilerStart", "cudaProfilerStop", note="No tool is attached.")
@handles("cuCtxResetPersistingL2Cache", "cudaCtxResetPersistingL2Cache", note="No cache is emulated.")
def need_context(cuda: Library, call: Call) -> None:
    cuda.context(call)


@handles("cuDevicePrimaryCtxRetain", takes=[OUTPUT])
def retain_primary(driver: Driver, call: Call, output: int, ordinal: int) -> None:
    primary = _primary(driver, call, ordinal)
    primary.retain(call)
    call.memory.write_value(output, "P", primary.handle)


@handles("cuDevicePrimaryCtxRelease(_v2)")
def release_primary(driver: Driver, call: Call, ordinal: int) -> None:
    primary = _primary(driver, call, ordinal)
    if not primary.users:
        raise call.refuse(rules.PRIMARY_NOT_HELD, Status.INVALID_CONTEXT, "came with no retain left to release")
    primary.release(call)


@handles("cuDevicePrimaryCtxReset(_v2)")
def reset_primary(cuda: Library, call: Call, ordinal: int) -> None:
    _primary(cuda, call, ordinal).deactivate(call)


@handles("cuDevicePrimaryCtxSetFlags(_v2)")
def set_primary_flags(cuda: Library, call: Call, ordinal: int, flags: int) -> None:
    check_flags(call, flags, _KNOWN_FLAGS)
    _primary(cuda, call, ordinal).flags = flags


@handles("cuDevicePrimaryCtxGetState")
def get_primary_state(driver: Driver, call: Call, ordinal: int, flags: int, active: int) -> None:
    primary = driver.contexts.primary(call, driver.gpu(call, ordinal))
    call.memory.write_value(flags, "I", primary.flags)
    call.memory.write_value(active, "i", primary.active)


@handles("cudaSetDevice")
def set_device(runtime: Runtime, call: Call, ordinal: int) -> None:
    runtime.act(call)
    runtime.contexts.replace_top(call.thread, runtime.primary(call, runtime.gpu(call, ordinal)))
    runtime.thread(call.thread).device = ordinal


@handles("cudaGetDevice")
def get_device(runtime: Runtime, call: Call, output: int) -> None:
    call.memory.write_value(output, "i", runtime.device(call))


@handles("cudaDeviceReset", "cudaThreadExit")
def reset_device(runtime: Runtime, call: Call) -> None:
    reset_primary(runtime, call, runtime.device(call))


@handles("cudaSetDeviceFlags")
def set_device_flags(runtime: Runtime, call: Call, flags: int) -> None:
    set_primary_flags(runtime, call, runtime.device(call), flags)


@handles("cudaGetDeviceFlags")
def get_device_flags(runtime: Runtime, call: Call, output: int) -> None:
    context = runtime.contexts.current(call.thread) or _primary(runtime, call, runtime.device(call))
    call.memory.write_value(output, "I", context.flags | _MAPS_HOST_MEMORY)
