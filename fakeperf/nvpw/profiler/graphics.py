"""The range profiler as Vulkan, Vulkan SC, OpenGL, EGL, D3D11 and D3D12 spell it."""

from functools import cache
from typing import NamedTuple, NoReturn

from fakeperf.abi.memory import MAX_BYTES, MAX_ELEMENTS, MAX_STRING, bounded
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import HANDLE_NULL
from fakeperf.driver.device import Vendor
from fakeperf.driver.queues import Api, QueueId
from fakeperf.driver.seat import Seat, held_in
from fakeperf.nvidia import access
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.dialect import Dialect, Refusal
from fakeperf.nvidia.images import open_counter_data
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.profiler.session import RangeProfiler
from fakeperf.nvidia.profiler.states import Event
from fakeperf.nvidia.profiler.trace_buffer import Room, trace_buffer_size
from fakeperf.nvidia.structs import sessions
from fakeperf.nvidia.structs.data_images import check_scratch
from fakeperf.nvidia.structs.params import Params, require_handles
from fakeperf.nvidia.structs.sessions import AVAILABILITY_SIZE, copy_availability, read_range_name
from fakeperf.nvpw import locating
from fakeperf.nvpw.library import CURRENT_CONTEXTS, Flavour, Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.support import REFUSALS, report_support

_QUEUE_DIALECT: Dialect = {
    Refusal.NO_SESSION: Status.INVALID_OBJECT_STATE,
    Refusal.DECODE_WITH_NO_SESSION: Status.INVALID_ARGUMENT,
    Refusal.END_WITH_NO_SESSION: Status.INVALID_OBJECT_STATE,
    Refusal.ALREADY_OPEN: Status.INVALID_OBJECT_STATE,
    Refusal.WRONG_ORDER: Status.INVALID_OBJECT_STATE,
    Refusal.RANGE_OUTSIDE_PASS: Status.INVALID_OBJECT_STATE,
    Refusal.NO_TRACE_BUFFER: Status.INSUFFICIENT_SPACE,
    Refusal.WRONG_IMAGE: Status.INVALID_ARGUMENT,
    Refusal.DEVICE_LOST: Status.ERROR,
}
_CONTEXT_DIALECT: Dialect = {
    **_QUEUE_DIALECT,
    Refusal.NO_SESSION: Status.SUCCESS,
    Refusal.END_WITH_NO_SESSION: Status.INVALID_CONTEXT_STATE,
}
_COMMAND_BUFFER = 2
"""The place of the field that Vulkan and D3D12 name differently."""
_PUSHES = {
    "NVPW_VK_Profiler_CommandBuffer_PushRange": Api.VK,
    "NVPW_VKSC_Profiler_CommandBuffer_PushRangeCompute": Api.VK,
    "NVPW_VKSC_Profiler_CommandBuffer_PushRangeGraphics": Api.VK,
    "NVPW_D3D12_Profiler_CommandList_PushRange": Api.D3D12,
}
_POPS = {name.replace("Push", "Pop"): api for name, api in _PUSHES.items()}
_QUEUE_FIELDS = {Api.VK: "queue", Api.D3D12: "pCommandQueue", Api.D3D11: "pDeviceContext"}
_PERFMON_BYTES_PER_RANGE = 4096
_FOREVER = 0xFFFF_FFFF


class _Spelling(NamedTuple):
    flavour: Flavour
    queue_field: str | None
    """None where calls go to the current context."""
    dialect: Dialect


@cache
def _spelling(function: str) -> _Spelling:
    flavour = flavour_of(function)
    field = _QUEUE_FIELDS.get(flavour.api)
    return _Spelling(flavour, field, _QUEUE_DIALECT if field else _CONTEXT_DIALECT)


def _on_queue(verb: str) -> list[str]:
    return [f"NVPW_{{}}_Profiler_{owner}_{verb}" for owner in ("Queue", "GraphicsContext", "DeviceContext")]


def _profilers(process: object) -> dict[tuple[Flavour, int], RangeProfiler]:
    """By queue or context."""
    return {}


