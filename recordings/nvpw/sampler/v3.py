"""The calls that only the 2025 headers have."""

from recordings.nvpw.sampler._steps import Config, Gpu, Image
from recordings.nvpw.steps import enum_name, ok


def unread(gpu):
    return ok(
        gpu.call(
            "GetRecordBufferStatus_V2", queryNumUnreadBytes=1, queryOverflow=1, queryWriteOffset=1, queryReadOffset=1
        )
    )


def state(gpu):
    params = unread(gpu)
    return {
        "unread": params.numUnreadBytes > 0,
        "read_at_write": params.readOffset == params.writeOffset,
        "overflow": bool(params.overflow),
    }


def case_decode_and_acknowledge(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    image = Image(gpu, config)
    with gpu.session(config):
        gpu.sample(4)
        seen, count = {"stopped": state(gpu)}, unread(gpu).numUnreadBytes
        params = ok(gpu.call("DecodeCounters_V3", numBytesToRead=count, **image.where))
        seen.update(
            reason=enum_name(nv, "NVPW_GPU_PeriodicSampler_DecodeStopReason", params.decodeStopReason, "_REASON_"),
            merged=params.numSamplesMerged,
            consumed_all=params.numBytesConsumed == count,
            decoded=state(gpu),
        )
        seen.update(
            acknowledge=gpu.call("AcknowledgeRecordBuffer", numBytes=params.numBytesConsumed).status,
            acknowledged=state(gpu),
        )
    return {**seen, **image.summary()}


def case_no_session(nv):
    gpu = Gpu(nv)
    image = Image(gpu, Config(nv))
    return {
        **{
            short: gpu.call(short).status
            for short in (
                "GetRecordBufferStatus_V2",
                "GetGpuTimestamp",
                "AcknowledgeRecordBuffer",
                "SetRecordBufferReadOffset",
            )
        },
        "DecodeCounters_V3": gpu.call("DecodeCounters_V3", numBytesToRead=32, **image.where).status,
    }
