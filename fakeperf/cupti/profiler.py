"""The range profiler as CUPTI spells it, for user ranges. CUPTI decodes each pass as it ends."""

import math

from fakeperf.abi.memory import bounded
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.cupti.library import CudaContext, Cupti, handles
from fakeperf.cupti.status import Result
from fakeperf.driver.seat import Seat, first_free
from fakeperf.nvidia import access
from fakeperf.nvidia.images import open_counter_data
from fakeperf.nvidia.profiler.rules import SESSION_ALREADY_OPEN
from fakeperf.nvidia.profiler.states import Event
from fakeperf.nvidia.profiler.trace_buffer import Room
from fakeperf.nvidia.rules import BAD_VALUE
from fakeperf.nvidia.structs import data_images, sessions
from fakeperf.nvidia.structs.params import Params

_REFUSALS = {
    Preset.OLD_DRIVER: Result.NOT_COMPATIBLE,
    Preset.UNSUPPORTED_GPU: Result.NOT_SUPPORTED,
    Preset.VGPU: Result.VIRTUALIZED_DEVICE_NOT_SUPPORTED,
    Preset.MIG: Result.MIG_DEVICE_NOT_SUPPORTED,
    Preset.NO_PERMISSION: Result.INSUFFICIENT_PRIVILEGES,
    Preset.COUNTERS_BUSY: Result.HARDWARE_BUSY,
}
_AUTO_RANGE, _USER_RANGE = 1, 2
_APPLICATION_REPLAY, _KERNEL_REPLAY, _USER_REPLAY = 1, 2, 3


def _context(cupti: Cupti, call: Call, p: Params) -> CudaContext:
    """As measured, a null ctx is overwritten with the current context."""
    context = cupti.context(call, p.ctx)
    p.ctx = p.ctx or context.shown_handle
    return context


def _context_to_begin(cupti: Cupti, call: Call, handle: int, chip: str) -> CudaContext:
    """While a GPU with the image's chip is free, a session that is open need not be this context's."""
    elsewhere = bool(cupti.free_gpus(chip))
    current = cupti.current.of(call.thread)
    busy = current is not None and current.in_session
    if handle or not (current and busy and elsewhere):
        return cupti.context(call, handle, is_new=busy and elsewhere)
    if current.queue.thread == call.thread:
        guess = "the thread may have made another GPU's context current; give each call its ctx"
        call.flag(SESSION_ALREADY_OPEN, "was given a null ctx by a thread that has a session", guess=guess)
    return cupti.new_unnamed(call)


@handles("cuptiProfilerBeginSession", note="Auto ranges and kernel replay need kernels, and answer NOT_SUPPORTED.")
def begin_session(cupti: Cupti, call: Call, p: Params) -> Result | None:
    cupti.require_initialized(call)
    if p.range == _AUTO_RANGE or p.replayMode == _KERNEL_REPLAY:
        return Result.NOT_SUPPORTED
    if p.range != _USER_RANGE or p.replayMode not in (_APPLICATION_REPLAY, _USER_REPLAY) or not p.maxRangesPerPass:
        message = f"was given range {p.range}, replayMode {p.replayMode} and maxRangesPerPass {p.maxRangesPerPass}"
        raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, message)
    if p.maxLaunchesPerPass < p.maxRangesPerPass:
        call.flag(BAD_VALUE, f"was given maxLaunchesPerPass {p.maxLaunchesPerPass} for {p.maxRangesPerPass} ranges")
    room = Room(math.inf, math.inf, bounded("maxRangesPerPass", p.maxRangesPerPass))
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    data_images.check_scratch(call, p, image)
    context = _context_to_begin(cupti, call, p.ctx, image.shape.chip)
    # Before the order is checked: in the real library, later passes land in a refused second call's image.
    context.image = (p.pCounterDataImage, p.counterDataImageSize)
    context.check(call, Event.BEGIN_SESSION)
    possible = cupti.possible_gpus(context)
    gpu = first_free([gpu for gpu in possible if gpu.device.chip == image.shape.chip] or possible)
    if obstacle := access.obstacle_to_session(call, gpu):
        return _REFUSALS[obstacle]
    context.begin_session(call, Seat(call, gpu, possible), room)
    context.application_replay, context.explicit = p.replayMode == _APPLICATION_REPLAY, cupti.is_named(p.ctx)
    p.ctx = p.ctx or context.shown_handle
    cupti.note_session(call, context)
    context.accepts(call, image)
    return None


@handles("cuptiProfilerEndSession")
def end_session(cupti: Cupti, call: Call, p: Params) -> None:
    named = cupti.is_named(p.ctx)
    _context(cupti, call, p).end_session(call)
    # A thread that began several sessions with a null ctx goes back to one that is still open.
    if not named and (remaining := cupti.unnamed_session_of(call)):
        cupti.current.make_current(call.thread, remaining)


@handles("cuptiProfilerSetConfig")
def set_config(cupti: Cupti, call: Call, p: Params) -> None:
    context = _context(cupti, call, p)
    sessions.set_config(call, p, context, resumable=context.application_replay)


@handles("cuptiProfilerUnsetConfig")
def unset_config(cupti: Cupti, call: Call, p: Params) -> None:
    _context(cupti, call, p).clear_config(call)


@handles("cuptiProfilerBeginPass")
def begin_pass(cupti: Cupti, call: Call, p: Params) -> None:
    _context(cupti, call, p).begin_pass(call)


def _decode_all(call: Call, context: CudaContext) -> None:
    while context.undecoded:
        context.decode(call, open_counter_data(call, *context.image))


@handles("cuptiProfilerEndPass")
def end_pass(cupti: Cupti, call: Call, p: Params) -> None:
    context = _context(cupti, call, p)
    progress = context.end_pass(call)
    # As measured, a pass that cannot be decoded has ended all the same.
    _decode_all(call, context)
    (p.passIndex, p.targetNestingLevel), p.allPassesSubmitted = progress


@handles("cuptiProfilerFlushCounterData")
def flush(cupti: Cupti, call: Call, p: Params) -> None:
    context = _context(cupti, call, p)
    context.fire(call, Event.DECODE)
    _decode_all(call, context)
    # The real library's counts stay 0 even when ranges were lost.
    p.numRangesDropped = p.numTraceBytesDropped = 0


@handles("cuptiProfilerIsPassCollected", note="In a session it always answers INVALID_PARAMETER, as measured.")
def is_pass_collected(cupti: Cupti, call: Call, p: Params) -> None:
    _context(cupti, call, p).fire(call, Event.DECODE)
    raise Answer(Result.INVALID_PARAMETER)


@handles("cuptiProfilerEnableProfiling", "cuptiProfilerDisableProfiling", note="They only need a session.")
def switch_profiling(cupti: Cupti, call: Call, p: Params) -> None:
    """They select the kernels of auto ranges, which user ranges do not depend on."""
    _context(cupti, call, p).fire(call, Event.DECODE)


@handles("cuptiProfilerPushRange")
def push_range(cupti: Cupti, call: Call, p: Params) -> None:
    _context(cupti, call, p).push(call, sessions.read_range_name(call, p, refusal=None))


@handles("cuptiProfilerPopRange")
def pop_range(cupti: Cupti, call: Call, p: Params) -> None:
    _context(cupti, call, p).pop(call)
