"""The range profiler as Vulkan, OpenGL, EGL, D3D11 and D3D12 spell it."""

from functools import cache
from typing import NamedTuple, NoReturn

from fakeperf.abi.memory import MAX_BYTES, MAX_ELEMENTS, MAX_STRING, bounded
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import HANDLE_NULL
from fakeperf.model.device import Gpu
from fakeperf.model.submission import Submissions
from fakeperf.nvpw import access
from fakeperf.nvpw import rules as shared_rules
from fakeperf.nvpw.catalog import Family
from fakeperf.nvpw.images import open_counter_data
from fakeperf.nvpw.library import CURRENT_CONTEXTS, Flavour, Nvpw, flavour_of
from fakeperf.nvpw.params import Params, require_handles
from fakeperf.nvpw.profiler import rules
from fakeperf.nvpw.profiler.data_images import check_scratch
from fakeperf.nvpw.profiler.session import RangeProfiler, check_own_session, read_range_name
from fakeperf.nvpw.profiler.states import Dialect, Event, State
from fakeperf.nvpw.profiler.trace_buffer import Room, trace_buffer_size
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_QUEUE_DIALECT = Dialect(
    wrong_order=Status.INVALID_OBJECT_STATE,
    no_session=Status.INVALID_OBJECT_STATE,
    no_session_exceptions={Event.DECODE: Status.INVALID_ARGUMENT},
    after_session=None,
    already_open=Status.INVALID_OBJECT_STATE,
    range_before_any_config=Status.INVALID_OBJECT_STATE,
    wrong_image=Status.INVALID_ARGUMENT,
    device_lost=Status.ERROR,
)
_CONTEXT_DIALECT = _QUEUE_DIALECT._replace(
    no_session=Status.SUCCESS,
    no_session_exceptions={Event.DECODE: Status.INVALID_ARGUMENT, Event.END_SESSION: Status.INVALID_CONTEXT_STATE},
)
_COMMAND_BUFFER = 2
"""The place of the field that Vulkan and D3D12 name differently."""
_FOREVER = 0xFFFF_FFFF


class _Spelling(NamedTuple):
    flavour: Flavour
    queue_field: str | None
    """None where calls go to the current context."""
    dialect: Dialect


@cache
def _spelling(function: str) -> _Spelling:
    flavour = flavour_of(function)
    field = {Flavour.VK: "queue", Flavour.D3D12: "pCommandQueue", Flavour.D3D11: "pDeviceContext"}.get(flavour)
    return _Spelling(flavour, field, _QUEUE_DIALECT if field else _CONTEXT_DIALECT)


def _on_queue(verb: str) -> list[str]:
    return [f"NVPW_{{}}_Profiler_{owner}_{verb}" for owner in ("Queue", "GraphicsContext", "DeviceContext")]


class _Profilers(dict[int, RangeProfiler]):
    """By queue or context."""

    def __init__(self, computer: object = None) -> None:
        super().__init__()


def _profiler(nvpw: Nvpw, call: Call, p: Params) -> RangeProfiler:
    flavour, field, dialect = _spelling(call.function)
    queue = getattr(p, field) if field else CURRENT_CONTEXTS[flavour]
    profilers = call.process.library(_Profilers)
    if profiler := profilers.get(queue):
        return profiler
    if field:
        require_handles(call, p, field)
    else:
        nvpw.current_context_gpu(call, flavour)
    profilers[queue] = RangeProfiler(nvpw, call.process.library(Submissions), queue, Family.GRAPHICS, dialect)
    return profilers[queue]


def _supported_gpu(nvpw: Nvpw, call: Call, p: Params) -> Gpu:
    flavour, field, _ = _spelling(call.function)
    if field:
        require_handles(call, p, field, *["device"] * (flavour is Flavour.VK))
        nvpw.require_driver(call, flavour)
        known = nvpw.physical_devices.gpu_for(p.physicalDevice) if flavour is Flavour.VK else nvpw.last_direct3d_gpu
        gpu = known or nvpw.gpus[0]
    else:
        gpu = nvpw.current_context_gpu(call, flavour)
    if not gpu.device.graphics_profiling:
        raise Answer(Status.UNSUPPORTED_GPU)
    return gpu


@handles("NVPW_{}_Profiler_IsGpuSupported")
def is_gpu_supported(nvpw: Nvpw, call: Call, p: Params) -> None:
    flavour, field, _ = _spelling(call.function)
    nvpw.require_driver(call, flavour, Status.DRIVER_NOT_LOADED if field else Status.INVALID_ARGUMENT)
    gpu = nvpw.gpu(call, p.deviceIndex)
    access.report_support(call, p, gpu, gpu.device.graphics_profiling)


@handles("NVPW_{}_Profiler_CalcTraceBufferSize")
def calculate_trace_buffer_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    if not _spelling(call.function).queue_field and not (p.maxRangesPerPass and p.avgRangeNameLength):
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given no ranges, or no name length")
    ranges = bounded("maxRangesPerPass", p.maxRangesPerPass)
    size = trace_buffer_size(ranges, bounded("avgRangeNameLength", p.avgRangeNameLength, MAX_STRING))
    p.traceBufferSize = bounded("the trace buffer's size", size, MAX_BYTES)