def _profiler(nvpw: Nvpw, call: Call, p: Params) -> RangeProfiler:
    flavour, field, dialect = _spelling(call.function)
    queue = getattr(p, field) if field else CURRENT_CONTEXTS[flavour]
    profilers = call.process.state(_profilers)
    if profiler := profilers.get((flavour, queue)):
        return profiler
    if field:
        require_handles(call, p, field)
    else:
        locating.of_current_context(nvpw, call, flavour)
    profilers[flavour, queue] = RangeProfiler(call.process, QueueId(flavour.api, queue), dialect)
    return profilers[flavour, queue]


def _locate(nvpw: Nvpw, call: Call, p: Params) -> locating.Location:
    """Ends the call unless the GPU can be profiled."""
    flavour, field, _ = _spelling(call.function)
    if field:
        require_handles(call, p, field, *["device"] * (flavour.api is Api.VK))
        nvpw.require_driver(call, flavour)
    profiler = _profiler(nvpw, call, p)
    if profiler.in_session:
        location = locating.Location(profiler.seat.gpu)
    elif flavour.api is Api.VK:
        location = locating.of_vulkan_queue(nvpw, p.instance, p.physicalDevice, p.device, p.queue)
    elif field:
        location = locating.of_direct3d_queue(nvpw, profiler.queue_id.handle, profiler.last_gpu)
    else:
        location = locating.of_current_context(nvpw, call, flavour)
    if location.gpu.device.vendor is not Vendor.NVIDIA or not location.gpu.device.graphics_profiling:
        raise Answer(Status.UNSUPPORTED_GPU)
    return location


@handles("NVPW_{}_Profiler_IsGpuSupported")
def is_gpu_supported(nvpw: Nvpw, call: Call, p: Params) -> None:
    flavour, field, _ = _spelling(call.function)
    nvpw.require_driver(call, flavour, Status.DRIVER_NOT_LOADED if field else Status.INVALID_ARGUMENT)
    gpu = nvpw.gpu(call, p.deviceIndex)
    report_support(call, p, gpu, gpu.device.graphics_profiling)


@handles("NVPW_{}_Profiler_CalcTraceBufferSize")
def calculate_trace_buffer_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    if not _spelling(call.function).queue_field and not (p.maxRangesPerPass and p.avgRangeNameLength):
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given no ranges, or no name length")
    ranges = bounded("maxRangesPerPass", p.maxRangesPerPass)
    size = trace_buffer_size(ranges, bounded("avgRangeNameLength", p.avgRangeNameLength, MAX_STRING))
    p.traceBufferSize = bounded("the trace buffer's size", size, MAX_BYTES)


@handles("NVPW_VKSC_Profiler_CalcPerfmonBufferSize", note="The size for a range is made up.")
def calculate_perfmon_buffer_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    size = bounded("maxRangesPerPass", p.maxRangesPerPass) * _PERFMON_BYTES_PER_RANGE
    p.perfmonBufferGpuSize = bounded("the perfmon buffer's size", size, MAX_BYTES)


@handles("NVPW_VKSC_Profiler_GetDeviceObjectReservation", note="The counts are made up.")
def reserve_device_objects(nvpw: Nvpw, call: Call, p: Params) -> None:
    nvpw.gpu(call, p.deviceIndex)
    p.semaphoreCount, p.fenceCount, p.deviceMemoryCount = 1, bounded("numTraceBuffers", p.numTraceBuffers), 1


@handles("NVPW_VKSC_Profiler_Queue_InitializeRangeCommands", note="It is only checked to come outside a pass.")
def initialize_range_commands(nvpw: Nvpw, call: Call, p: Params) -> None:
    profiler = _profiler(nvpw, call, p)
    if profiler.in_session and profiler.queue.stream:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_OBJECT_STATE, "was given a queue that is in a pass")


