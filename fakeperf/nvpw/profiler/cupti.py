"""The range profiler as CUPTI spells it, for user ranges. CUPTI decodes each pass as it ends."""

import math
from enum import IntEnum

from fakeperf.abi.memory import bounded
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.model.computer import Computer, GpuAssignment
from fakeperf.model.device import Gpu, Vendor
from fakeperf.model.submission import Submissions
from fakeperf.nvpw import access
from fakeperf.nvpw import rules as shared_rules
from fakeperf.nvpw.catalog import Family
from fakeperf.nvpw.images import open_counter_data
from fakeperf.nvpw.library import Flavour, Nvpw
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.profiler import data_images, rules
from fakeperf.nvpw.profiler.session import RangeProfiler, check_own_session, read_range_name
from fakeperf.nvpw.profiler.states import Dialect, Event, State
from fakeperf.nvpw.profiler.trace_buffer import Room
from fakeperf.nvpw.registry import Handler, handles, handles_plain


class Result(IntEnum):
    INVALID_PARAMETER = 1
    INVALID_DEVICE = 2
    INVALID_OPERATION = 7
    API_NOT_IMPLEMENTED = 11
    NOT_COMPATIBLE = 14
    NOT_INITIALIZED = 15
    HARDWARE_BUSY = 26
    NOT_SUPPORTED = 27
    VIRTUALIZED_DEVICE_NOT_SUPPORTED = 33
    INSUFFICIENT_PRIVILEGES = 35
    MIG_DEVICE_NOT_SUPPORTED = 43
    UNKNOWN = 999


_DIALECT = Dialect(
    wrong_order=Result.UNKNOWN,
    no_session=Result.UNKNOWN,
    no_session_exceptions={},
    after_session=Result.INVALID_OPERATION,
    already_open=Result.INVALID_PARAMETER,
    range_before_any_config=Result.INVALID_PARAMETER,
    wrong_image=Result.UNKNOWN,
    device_lost=Result.UNKNOWN,
)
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
_UNSUPPORTED, _DISABLED, _SUPPORTED = 1, 2, 3


class _Context(RangeProfiler):
    image: tuple[int, int]
    """The address and size of the image that BeginSession was given."""
    application_replay = False
    explicit = False
    """Whether its session was begun with a non-null ctx."""


class _Cupti:
    def __init__(self, computer: Computer) -> None:
        self.initialized = False
        self.gpus = GpuAssignment(computer.gpus_of(Vendor.NVIDIA))
        self.contexts: dict[int, _Context] = {}
        self.current = 0
        """The context that a null ctx stands for: the last one named, or 0 until one is."""


def _context_key(call: Call, p: Params) -> int:
    cupti = call.process.library(_Cupti)
    if p.ctx and not cupti.current and 0 in cupti.contexts:
        # The first context to be named is the one that null has stood for.
        cupti.contexts[p.ctx] = cupti.contexts.pop(0)
        cupti.gpus.rename(0, p.ctx)
    cupti.current = p.ctx or cupti.current
    return cupti.current


def _context(nvpw: Nvpw, call: Call, p: Params) -> _Context:
    key, contexts = _context_key(call, p), call.process.library(_Cupti).contexts
    if key not in contexts:
        # Submissions of its own, since the command buffers of graphics APIs never run in a CUDA context.
        contexts[key] = _Context(nvpw, Submissions(nvpw.computer), key, Family.COMPUTE, _DIALECT)
    context = contexts[key]
    if context.explicit and not p.ctx and context.state is not State.NO_SESSION:
        call.flag(rules.CONTEXT_UNSET, "was given a null ctx")
    return context


def _require_initialized(call: Call) -> None:
    if not call.process.library(_Cupti).initialized:
        raise call.refuse(shared_rules.NOT_INITIALIZED, Result.NOT_INITIALIZED, "came before cuptiProfilerInitialize")


def _gpu(call: Call, p: Params) -> Gpu:
    _require_initialized(call)
    gpu = call.process.library(_Cupti).gpus.gpu_for(_context_key(call, p))
    assert gpu is not None  # Initialize fails without one.
    return gpu


@handles_plain("cuptiGetResultString")
def get_result_string(nvpw: Nvpw, call: Call, result: int, text: int) -> Result | None:
    name = call.surface.status_names.get(result)
    call.memory.write_value(text, "P", call.memory.constant_text(name or "<unknown>"))
    return None if name else Result.INVALID_PARAMETER


@handles("cuptiProfilerInitialize")
def initialize(nvpw: Nvpw, call: Call, p: Params) -> Result | None:
    if not nvpw.installed_gpus:
        return Result.UNKNOWN
    call.process.library(_Cupti).initialized = nvpw.target_initialized = True
    nvpw.drivers.add(Flavour.CUDA)
    return None


@handles("cuptiProfilerDeInitialize")
def deinitialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    call.process.library(_Cupti).initialized = False


def _once_initialized(handler: Handler) -> Handler:
    def checked(nvpw: Nvpw, call: Call, p: Params) -> int | None:
        _require_initialized(call)
        return handler(nvpw, call, p)

    return checked


