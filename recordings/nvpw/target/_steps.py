"""Shared by the target cases: an evaluator, a config and an image.

An H100 refuses NVPW's graphics range profilers, so there are two kinds of case. Those named nvpw_* call
NVPW alone. Those named cupti_* build and read images with NVPW but run the session through
cuptiProfiler* (user range, user replay), and see CUPTI's result names.
"""

import ctypes as C

from recordings.nvpw.steps import EvaluatorBase, configure, kind, ok, words

CHIP, OTHER_CHIP = "GH100", "GA102"
TIME = "gpu__time_duration.sum"
ONE_PASS = [[TIME]]
# Each inner list is a pass group of its own, and groups are not merged: one pass apiece.
TWO_PASSES = [*ONE_PASS, ["sm__cycles_elapsed.sum"]]
THREE_PASSES = [*TWO_PASSES, ["lts__cycles_elapsed.sum"]]


def strings(address, count):
    return [item.decode("latin-1") for item in (C.c_char_p * count).from_address(address)] if count else []


def isolated(nv, name, reserved, value):
    """The flag has a name in the CUDA headers and is a reserved byte in the Perf SDK's."""
    return {"isolated" if hasattr(nv.type(name), "isolated") else reserved: int(value)}


def initialize(nv):
    ok(nv.InitializeHost())
    ok(nv.InitializeTarget())


class Evaluator(EvaluatorBase):
    def __init__(self, nv, api, chip=CHIP):
        self.nv = nv
        size = ok(getattr(nv, api + "_MetricsEvaluator_CalculateScratchBufferSize")(pChipName=chip)).scratchBufferSize
        self.handle = ok(
            getattr(nv, api + "_MetricsEvaluator_Initialize")(
                pChipName=chip, pScratchBuffer=words(size), scratchBufferSize=size
            )
        ).pMetricsEvaluator

    def value(self, name, image, index, is_isolated=True, attributes=True):
        """A float, or the name of the status that refused."""
        where, value = {"pCounterDataImage": image.data, "counterDataImageSize": image.size}, C.c_double(-1)
        if attributes:
            status = self.nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=self.handle, **where).status
            if status != "SUCCESS":
                return "SetDeviceAttributes " + status
        flag = isolated(self.nv, "NVPW_MetricsEvaluator_EvaluateToGpuValues_Params", "rsvd0050", is_isolated)
        status = self.nv.MetricsEvaluator_EvaluateToGpuValues(
            rangeIndex=index, pMetricValues=value, **where, **flag, **self.request(name)
        ).status
        return value.value if status == "SUCCESS" else status


class Config:
    """A config image and the counter data prefix that goes with it."""

    def __init__(self, nv, api="CUDA", groups=ONE_PASS, chip=CHIP, is_isolated=True, keep=True, availability=None):
        self.metrics, self.isolated = [name for group in groups for name in group], is_isolated
        self.evaluator = Evaluator(nv, api, chip)
        config = ok(getattr(nv, api + "_RawMetricsConfig_Create")(activityKind=1, pChipName=chip)).pRawMetricsConfig
        if availability is not None:
            ok(
                nv.RawMetricsConfig_SetCounterAvailability(
                    pRawMetricsConfig=config, pCounterAvailabilityImage=availability
                )
            )
        flags = {"keepInstances": int(keep), **isolated(nv, "NVPA_RawMetricRequest", "rsvd0018", is_isolated)}
        (self.data, self.size), (self.prefix, self.prefix_size) = configure(
            self.evaluator, config, chip, groups, **flags
        )
        passes = ok(nv.Config_GetNumPasses(pConfig=self.data))
        self.passes = passes.numPipelinedPasses + passes.numIsolatedPasses
        self.split = {"pipelined": passes.numPipelinedPasses, "isolated": passes.numIsolatedPasses}


class Image:
    """A counter data image and its scratch buffer. `statuses` says how far making them got."""

    def __init__(self, api, config, ranges=16, nodes=None, name_length=64):
        self.nv, self.config, self.statuses, self.ready = api.nv, config, [], False
        options = api.options(
            pCounterDataPrefix=config.prefix,
            counterDataPrefixSize=config.prefix_size,
            maxNumRanges=ranges,
            maxNumRangeTreeNodes=2 * ranges if nodes is None else nodes,
            maxRangeNameLength=name_length,
        )

        def step(short, **fields):
            params = api.image_call(short, **fields)
            self.statuses.append(params.status)
            return params if params.status == "SUCCESS" else None

        if not (params := step("CalculateSize", **options)):
            return
        self.size = params.counterDataImageSize
        self.data = words(self.size)
        self.fields = {"counterDataImageSize": self.size, "pCounterDataImage": self.data}
        if not step("Initialize", **options, **self.fields) or not (
            params := step("CalculateScratchBufferSize", **self.fields)
        ):
            return
        size = params.counterDataScratchBufferSize
        self.fields.update(counterDataScratchBufferSize=size, pCounterDataScratchBuffer=words(size))
        self.ready = bool(step("InitializeScratchBuffer", **self.fields))

    def count(self):
        return ok(self.nv.CounterData_GetNumRanges(pCounterDataImage=self.data)).numRanges

    def path(self, index, function="Profiler_CounterData_GetRangeDescriptions"):
        call, where = getattr(self.nv, function), {"pCounterDataImage": self.data, "rangeIndex": index}
        params = call(**where)
        if params.status != "SUCCESS":
            return params.status
        names = (C.c_char_p * (params.numDescriptions + 1))()
        params = call(numDescriptions=params.numDescriptions, ppDescriptions=names, **where)
        if params.status != "SUCCESS":
            return params.status
        return [None if name is None else name.decode("latin-1") for name in names[: params.numDescriptions]]

    def paths(self):
        return [self.path(index) for index in range(self.count())]

    def value(self, name, index, **how):
        return self.config.evaluator.value(name, self, index, **{"is_isolated": self.config.isolated, **how})

    def ranges(self):
        """For each range: its names from the root down, and what kind of value each metric has there."""
        return [
            {"path": self.path(index), "values": [kind(self.value(name, index)) for name in self.config.metrics]}
            for index in range(self.count())
        ]
