"""The profiler's other half: one metric over time, from NVPW's periodic sampler."""

import ctypes
from contextlib import contextmanager
from functools import partial

from frame_profiler import nvpw

from fakeperf.binding import buffer
from fakeperf.nvpw import client

SAMPLED_ACTIVITY, TIMER, MAX_SAMPLES = 2, 3, 256


@contextmanager
def monitor(metric, interval_ms):
    """Gives a function that returns the values sampled so far."""
    with nvpw() as (nv, chip), client.Evaluator(nv, chip, "Device") as evaluator:

        def sampler(verb, **fields):
            return getattr(nv, f"GPU_PeriodicSampler_{verb}")(deviceIndex=0, **fields)

        config, prefix, _ = client.configure(nv, evaluator, [metric], activity=SAMPLED_ACTIVITY)
        options = nv.struct(
            "NVPW_GPU_PeriodicSampler_CounterDataImageOptions",
            pCounterDataPrefix=prefix,
            counterDataPrefixSize=len(prefix),
            maxSamples=MAX_SAMPLES,
        )
        size = sampler("CounterDataImage_CalculateSize", pOptions=options).counterDataImageSize
        image = {"pCounterDataImage": buffer(size), "counterDataImageSize": size}
        sampler("CounterDataImage_Initialize", pOptions=options, **image)
        sampler(
            "BeginSession",
            maxNumUndecodedSamplingRanges=1,
            pTriggerSources=ctypes.c_uint32(TIMER),
            numTriggerSources=1,
            samplingInterval=interval_ms * 1_000_000,
            recordBufferSize=1 << 20,
        )
        try:
            sampler("SetConfig", pConfig=config, configSize=len(config))
            sampler("StartSampling")
            yield partial(_read, nv, sampler, evaluator, metric, image)
        finally:
            sampler("EndSession")


def _read(nv, sampler, evaluator, metric, image):
    sampler("DecodeCounters_V2", numRangesToDecode=1, **image)
    nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=evaluator.handle, **image)
    requests, value, values = evaluator.requests([metric]), ctypes.c_double(), []
    for index in range(nv.PeriodicSampler_CounterData_GetInfo(**image).numCompletedRanges):
        nv.MetricsEvaluator_EvaluateToGpuValues(rangeIndex=index, pMetricValues=value, **requests, **image)
        values.append(value.value)
    return values
