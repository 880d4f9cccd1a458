"""From Enable to Disable."""

from fakeperf.core.call import Answer, Call
from fakeperf.cupti.host.chips import require_support
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.modes import REFUSALS
from fakeperf.cupti.sampling import rules
from fakeperf.cupti.sampling.session import PmSamplingObject, sampler_of
from fakeperf.cupti.status import Result
from fakeperf.driver.contexts import Contexts
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.seat import held_in
from fakeperf.nvidia import access
from fakeperf.nvidia.catalog import PLACEHOLDER, Chip, Family
from fakeperf.nvidia.images import CounterData
from fakeperf.nvidia.profiler.rules import AVAILABILITY_IN_SESSION
from fakeperf.nvidia.rules import BAD_VALUE, DEVICE_INDEX
from fakeperf.nvidia.sampler import inputs
from fakeperf.nvidia.sampler.decode import room_for, store
from fakeperf.nvidia.sampler.record_buffer import count, window
from fakeperf.nvidia.sampler.session import Setup, Source
from fakeperf.nvidia.sampler.sizes import sample_size
from fakeperf.nvidia.sampler.states import Event
from fakeperf.nvidia.structs.params import EXACT_PARAMS, Params
from fakeperf.nvidia.structs.sessions import AVAILABILITY_SIZE, copy_availability

_TRIGGERS = (Source.SYSCLK, Source.TIME)
"""By CUpti_PmSampling_TriggerMode."""
_OTHER, _COUNTER_DATA_FULL, _END_OF_RECORDS = range(3)
_FIRST_SAMPLE_LEAD_NS = 160_000_000
"""As on an H100."""
_KEEPS_LATEST_FROM, _HAS_TIME_TRIGGER_FROM = (8, 0), (8, 6)
"""Compute capabilities."""


def _gpu(cupti: Cupti, call: Call, p: Params) -> Gpu:
    gpus = call.process.state(Contexts).visible_gpus(call)
    if not gpus:
        raise Answer(Result.INVALID_PARAMETER)
    cupti.require_initialized(call)
    if p.deviceIndex >= len(gpus):
        message = f"was given deviceIndex {p.deviceIndex}, and CUDA sees {len(gpus)} devices"
        raise call.refuse(DEVICE_INDEX, Result.INVALID_PARAMETER, message)
    return gpus[int(p.deviceIndex)]


def _chip(cupti: Cupti, gpu: Gpu) -> Chip:
    chip = cupti.nvidia.catalogs.newest.chip(gpu.device.chip)
    if chip is None or not chip.sample_bytes:
        raise Answer(Result.NOT_SUPPORTED)
    require_support(chip, Family.GRAPHICS)
    return chip


@handles("cuptiPmSamplingGetCounterAvailability", takes=EXACT_PARAMS)
def get_counter_availability(cupti: Cupti, call: Call, p: Params) -> None:
    gpu = _gpu(cupti, call, p)
    if not p.pCounterAvailabilityImage:
        p.counterAvailabilityImageSize = AVAILABILITY_SIZE
    elif held_in(call.process, gpu):
        raise call.refuse(AVAILABILITY_IN_SESSION, Result.INVALID_PARAMETER, "came during a session")
    elif obstacle := access.obstacle(call, gpu):
        raise Answer(REFUSALS[obstacle])
    else:
        copy_availability(call, p, gpu)


@handles("cuptiPmSamplingEnable", takes=EXACT_PARAMS)
def enable(cupti: Cupti, call: Call, p: Params) -> None:
    gpu = _gpu(cupti, call, p)
    if any(isinstance(session, PmSamplingObject) and session.gpu is gpu for session in call.process.sessions):
        raise call.refuse(rules.ALREADY_ENABLED, Result.INVALID_OPERATION, f"came again for the {gpu.device.name}")
    if obstacle := access.obstacle_to_session(call, gpu):
        raise Answer(REFUSALS[obstacle])
    sampler = PmSamplingObject(cupti.nvidia.computer, gpu, _chip(cupti, gpu))
    sampler.begin(call, Setup())
    # An object that is never disabled is reported as an open session.
    p.pPmSamplingObject = call.new_handle(sampler, must_destroy=False)


