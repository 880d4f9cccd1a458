"""Streams and events. Work is done as soon as it is queued, so nothing is ever waited for."""

from fakeperf.core.call import Call
from fakeperf.cuda import rules
from fakeperf.cuda.library import OUTPUT, Driver, Library, check_flags, handles, write_optional
from fakeperf.cuda.objects import Event, Stream
from fakeperf.cuda.status import Status

_NON_BLOCKING = 1
_LEAST_PRIORITY, _GREATEST_PRIORITY = 0, -5
_EVENT_FLAGS, _DISABLE_TIMING = 0b111, 0b010
_EXTERNAL = 1
_AT_ONCE = "Runs at once, on the calling thread."


@handles("cuStreamCreate", "cuStreamCreateWithPriority", takes=[OUTPUT])
@handles("cudaStreamCreate", "cudaStreamCreateWithFlags", "cudaStreamCreateWithPriority", takes=[OUTPUT])
def create_stream(cuda: Library, call: Call, output: int, flags: int = 0, priority: int = 0) -> None:
    context = cuda.context(call)
    check_flags(call, flags, _NON_BLOCKING)
    stream = Stream(call, context, flags, min(max(priority, _GREATEST_PRIORITY), _LEAST_PRIORITY))
    call.memory.write_value(output, "P", stream.handle)


@handles("cuStreamDestroy(_v2)", "cudaStreamDestroy")
def destroy_stream(cuda: Library, call: Call, handle: int) -> None:
    cuda.act(call)
    call.resolve(handle, Stream, Status.INVALID_HANDLE).release(call)


@handles("cuStreamSynchronize", "cuStreamQuery", "cudaStreamSynchronize", "cudaStreamQuery")
def await_stream(cuda: Library, call: Call, handle: int) -> None:
    cuda.stream_context(call, handle, works=True)


@handles("cuCtxGetStreamPriorityRange", "cudaDeviceGetStreamPriorityRange")
def get_priority_range(cuda: Library, call: Call, least: int, greatest: int) -> None:
    cuda.context(call)
    write_optional(call, least, "i", _LEAST_PRIORITY)
    write_optional(call, greatest, "i", _GREATEST_PRIORITY)


@handles("cuStreamGetFlags", "cudaStreamGetFlags")
def get_flags(cuda: Library, call: Call, handle: int, output: int) -> None:
    stream = cuda.stream(call, handle)
    call.memory.write_value(output, "I", stream.flags if stream else 0)


@handles("cuStreamGetPriority", "cudaStreamGetPriority")
def get_priority(cuda: Library, call: Call, handle: int, output: int) -> None:
    stream = cuda.stream(call, handle)
    call.memory.write_value(output, "i", stream.priority if stream else _LEAST_PRIORITY)


@handles("cuStreamGetCtx(_v2)")
def get_context(driver: Driver, call: Call, handle: int, output: int, green_output: int = 0) -> None:
    call.memory.write_value(output, "P", driver.stream_context(call, handle).handle)
    write_optional(call, green_output, "P", 0)


@handles("cuStreamGetDevice", "cudaStreamGetDevice")
def get_device(cuda: Library, call: Call, handle: int, output: int) -> None:
    call.memory.write_value(output, "i", cuda.ordinal(call, cuda.stream_context(call, handle)))


@handles("cuStreamIsCapturing", "cudaStreamIsCapturing", note="No stream ever is.")
def is_capturing(cuda: Library, call: Call, handle: int, output: int) -> None:
    cuda.stream_context(call, handle)
    call.memory.write_value(output, "i", 0)


@handles("cuLaunchHostFunc", "cudaLaunchHostFunc", note=_AT_ONCE)
def launch_host_function(cuda: Library, call: Call, stream: int, function: int, data: int) -> None:
    cuda.stream_context(call, stream)
    call.call_back(function, data)


@handles("cuStreamAddCallback", "cudaStreamAddCallback", note=_AT_ONCE)
def add_callback(cuda: Library, call: Call, stream: int, function: int, data: int, flags: int) -> None:
    cuda.stream_context(call, stream)
    check_flags(call, flags, 0)
    call.call_back(function, stream, 0, data)


def _event(cuda: Library, call: Call, handle: int) -> Event:
    cuda.act(call)
    return call.resolve(handle, Event, Status.INVALID_HANDLE)


@handles("cuEventCreate", "cudaEventCreate", "cudaEventCreateWithFlags", takes=[OUTPUT])
def create_event(cuda: Library, call: Call, output: int, flags: int = 0) -> None:
    context = cuda.context(call)
    check_flags(call, flags, _EVENT_FLAGS)
    call.memory.write_value(output, "P", Event(call, context, keeps_time=not flags & _DISABLE_TIMING).handle)


@handles("cuEventDestroy(_v2)", "cudaEventDestroy")
def destroy_event(cuda: Library, call: Call, handle: int) -> None:
    _event(cuda, call, handle).release(call)


@handles("cuEventRecord", "cuEventRecordWithFlags", "cudaEventRecord", "cudaEventRecordWithFlags")
def record_event(cuda: Library, call: Call, handle: int, stream: int, flags: int = 0) -> None:
    event, context = _event(cuda, call, handle), cuda.stream_context(call, stream)
    check_flags(call, flags, _EXTERNAL)
    if event.context is not context:
        raise call.refuse(rules.WRONG_CONTEXT, Status.INVALID_HANDLE, "was given an event and a stream of two contexts")
    event.recorded_ns = context.now_ns


@handles("cuEventSynchronize", "cuEventQuery", "cudaEventSynchronize", "cudaEventQuery")
def await_event(cuda: Library, call: Call, handle: int) -> None:
    cuda.usable(call, _event(cuda, call, handle).context, works=True)


@handles("cuStreamWaitEvent", "cudaStreamWaitEvent")
def make_stream_wait(cuda: Library, call: Call, stream: int, event: int, flags: int) -> None:
    cuda.stream_context(call, stream)
    _event(cuda, call, event)
    check_flags(call, flags, _EXTERNAL)


@handles("cuEventElapsedTime(_v2)", "cudaEventElapsedTime(_v2)")
def get_elapsed_time(cuda: Library, call: Call, output: int, start_handle: int, end_handle: int) -> None:
    start, end = _event(cuda, call, start_handle), _event(cuda, call, end_handle)
    if cuda.usable(call, start.context) is not end.context:
        raise call.refuse(rules.WRONG_CONTEXT, Status.INVALID_HANDLE, "was given the events of two contexts")
    start_ns = _time(call, start, "start")
    call.memory.write_value(output, "f", (_time(call, end, "end") - start_ns) / 1e6)


def _time(call: Call, event: Event, role: str) -> int:
    if event.recorded_ns is None or not event.keeps_time:
        lack = "was never recorded" if event.keeps_time else "was made with timing disabled"
        raise call.refuse(rules.UNTIMED_EVENT, Status.INVALID_HANDLE, f"was given as its {role} an event that {lack}")
    return event.recorded_ns
