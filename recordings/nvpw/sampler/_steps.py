"""Shared by the periodic sampler cases: a device, a config, an image and a session.

The driver is loaded through a Vulkan instance.

On real hardware, keep to the documented order while a session is open.
Calls out of order belong where there is no session.
"""

import contextlib
import ctypes as C

from recordings.nvpw.steps import EvaluatorBase, configure, kind, ok, words
from recordings.nvpw.vulkan import Instance

CHIP = "GH100"
TIME, SYS, SM, LTS = (
    "gpu__time_duration.sum",
    "sys__cycles_elapsed.sum",
    "sm__cycles_elapsed.sum",
    "lts__cycles_elapsed.sum",
)
PROFILER, SAMPLED = 1, 2
CPU, SYSCLK, TIMER, ENGINE = 1, 2, 3, 4
LINEAR, CIRCULAR = 0, 1
KEEP_LATEST = 1


def outputs(params, *names, flags=()):
    """The named fields, or the name of the status that refused."""
    if params.status != "SUCCESS":
        return params.status
    return {**{name: getattr(params, name) for name in names}, **{name: bool(getattr(params, name)) for name in flags}}


class Evaluator(EvaluatorBase):
    def __init__(self, nv, chip=CHIP, **source):
        self.nv = nv
        size = ok(nv.Device_MetricsEvaluator_CalculateScratchBufferSize(pChipName=chip)).scratchBufferSize
        self.handle = ok(
            nv.Device_MetricsEvaluator_Initialize(
                pScratchBuffer=words(size), scratchBufferSize=size, **(source or {"pChipName": chip})
            )
        ).pMetricsEvaluator

    def value(self, name, image, index, attributes=True):
        """A float, or the name of the status that refused."""
        if attributes:
            ok(self.nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=self.handle, **image.where))
        value = C.c_double(-1)
        status = self.nv.MetricsEvaluator_EvaluateToGpuValues(
            rangeIndex=index, pMetricValues=value, **image.where, **self.request(name)
        ).status
        return value.value if status == "SUCCESS" else status


class Config:
    """A config image and its counter data prefix. Each list of metrics is a pass group, and groups are not merged."""

    def __init__(self, nv, *groups, chip=CHIP, activity=SAMPLED):
        groups = groups or [[TIME, SYS]]
        self.metrics, self.evaluator = [name for group in groups for name in group], Evaluator(nv, chip)
        config = ok(nv.Device_RawMetricsConfig_Create(activityKind=activity, pChipName=chip)).pRawMetricsConfig
        image, prefix = configure(self.evaluator, config, chip, groups, keepInstances=1)
        self.where = {"pConfig": image[0], "configSize": image[1]}
        self.prefix = {"pCounterDataPrefix": prefix[0], "counterDataPrefixSize": prefix[1]}
        passes = ok(nv.Config_GetNumPasses(pConfig=self.where["pConfig"]))
        self.passes = passes.numPipelinedPasses + passes.numIsolatedPasses


class Image:
    def __init__(self, gpu, config, samples=16, mode=LINEAR):
        self.gpu, self.nv, self.config, self.options = gpu, gpu.nv, config, gpu.options(config, samples, mode)
        self.size = ok(gpu.call("CounterDataImage_CalculateSize", pOptions=self.options)).counterDataImageSize
        self.data = words(self.size)
        ok(self.initialize())

    @property
    def where(self):
        return {"pCounterDataImage": self.data, "counterDataImageSize": self.size}

    def initialize(self):
        return self.gpu.call("CounterDataImage_Initialize", pOptions=self.options, **self.where)

    def call(self, short, **fields):
        return getattr(self.nv, "PeriodicSampler_CounterData_" + short)(**self.where, **fields)

    def info(self):
        params = self.call("GetInfo")
        if params.status != "SUCCESS":
            return params.status
        return {
            "total": params.numTotalRanges,
            "populated": params.numPopulatedRanges,
            "completed": params.numCompletedRanges,
        }

    def num_ranges(self):
        return outputs(self.nv.CounterData_GetNumRanges(pCounterDataImage=self.data), "numRanges")

    def time(self, index):
        params = self.nv.PeriodicSampler_CounterData_GetSampleTime(pCounterDataImage=self.data, rangeIndex=index)
        return params.status if params.status != "SUCCESS" else (params.timestampStart, params.timestampEnd)

    def trigger_count(self, index):
        params = self.call("GetTriggerCount", rangeIndex=index)
        return params.status if params.status != "SUCCESS" else params.triggerCount

    def trigger_counts(self, count=None):
        return [self.trigger_count(index) for index in range(self.info()["populated"] if count is None else count)]

    def value(self, name, index):
        return self.config.evaluator.value(name, self, index)

    def sample(self, index):
        time, before, complete = (
            self.time(index),
            index and self.time(index - 1),
            self.call("IsDataComplete", rangeIndex=index),
        )
        if not isinstance(time, str):
            start, end = time
            time = {
                "start": "zero"
                if not start
                else "previous end"
                if isinstance(before, tuple) and start == before[1]
                else "positive",
                "end": "zero" if not end else "after start" if end > start else "not after start",
            }
        return {
            "triggerCount": self.trigger_count(index),
            "time": time,
            "complete": complete.status if complete.status != "SUCCESS" else bool(complete.isComplete),
            "values": [kind(self.value(name, index)) for name in self.config.metrics],
        }

    def samples(self, count=None):
        return [self.sample(index) for index in range(self.info()["populated"] if count is None else count)]

    def summary(self, count=None):
        return {"info": self.info(), "samples": self.samples(count)}

    def trim(self):
        params = self.call("TrimInPlace")
        if params.status != "SUCCESS":
            return params.status
        before, self.size = self.size, params.counterDataImageTrimmedSize
        return "smaller" if self.size < before else "same size" if self.size == before else "larger"