@handles("cuptiPmSamplingDisable", takes=EXACT_PARAMS)
def disable(cupti: Cupti, call: Call, p: Params) -> None:
    sampler_of(call, p, Result.INVALID_PARAMETER).end(call)
    call.destroy_handle(p.pPmSamplingObject)


def _setup(call: Call, p: Params, gpu: Gpu) -> Setup:
    allowed = {
        "triggerMode": p.triggerMode in range(len(_TRIGGERS)),
        "hwBufferAppendMode": p.hwBufferAppendMode in (False, True),
        "samplingInterval": p.samplingInterval,
        "hardwareBufferSize": p.hardwareBufferSize,
    }
    for field, is_allowed in allowed.items():
        if not is_allowed:
            raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, f"was given {field} {getattr(p, field)}")
    source, keep_latest = _TRIGGERS[p.triggerMode], bool(p.hwBufferAppendMode)
    by_time, capability = source is Source.TIME, gpu.device.compute_capability or (0, 0)
    if (by_time and capability < _HAS_TIME_TRIGGER_FROM) or (keep_latest and capability < _KEEPS_LATEST_FROM):
        raise Answer(Result.NOT_SUPPORTED)
    interval_ns = p.samplingInterval if by_time else inputs.interval_of_cycles(gpu, p.samplingInterval)
    size = inputs.buffer_size(p.hardwareBufferSize)
    return Setup(frozenset([source]), interval_ns, size, keep_latest, _FIRST_SAMPLE_LEAD_NS)


@handles("cuptiPmSamplingSetConfig", takes=EXACT_PARAMS)
def set_config(cupti: Cupti, call: Call, p: Params) -> None:
    sampler = sampler_of(call, p, Result.INVALID_PARAMETER)
    sampler.check(call, Event.SET_CONFIG)
    config = inputs.read_config(call, sampler.gpu, p.pConfig, p.configSize)
    if (passes := len(config.passes)) > 1:
        raise call.refuse(rules.SEVERAL_PASSES, Result.NOT_SUPPORTED, f"was given a config of {passes} passes")
    setup = _setup(call, p, sampler.gpu)
    sampler.need_device(call)
    sampler.setup = setup
    sampler.configure(call, config, 0, sample_size(sampler.chip, config, 0))


@handles("cuptiPmSamplingStart", takes=EXACT_PARAMS)
def start(cupti: Cupti, call: Call, p: Params) -> None:
    sampler_of(call, p).start(call)


@handles("cuptiPmSamplingStop", takes=EXACT_PARAMS)
def stop(cupti: Cupti, call: Call, p: Params) -> None:
    sampler_of(call, p).stop(call)


def _check_counters(call: Call, sampler: PmSamplingObject, image: CounterData) -> None:
    if lacking := image.shape.counters.keys() - {*sampler.counters, PLACEHOLDER}:
        call.flag(rules.NOT_SAMPLED, f"was given an image with {len(lacking)} raw counters that the config lacks")


@handles("cuptiPmSamplingDecodeData", takes=EXACT_PARAMS)
def decode_data(cupti: Cupti, call: Call, p: Params) -> Result | None:
    sampler = sampler_of(call, p)
    sampler.fire(call, Event.READ)
    image = inputs.open_samples(call, p.pCounterDataImage, p.counterDataImageSize)
    inputs.check_made_for(call, sampler.gpu, "counter data image", image.shape.chip)
    sampler.need_device(call)
    sampler.poll(call, "decode")
    buffer = sampler.buffer
    p.decodeStopReason, p.overflow = _OTHER, buffer.overflow
    if buffer.overflow:
        # As measured, the records from before the overflow are not given either.
        return Result.OUT_OF_MEMORY
    if unread := buffer.unread():
        _check_counters(call, sampler, image)
    room = room_for(image, unread)
    kept = unread if room is None else window(unread, 0, room)
    store(call, sampler, image, kept, zero_start=False)
    buffer.free(count(kept))
    if buffer.overwritten:
        # As measured, it gives the latest samples and fails all the same.
        buffer.overwritten = 0
        return Result.UNKNOWN
    p.decodeStopReason = _COUNTER_DATA_FULL if count(kept) < count(unread) else _END_OF_RECORDS
    return None
