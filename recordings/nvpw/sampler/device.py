"""What can be asked with no session open."""

import ctypes as C

from recordings.nvpw.sampler._steps import (
    CHIP,
    CPU,
    KEEP_LATEST,
    PROFILER,
    SAMPLED,
    SM,
    SYS,
    SYSCLK,
    TIMER,
    Config,
    Gpu,
    Image,
    outputs,
)
from recordings.nvpw.steps import enum_name, kind, ok


def case_supported(nv):
    gpu = Gpu(nv)
    params = ok(gpu.call("IsGpuSupported"))
    fields = ("gpuArchitecture", "sli", "vGpu", "confidentialCompute", "cmp", "wsl")
    return {
        "isSupported": bool(params.isSupported),
        **{
            name: enum_name(
                nv, f"NVPW_{name[0].upper()}{name[1:]}SupportLevel", getattr(params, name + "SupportLevel"), "_LEVEL_"
            )
            for name in fields
        },
        "keep_latest": outputs(gpu.call("IsRecordBufferKeepLatestModeSupported"), flags=["isSupported"]),
    }


def case_trigger_sources(nv):
    gpu = Gpu(nv)

    def fetch(room):
        sources = (C.c_uint32 * 8)()
        params = gpu.call("GetSupportedTriggerSources", pTriggerSources=sources, numTriggerSources=room)
        return params.status if params.status != "SUCCESS" else sources[: params.numTriggerSources]

    return {
        "count": outputs(gpu.call("GetSupportedTriggerSources"), "numTriggerSources"),
        "room_for_8": fetch(8),
        "room_for_2": fetch(2),
    }


def case_before_load_driver(nv):
    gpu = Gpu(nv, load=False)
    return {
        **gpu.queries(Config(nv)),
        "BeginSession_V2": gpu.try_begin(1 << 20),
        "EndSession": gpu.call("EndSession").status,
    }


def case_no_session(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    return {**gpu.queries(config), **gpu.session_calls(config, Image(gpu, config))}


def case_record_buffer_size(nv):
    gpu = Gpu(nv)
    small, large = Config(nv, [SYS]), Config(nv, [SYS, SM])
    zero, one, many = (gpu.buffer_size(small, count) for count in (0, 1, 100000))
    return {
        "zero_samples": kind(zero),
        "one_sample": kind(one),
        "grows_with_samples": many > one,
        "grows_with_counters": gpu.buffer_size(large, 100000) > many,
        "no_config_is_larger": gpu.buffer_size(None, 100000) > gpu.buffer_size(large, 100000),
        "profiler_config": kind(gpu.buffer_size(Config(nv, [SYS], activity=PROFILER), 8)),
        "other_chip_config": kind(gpu.buffer_size(Config(nv, [SYS], chip="GA102"), 8)),
    }


def case_begin_arguments(nv):
    gpu = Gpu(nv)
    size = gpu.buffer_size(Config(nv), 1024)
    return {
        "plain": gpu.try_begin(size),
        "first_version": gpu.try_begin(size, function="BeginSession"),
        "keep_latest": gpu.try_begin(size, recordBufferAppendMode=KEEP_LATEST),
        "ranges_0": gpu.try_begin(size, maxNumUndecodedSamplingRanges=0),
        "ranges_2": gpu.try_begin(size, maxNumUndecodedSamplingRanges=2),
        "no_sources": gpu.try_begin(size, numTriggerSources=0),
        "source_0": gpu.try_begin(size, sources=[0]),
        "timer": gpu.try_begin(size, sources=[TIMER], samplingInterval=1000000),
        "cpu_and_timer": gpu.try_begin(size, sources=[CPU, TIMER], samplingInterval=1000000),
        "both_intervals": gpu.try_begin(size, sources=[SYSCLK, TIMER], samplingInterval=1000000),
    }


def case_config_kinds(nv):
    ok(nv.InitializeHost())

    def estimate(config):
        return nv.PeriodicSampler_Config_GetGpuEstimatedSampleSize(**config.where)

    one, two = Config(nv, [SYS, SM]), Config(nv, [SYS], [SM])
    return {
        "create": [
            nv.Device_RawMetricsConfig_Create(activityKind=activity, pChipName=CHIP).status for activity in range(5)
        ],
        "unknown_chip": [
            nv.Device_RawMetricsConfig_Create(activityKind=SAMPLED, pChipName="XX999").status,
            nv.Device_MetricsEvaluator_CalculateScratchBufferSize(pChipName="XX999").status,
        ],
        "passes": [one.passes, two.passes],
        "estimate": [estimate(config).status for config in (one, two)],
        "estimate_is_the_largest_pass": estimate(two).sampleSize
        == max(estimate(Config(nv, [name])).sampleSize for name in (SYS, SM)),
    }