@handles(*_on_queue("GetCounterAvailability"))
def get_counter_availability(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    if not p.pCounterAvailabilityImage:
        p.counterAvailabilityImageSize = AVAILABILITY_SIZE
        return None
    gpu, possible = _locate(nvpw, call, p)
    if held_in(call.process, gpu):
        call.flag(rules.AVAILABILITY_IN_SESSION, "came during a session")
    if not gpu.lease.is_free():
        return Status.RESOURCE_UNAVAILABLE
    copy_availability(call, p, gpu, possible)
    return None


@handles(*_on_queue("BeginSession"))
def begin_session(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    if flavour_of(call.function) is Flavour.VKSC:
        ranges, given = p.perfmonBufferGpuSize // _PERFMON_BYTES_PER_RANGE, "a perfmon buffer with room for no range"
    else:
        ranges, given = p.maxRangesPerPass, "maxRangesPerPass 0"
    if not ranges:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, f"was given {given}")
    room = Room(
        bounded("numTraceBuffers", p.numTraceBuffers),
        bounded("traceBufferSize", p.traceBufferSize, MAX_BYTES),
        bounded("maxRangesPerPass", ranges, MAX_ELEMENTS),
    )
    seat, profiler = Seat(call, *_locate(nvpw, call, p)), _profiler(nvpw, call, p)
    profiler.check(call, Event.BEGIN_SESSION)
    if obstacle := access.obstacle_to_session(call, seat.gpu):
        return REFUSALS[obstacle]
    if not (room.trace_buffers and room.trace_bytes):
        call.flag(shared_rules.BAD_VALUE, f"was given {room.trace_buffers} trace buffers of {room.trace_bytes} bytes")
    profiler.begin_session(call, seat, room)
    return None


@handles(*_on_queue("EndSession"))
def end_session(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).end_session(call)
    p.timeoutExpired = False


@handles(*_on_queue("SetConfig"))
def set_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    sessions.set_config(call, p, _profiler(nvpw, call, p), resumable=True)


@handles(*_on_queue("ClearConfig"))
def clear_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).clear_config(call)


@handles(*_on_queue("BeginPass"))
def begin_pass(nvpw: Nvpw, call: Call, p: Params) -> None:
    _profiler(nvpw, call, p).begin_pass(call)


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


@handles(*_PUSHES)
def record_push(nvpw: Nvpw, call: Call, p: Params) -> None:
    name = read_range_name(call, p, Status.INVALID_ARGUMENT)
    nvpw.queues.record(call, _PUSHES[call.function], p[_COMMAND_BUFFER] or _null_command_buffer(call), name)


@handles(*_POPS)
def record_pop(nvpw: Nvpw, call: Call, p: Params) -> None:
    nvpw.queues.record(call, _POPS[call.function], p[_COMMAND_BUFFER] or _null_command_buffer(call), None)


@handles(*_on_queue("DecodeCounters"))
def decode_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    profiler = _profiler(nvpw, call, p)
    profiler.fire(call, Event.DECODE)
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    check_scratch(call, p, image)
    p.numRangesDropped = p.numTraceBytesDropped = p.onePassCollected = p.allPassesCollected = 0
    if profiler.undecoded and not profiler.next_result_is_late(call):
        ended = profiler.decode(call, image)
        p.numRangesDropped, p.numTraceBytesDropped = ended.kept.ranges_dropped, ended.kept.bytes_dropped
        p.onePassCollected, p.allPassesCollected = True, ended.ends_round
        p.pConfigDecoded, p.passIndexDecoded = ended.config_address, ended.position.pass_index


@handles("NVPW_{}_Queue_ServicePendingGpuOperations", "NVPW_VKSC_Profiler_Queue_ServicePendingGpuOperations")
def service_pending_operations(nvpw: Nvpw, call: Call, p: Params) -> None:
    """BeginPass and EndPass each make one operation. Nothing waits for them to be serviced."""
    profiler = _profiler(nvpw, call, p)
    ended_before = profiler.sessions_ended
    p.timeoutExpired = False
    if not profiler.in_session:
        if ended_before:
            return  # The service thread started too late to see its session.
        raise call.refuse(rules.NO_SESSION, Status.INVALID_OBJECT_STATE, "came before any session on this queue")

    def done() -> bool:
        return profiler.sessions_ended > ended_before or 0 < p.numOperations <= profiler.unserviced_operations

    p.timeoutExpired = not call.wait(done, float("inf") if p.timeout == _FOREVER else p.timeout / 1000)
    if profiler.sessions_ended == ended_before:
        profiler.unserviced_operations -= min(p.numOperations or MAX_ELEMENTS, profiler.unserviced_operations)