@handles(*_on_queue("GetCounterAvailability"))
def get_counter_availability(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    if not p.pCounterAvailabilityImage:
        p.counterAvailabilityImageSize = access.AVAILABILITY_SIZE
        return None
    gpu = _supported_gpu(nvpw, call, p)
    if gpu.owner in call.process.sessions:
        call.flag(rules.AVAILABILITY_IN_SESSION, "came during a session")
    if gpu.owner is not None:
        return Status.RESOURCE_UNAVAILABLE
    access.copy_availability(call, p, gpu)
    return None


@handles(*_on_queue("BeginSession"))
def begin_session(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    if not p.maxRangesPerPass:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given maxRangesPerPass 0")
    room = Room(
        bounded("numTraceBuffers", p.numTraceBuffers),
        bounded("traceBufferSize", p.traceBufferSize, MAX_BYTES),
        bounded("maxRangesPerPass", p.maxRangesPerPass, MAX_ELEMENTS),
    )
    gpu, profiler = _supported_gpu(nvpw, call, p), _profiler(nvpw, call, p)
    profiler.admit(call, Event.BEGIN_SESSION)
    check_own_session(call, gpu)
    if refusal := access.refusal(call, gpu):
        return refusal
    if not (room.trace_buffers and room.trace_bytes):
        call.flag(shared_rules.BAD_VALUE, f"was given {room.trace_buffers} trace buffers of {room.trace_bytes} bytes")
    profiler.begin_session(call, gpu, room)
    return None


@handles(*_on_queue("EndSession"))
def end_session(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).end_session(call)
    p.timeoutExpired = False


@handles(*_on_queue("SetConfig"))
def set_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).set_config(call, p, resumable=True)


@handles(*_on_queue("ClearConfig"))
def clear_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).clear_config(call)


@handles(*_on_queue("BeginPass"))
def begin_pass(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).begin_pass(call, Status.INSUFFICIENT_SPACE)


@handles(*_on_queue("EndPass"))
def end_pass(nvpw: Nvpw, call: Call, p: Params) -> None:
    (p.passIndex, p.targetNestingLevel), p.allPassesSubmitted = _profiler(nvpw, call, p).end_pass(call)


@handles(*_on_queue("PushRange"))
def push_on_queue(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).push(call, read_range_name(call, p, Status.INVALID_ARGUMENT))


@handles(*_on_queue("PopRange"))
def pop_on_queue(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).pop(call)


def _null_command_buffer(call: Call) -> NoReturn:
    raise call.refuse(HANDLE_NULL, Status.INVALID_ARGUMENT, "was given a null command buffer")


@handles("NVPW_VK_Profiler_CommandBuffer_PushRange", "NVPW_D3D12_Profiler_CommandList_PushRange")
def record_push(nvpw: Nvpw, call: Call, p: Params) -> None:
    name = read_range_name(call, p, Status.INVALID_ARGUMENT)
    call.process.library(Submissions).recording(p[_COMMAND_BUFFER] or _null_command_buffer(call)).push(
        name, call.origin
    )


@handles("NVPW_VK_Profiler_CommandBuffer_PopRange", "NVPW_D3D12_Profiler_CommandList_PopRange")
def record_pop(nvpw: Nvpw, call: Call, p: Params) -> None:
    call.process.library(Submissions).recording(p[_COMMAND_BUFFER] or _null_command_buffer(call)).pop(call.origin)


@handles(*_on_queue("DecodeCounters"))
def decode_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    profiler = _profiler(nvpw, call, p)
    profiler.admit(call, Event.DECODE)
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    check_scratch(call, p, image)
    p.numRangesDropped = p.numTraceBytesDropped = p.onePassCollected = p.allPassesCollected = 0
    if profiler.undecoded and not profiler.next_result_is_late(call):
        ended = profiler.decode(call, image)
        p.numRangesDropped, p.numTraceBytesDropped = ended.kept.ranges_dropped, ended.kept.bytes_dropped
        p.onePassCollected, p.allPassesCollected = True, ended.ends_round
        p.pConfigDecoded, p.passIndexDecoded = ended.config_address, ended.position.pass_index


@handles("NVPW_{}_Queue_ServicePendingGpuOperations")
def service_pending_operations(nvpw: Nvpw, call: Call, p: Params) -> None:
    """BeginPass and EndPass each make one operation. Nothing waits for them to be serviced."""
    profiler = _profiler(nvpw, call, p)
    ended_before = profiler.sessions_ended
    p.timeoutExpired = False
    if profiler.state is State.NO_SESSION:
        if ended_before:
            return  # The service thread started too late to see its session.
        raise call.refuse(rules.NO_SESSION, Status.INVALID_OBJECT_STATE, "came before any session on this queue")

    def done() -> bool:
        return profiler.sessions_ended > ended_before or 0 < p.numOperations <= profiler.unserviced_operations

    p.timeoutExpired = not call.wait(done, float("inf") if p.timeout == _FOREVER else p.timeout / 1000)
    if profiler.sessions_ended == ended_before:
        profiler.unserviced_operations -= min(p.numOperations or MAX_ELEMENTS, profiler.unserviced_operations)
