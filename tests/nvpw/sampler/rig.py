"""A periodic sampler with a config and an image. Calls return their params, unchecked."""

import ctypes

from fakeperf.binding import buffer, text
from fakeperf.nvpw import client
from tests.support import status

TIME = "gpu__time_duration.sum"
CPU, SYSCLK, TIMER = 1, 2, 3
SAMPLED = 2
MS = 1_000_000


class Sampler:
    def __init__(self, machine, groups=([TIME],), device=0, samples=16, circular=False):
        self.nv, self.device, self.metrics = machine.binding(), device, [name for group in groups for name in group]
        client.start_vulkan(self.nv)
        self.chip = text(self.nv.Device_GetNames(deviceIndex=device).pChipName)
        with client.Evaluator(self.nv, self.chip, "Device") as evaluator:
            config, prefix, _ = client.configure(self.nv, evaluator, *groups, activity=SAMPLED)
        self.config = {"pConfig": config, "configSize": len(config)}
        self.options = self.nv.struct(
            "NVPW_GPU_PeriodicSampler_CounterDataImageOptions",
            pCounterDataPrefix=prefix,
            counterDataPrefixSize=len(prefix),
            maxSamples=samples,
            appendMode=circular,
        )
        size = self.call("CounterDataImage_CalculateSize", pOptions=self.options).counterDataImageSize
        self.image = {"pCounterDataImage": buffer(size), "counterDataImageSize": size}
        self.call("CounterDataImage_Initialize", pOptions=self.options, **self.image)

    def call(self, verb, **fields):
        return getattr(self.nv.unchecked, f"GPU_PeriodicSampler_{verb}")(deviceIndex=self.device, **fields)

    def ask(self, verb, **fields):
        return getattr(self.nv.unchecked, f"PeriodicSampler_CounterData_{verb}")(**self.image, **fields)

    def begin(self, source=TIMER, verb="BeginSession", **fields):
        setup = {
            "maxNumUndecodedSamplingRanges": 1,
            "pTriggerSources": ctypes.c_uint32(source),
            "numTriggerSources": 1,
            "samplingInterval": MS,
            "recordBufferSize": 1 << 20,
        }
        return status(self.call(verb, **setup | fields))

    def start(self, *source, **fields):
        assert self.begin(*source, **fields) == "SUCCESS"
        assert status(self.call("SetConfig", **self.config)) == status(self.call("StartSampling")) == "SUCCESS"
        return self

    def decode(self, version="_V2", **fields):
        usual = {"numRangesToDecode": 1} if version == "_V2" else {}
        return self.call(f"DecodeCounters{version}", **self.image, **usual | fields)

    def triggers(self):
        """The trigger count in each slot in use."""
        slots = range(self.ask("GetInfo").numPopulatedRanges)
        return [self.ask("GetTriggerCount", rangeIndex=slot).triggerCount for slot in slots]

    def values(self, slot):
        values = (ctypes.c_double * len(self.metrics))()
        with client.Evaluator(self.nv, self.chip, "Device") as evaluator:
            self.nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=evaluator.handle, **self.image)
            requests = evaluator.requests(self.metrics)
            self.nv.MetricsEvaluator_EvaluateToGpuValues(
                rangeIndex=slot, pMetricValues=values, **requests, **self.image
            )
        return list(values)