handles("cuptiProfilerCounterDataImageCalculateSize")(_once_initialized(data_images.calculate_size))
handles("cuptiProfilerCounterDataImageInitialize")(_once_initialized(data_images.initialize))
handles("cuptiProfilerCounterDataImageCalculateScratchBufferSize")(
    _once_initialized(data_images.calculate_scratch_size)
)
handles("cuptiProfilerCounterDataImageInitializeScratchBuffer")(_once_initialized(data_images.initialize_scratch))


@handles("cuptiProfilerDeviceSupported")
def device_supported(nvpw: Nvpw, call: Call, p: Params) -> None:
    _require_initialized(call)
    if not 0 <= p.cuDevice < len(nvpw.gpus):
        raise call.refuse(shared_rules.DEVICE_INDEX, Result.INVALID_DEVICE, f"was given cuDevice {p.cuDevice}")
    index = nvpw.gpus[p.cuDevice].index
    p.architecture = _UNSUPPORTED if call.preset(Preset.UNSUPPORTED_GPU, index) else _SUPPORTED
    p.vGpu = _DISABLED if call.preset(Preset.VGPU, index) else _SUPPORTED
    p.sli = p.confidentialCompute = p.cmp = p.wsl = p.sku = _SUPPORTED
    p.isSupported = min(p.architecture, p.vGpu)


@handles("cuptiProfilerGetCounterAvailability")
def get_counter_availability(nvpw: Nvpw, call: Call, p: Params) -> Result | None:
    gpu = _gpu(call, p)
    if not p.pCounterAvailabilityImage:
        p.counterAvailabilityImageSize = access.AVAILABILITY_SIZE
    elif gpu.owner in call.process.sessions:
        raise call.refuse(rules.AVAILABILITY_IN_SESSION, Result.INVALID_PARAMETER, "came during a session")
    elif gpu.owner is not None:
        return Result.HARDWARE_BUSY
    else:
        access.copy_availability(call, p, gpu)
    return None


@handles("cuptiProfilerBeginSession", note="Auto ranges and kernel replay need kernels, and answer NOT_SUPPORTED.")
def begin_session(nvpw: Nvpw, call: Call, p: Params) -> Result | None:
    gpu, context = _gpu(call, p), _context(nvpw, call, p)
    if p.range == _AUTO_RANGE or p.replayMode == _KERNEL_REPLAY:
        return Result.NOT_SUPPORTED
    if p.range != _USER_RANGE or p.replayMode not in (_APPLICATION_REPLAY, _USER_REPLAY) or not p.maxRangesPerPass:
        message = f"was given range {p.range}, replayMode {p.replayMode} and maxRangesPerPass {p.maxRangesPerPass}"
        raise call.refuse(shared_rules.BAD_VALUE, Result.INVALID_PARAMETER, message)
    room = Room(math.inf, math.inf, bounded("maxRangesPerPass", p.maxRangesPerPass))
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    data_images.check_scratch(call, p, image)
    # Before the order is checked: in the real library, later passes land in a refused second call's image.
    context.image = (p.pCounterDataImage, p.counterDataImageSize)
    context.admit(call, Event.BEGIN_SESSION)
    check_own_session(call, gpu)
    if obstacle := access.obstacle(call, gpu):
        return _REFUSALS[obstacle]
    context.begin_session(call, gpu, room)
    context.application_replay, context.explicit = p.replayMode == _APPLICATION_REPLAY, bool(p.ctx)
    context.accepts(call, image)
    return None


@handles("cuptiProfilerEndSession")
def end_session(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).end_session(call)


@handles("cuptiProfilerSetConfig")
def set_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(nvpw, call, p)
    context.set_config(call, p, resumable=context.application_replay)


@handles("cuptiProfilerUnsetConfig")
def unset_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).clear_config(call)


@handles("cuptiProfilerBeginPass")
def begin_pass(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).begin_pass(call, Result.UNKNOWN)


def _decode_all(call: Call, context: _Context) -> None:
    while context.undecoded:
        context.decode(call, open_counter_data(call, *context.image))


@handles("cuptiProfilerEndPass")
def end_pass(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(nvpw, call, p)
    progress = context.end_pass(call)
    _decode_all(call, context)
    (p.passIndex, p.targetNestingLevel), p.allPassesSubmitted = progress


@handles("cuptiProfilerFlushCounterData")
def flush(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(nvpw, call, p)
    context.admit(call, Event.DECODE)
    _decode_all(call, context)
    # The real library's counts stay 0 even when ranges were lost.
    p.numRangesDropped = p.numTraceBytesDropped = 0


@handles("cuptiProfilerIsPassCollected", note="In a session it always answers INVALID_PARAMETER, as measured.")
def is_pass_collected(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).admit(call, Event.DECODE)
    raise Answer(Result.INVALID_PARAMETER)


@handles("cuptiProfilerEnableProfiling", "cuptiProfilerDisableProfiling", note="They only need a session.")
def switch_profiling(nvpw: Nvpw, call: Call, p: Params) -> None:
    """They select the kernels of auto ranges, which user ranges do not depend on."""
    _context(nvpw, call, p).admit(call, Event.DECODE)


@handles("cuptiProfilerPushRange")
def push_range(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).push(call, read_range_name(call, p, refusal=None))


@handles("cuptiProfilerPopRange")
def pop_range(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(nvpw, call, p).pop(call)
