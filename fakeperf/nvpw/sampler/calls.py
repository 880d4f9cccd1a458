"""The sampler's session calls."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.process import Process
from fakeperf.driver.gpu import Gpu
from fakeperf.nvidia import access
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.dialect import Refusal
from fakeperf.nvidia.images import CounterData
from fakeperf.nvidia.sampler import inputs
from fakeperf.nvidia.sampler.decode import room_for, store
from fakeperf.nvidia.sampler.record_buffer import count, window
from fakeperf.nvidia.sampler.session import Sampler, Setup, Source
from fakeperf.nvidia.sampler.sizes import sample_size
from fakeperf.nvidia.sampler.states import Event
from fakeperf.nvidia.state import Nvidia
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.config.rules import INDEX_PAST_END
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.sampler.devices import chip_of, gpu_of
from fakeperf.nvpw.sampler.images import open_samples
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.support import REFUSALS

_END_TIMESTAMP_REACHED, _ALL_GIVEN_BYTES_READ, _COUNTER_DATA_FULL, _END_OF_RECORDS = range(1, 5)
_INFERRED = "Inferred from the header."
_DIALECT = {
    Refusal.NO_SESSION: Status.INVALID_CONTEXT_STATE,
    Refusal.ALREADY_OPEN: Status.INVALID_OBJECT_STATE,
    Refusal.WRONG_ORDER: Status.INVALID_OBJECT_STATE,
    Refusal.RANGE_UNDECODED: Status.ERROR,
    Refusal.DEVICE_LOST: Status.ERROR,
}


def samplers(process: Process) -> dict[Gpu, Sampler]:
    return {gpu: Sampler(process.computer, gpu, _DIALECT) for gpu in process.state(Nvidia).gpus}


def _sampler(nvpw: Nvpw, call: Call, p: Params) -> Sampler:
    return call.process.state(samplers)[gpu_of(nvpw, call, p)]


def _reader(nvpw: Nvpw, call: Call, p: Params) -> Sampler:
    sampler = _sampler(nvpw, call, p)
    sampler.fire(call, Event.READ)
    return sampler


def _bad_value(call: Call, what: str) -> Answer:
    return call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, f"was given {what}")


def _setup(call: Call, p: Params, gpu: Gpu) -> Setup:
    sources = set(call.memory.read_array(p.pTriggerSources, "I", p.numTriggerSources))
    timers, mode = sources & {Source.SYSCLK, Source.TIME}, getattr(p, "recordBufferAppendMode", 0)
    if p.maxNumUndecodedSamplingRanges != 1:
        raise _bad_value(call, f"maxNumUndecodedSamplingRanges {p.maxNumUndecodedSamplingRanges}, which must be 1")
    if not sources or not sources <= set(Source) or len(timers) > 1:
        raise _bad_value(call, f"the trigger sources {sorted(sources)}: it needs one, and at most one interval")
    if timers and not p.samplingInterval:
        raise _bad_value(call, "samplingInterval 0")
    if not p.recordBufferSize or mode > 1:
        raise _bad_value(call, f"recordBufferSize {p.recordBufferSize} with append mode {mode}")
    interval_ns = p.samplingInterval if timers else 0
    if Source.SYSCLK in timers:
        interval_ns = inputs.interval_of_cycles(gpu, p.samplingInterval)
    return Setup(frozenset(sources), interval_ns, inputs.buffer_size(p.recordBufferSize), keep_latest=bool(mode))


@handles("NVPW_GPU_PeriodicSampler_BeginSession", "NVPW_GPU_PeriodicSampler_BeginSession_V2")
def begin_session(nvpw: Nvpw, call: Call, p: Params) -> None:
    sampler = _sampler(nvpw, call, p)
    setup = _setup(call, p, sampler.gpu)
    sampler.check(call, Event.BEGIN)
    if obstacle := access.obstacle_to_session(call, sampler.gpu):
        raise Answer(REFUSALS[obstacle])
    sampler.begin(call, setup)


@handles("NVPW_GPU_PeriodicSampler_EndSession")
def end_session(nvpw: Nvpw, call: Call, p: Params) -> None:
    _sampler(nvpw, call, p).end(call)


@handles("NVPW_GPU_PeriodicSampler_SetConfig")
def set_config(nvpw: Nvpw, call: Call, p: Params) -> None:
    sampler = _sampler(nvpw, call, p)
    sampler.check(call, Event.SET_CONFIG)
    config = inputs.read_config(call, sampler.gpu, p.pConfig, p.configSize)
    if p.passIndex >= len(config.passes):
        message = f"was given passIndex {p.passIndex}, and there are {len(config.passes)} passes"
        raise call.refuse(INDEX_PAST_END, Status.INVALID_ARGUMENT, message)
    size = sample_size(chip_of(nvpw, sampler.gpu, config.catalog), config, p.passIndex)
    sampler.configure(call, config, p.passIndex, size)


@handles("NVPW_GPU_PeriodicSampler_StartSampling")
def start_sampling(nvpw: Nvpw, call: Call, p: Params) -> None:
    _sampler(nvpw, call, p).start(call)


@handles("NVPW_GPU_PeriodicSampler_StopSampling")
def stop_sampling(nvpw: Nvpw, call: Call, p: Params) -> None:
    _sampler(nvpw, call, p).stop(call)


@handles("NVPW_GPU_PeriodicSampler_CpuTrigger")
def cpu_trigger(nvpw: Nvpw, call: Call, p: Params) -> None:
    _sampler(nvpw, call, p).trigger(call)


@handles("NVPW_GPU_PeriodicSampler_GetGpuTimestamp")
def get_gpu_timestamp(nvpw: Nvpw, call: Call, p: Params) -> None:
    _reader(nvpw, call, p)
    p.timestamp = max(nvpw.computer.clock.now_ns, 0)


@handles("NVPW_GPU_PeriodicSampler_GetRecordBufferStatus")
def get_status(nvpw: Nvpw, call: Call, p: Params) -> None:
    sampler = _reader(nvpw, call, p)
    sampler.poll(call, "status")
    p.totalSize, p.usedSize, p.overflow = sampler.buffer.size, sampler.buffer.used_bytes, sampler.buffer.overflow


@handles("NVPW_GPU_PeriodicSampler_GetRecordBufferStatus_V2")
def get_status_v2(nvpw: Nvpw, call: Call, p: Params) -> None:
    sampler = _reader(nvpw, call, p)
    sampler.poll(call, "status")
    buffer = sampler.buffer
    p.totalSize = buffer.size
    if p.queryNumUnreadBytes:
        p.numUnreadBytes = buffer.used_bytes
    if p.queryOverflow:
        p.overflow = buffer.overflow
    if p.queryWriteOffset:
        p.writeOffset = buffer.offset(buffer.written)
    if p.queryReadOffset:
        p.readOffset = buffer.offset(buffer.read)


@handles("NVPW_GPU_PeriodicSampler_AcknowledgeRecordBuffer")
def acknowledge(nvpw: Nvpw, call: Call, p: Params) -> None:
    buffer = _reader(nvpw, call, p).buffer
    if p.numBytes > buffer.used_bytes:
        raise _bad_value(call, f"{p.numBytes} bytes to free, and {buffer.used_bytes} are in use")
    buffer.free(p.numBytes // buffer.record_size)


@handles("NVPW_GPU_PeriodicSampler_SetRecordBufferReadOffset", note=_INFERRED)
def set_read_offset(nvpw: Nvpw, call: Call, p: Params) -> None:
    buffer = _reader(nvpw, call, p).buffer
    if p.readOffset >= buffer.size:
        raise _bad_value(call, f"the offset {p.readOffset} in a buffer of {buffer.size} bytes")
    buffer.seek(p.readOffset)


def _begin_decode(nvpw: Nvpw, call: Call, p: Params) -> tuple[Sampler, CounterData]:
    sampler, image = _reader(nvpw, call, p), open_samples(call, p)
    inputs.check_made_for(call, sampler.gpu, "counter data image", image.shape.chip)
    sampler.need_device(call)
    sampler.poll(call, "decode")
    return sampler, image


def _consume(sampler: Sampler, records: int) -> bool:
    """Whether these were the last records of a stopped range."""
    sampler.buffer.read += records
    finished = bool(records) and sampler.range_undecoded and sampler.buffer.read == sampler.buffer.written
    sampler.range_undecoded &= not finished
    return finished


@handles("NVPW_GPU_PeriodicSampler_DecodeCounters", "NVPW_GPU_PeriodicSampler_DecodeCounters_V2")
def decode(nvpw: Nvpw, call: Call, p: Params) -> None:
    if call.function.endswith("_V2") and p.numRangesToDecode != 1:
        call.flag(shared_rules.BAD_VALUE, f"was given numRangesToDecode {p.numRangesToDecode}, which must be 1")
    sampler, image = _begin_decode(nvpw, call, p)
    buffer = sampler.buffer
    room = room_for(image, unread := buffer.unread())
    kept = unread if room is None else window(unread, 0, room)
    consumed = count(kept if getattr(p, "doNotDropSamples", False) else unread)
    store(call, sampler, image, kept, zero_start=False)
    p.numRangesDecoded = int(_consume(sampler, consumed))
    buffer.free(buffer.read - buffer.freed)
    p.recordBufferOverflow, p.numSamplesMerged = buffer.overflow, 0
    p.numSamplesDropped = min(consumed - count(kept), inputs.LARGEST_BUFFER)


@handles("NVPW_GPU_PeriodicSampler_DecodeCounters_V3", note="Decoding by timestamp is inferred from the header.")
def decode_v3(nvpw: Nvpw, call: Call, p: Params) -> None:
    start, end = p.readStartpointTimestamp, p.readEndpointTimestamp
    _sampler(nvpw, call, p).check(call, Event.READ)
    if bool(p.numBytesToRead) == bool(start or end):
        raise _bad_value(call, f"{p.numBytesToRead} bytes and the times {start} to {end}: it takes one or the other")
    if not p.numBytesToRead and start >= end:
        raise _bad_value(call, f"the start time {start}, which is not before the end time {end}")
    sampler, image = _begin_decode(nvpw, call, p)
    unread = sampler.buffer.unread()
    skipped, limits = sum(run.ended_by(start - 1) for run in unread), {}
    if p.numBytesToRead:
        limits[_ALL_GIVEN_BYTES_READ] = p.numBytesToRead // sampler.buffer.record_size
    limits[_END_OF_RECORDS] = count(unread)
    if end:
        limits[_END_TIMESTAMP_REACHED] = sum(run.ended_by(end) for run in unread)
    if (room := room_for(image, window(unread, skipped, count(unread)))) is not None:
        limits[_COUNTER_DATA_FULL] = skipped + room
    p.decodeStopReason = min(limits, key=limits.__getitem__)
    consumed = limits[p.decodeStopReason]
    store(call, sampler, image, window(unread, skipped, consumed), zero_start=not start)
    _consume(sampler, consumed)
    p.numSamplesMerged, p.numBytesConsumed = 0, consumed * sampler.buffer.record_size