class Gpu:
    """NVPW_GPU_PeriodicSampler_* on one device index."""

    def __init__(self, nv, load=True, index=0):
        self.nv, self.index = nv, index
        ok(nv.InitializeHost())
        ok(nv.InitializeTarget())
        if load:
            ok(nv.VK_LoadDriver(instance=Instance(nv).handle))

    def call(self, short, **fields):
        return getattr(self.nv, "GPU_PeriodicSampler_" + short)(**{"deviceIndex": self.index, **fields})

    def options(self, config, samples=16, mode=LINEAR):
        return self.nv.struct(
            "NVPW_GPU_PeriodicSampler_CounterDataImageOptions", maxSamples=samples, appendMode=mode, **config.prefix
        )

    def buffer_size(self, config, samples):
        params = self.call(
            "CalculateRecordBufferSize", maxNumUndecodedSamples=samples, **(config.where if config else {})
        )
        return params.status if params.status != "SUCCESS" else params.recordBufferSize

    def begin(self, size, sources=(CPU,), function="BeginSession_V2", **fields):
        return self.call(
            function,
            **{
                "maxNumUndecodedSamplingRanges": 1,
                "pTriggerSources": (C.c_uint32 * len(sources))(*sources),
                "numTriggerSources": len(sources),
                "recordBufferSize": size,
                **fields,
            },
        )

    def try_begin(self, size, **how):
        """Begin a session and, if that worked, end it at once."""
        if (status := self.begin(size, **how).status) == "SUCCESS":
            ok(self.call("EndSession"))
        return status

    @contextlib.contextmanager
    def session(self, config, room=1024, pass_index=0, **how):
        """A session with `config` set, whose record buffer has room for `room` samples."""
        ok(self.begin(self.buffer_size(config, room), **how))
        try:
            ok(self.call("SetConfig", passIndex=pass_index, **config.where))
            yield
        finally:
            ok(self.call("EndSession"))

    @contextlib.contextmanager
    def sampling(self):
        ok(self.call("StartSampling"))
        try:
            yield
        finally:
            ok(self.call("StopSampling"))

    def trigger(self, count=1):
        for _ in range(count):
            ok(self.call("CpuTrigger"))

    def sample(self, count):
        """One sampling range: start, `count` triggers, stop."""
        with self.sampling():
            self.trigger(count)

    def try_sample(self, count):
        """Like `sample`, but returns what StartSampling said and goes no further if it refused."""
        if (status := self.call("StartSampling").status) == "SUCCESS":
            self.trigger(count)
            ok(self.call("StopSampling"))
        return status

    def status(self):
        params = self.call("GetRecordBufferStatus")
        if params.status != "SUCCESS":
            return params.status
        return {"empty": params.usedSize == 0, "overflow": bool(params.overflow)}

    def decode(self, image, function="DecodeCounters_V2", **fields):
        return outputs(
            self.call(function, **{"numRangesToDecode": 1, **image.where, **fields}),
            "numRangesDecoded",
            "numSamplesDropped",
            "numSamplesMerged",
            flags=["recordBufferOverflow"],
        )

    def collect(self, count, config=None, **image):
        """A whole session of `count` triggers. Returns the image and what decoding said."""
        config = config or Config(self.nv)
        made = Image(self, config, **image)
        with self.session(config):
            self.sample(count)
            return made, self.decode(made)

    def session_calls(self, config, image):
        """Every call that needs a session. For use when there is none."""
        return {
            "SetConfig": self.call("SetConfig", **config.where).status,
            **{
                short: self.call(short).status
                for short in ("StartSampling", "CpuTrigger", "StopSampling", "GetRecordBufferStatus")
            },
            **{short: self.decode(image, short) for short in ("DecodeCounters", "DecodeCounters_V2")},
            "EndSession": self.call("EndSession").status,
        }

    def queries(self, config):
        """Every call that needs a device but no session."""
        return {
            **{
                short: self.call(short).status
                for short in (
                    "IsGpuSupported",
                    "GetSupportedTriggerSources",
                    "IsRecordBufferKeepLatestModeSupported",
                    "GetCounterAvailability",
                )
            },
            "CalculateRecordBufferSize": self.call(
                "CalculateRecordBufferSize", maxNumUndecodedSamples=8, **config.where
            ).status,
            "CounterDataImage_CalculateSize": self.call(
                "CounterDataImage_CalculateSize", pOptions=self.options(config)
            ).status,
        }
