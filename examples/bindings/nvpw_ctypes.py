"""A small ctypes binding of NVPW's host half: how many passes do some metrics need?

python nvpw_ctypes.py CHIP METRIC...
"""

import ctypes
import sys
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_void_p
from enum import IntEnum


class NVPA_Status(IntEnum):
    SUCCESS = 0
    ERROR = 1
    INVALID_ARGUMENT = 8
    UNSUPPORTED_GPU = 14


NVPA_ACTIVITY_KIND_PROFILER = 1
HEADER = [("structSize", c_size_t), ("pPriv", c_void_p)]


class NVPW_MetricEvalRequest(Structure):
    _fields_ = [("metricIndex", c_size_t), ("metricType", c_uint8), ("rollupOp", c_uint8), ("submetric", c_uint16)]


class NVPA_RawMetricRequest(Structure):
    _fields_ = [*HEADER, ("pMetricName", c_char_p), ("isolated", c_uint8), ("keepInstances", c_uint8)]


def declare(function, **fields):
    """The function's params struct, under its C name."""
    return type(f"NVPW_{function}_Params", (Structure,), {"_fields_": [*HEADER, *fields.items()]})


InitializeHost = declare("InitializeHost")
ScratchSize = declare(
    "CUDA_MetricsEvaluator_CalculateScratchBufferSize",
    pChipName=c_char_p,
    pCounterAvailabilityImage=c_void_p,
    scratchBufferSize=c_size_t,
)
CreateEvaluator = declare(
    "CUDA_MetricsEvaluator_Initialize",
    pScratchBuffer=c_void_p,
    scratchBufferSize=c_size_t,
    pChipName=c_char_p,
    pCounterAvailabilityImage=c_void_p,
    pCounterDataImage=c_void_p,
    counterDataImageSize=c_size_t,
    pMetricsEvaluator=c_void_p,
)
DestroyEvaluator = declare("MetricsEvaluator_Destroy", pMetricsEvaluator=c_void_p)
ParseMetric = declare(
    "MetricsEvaluator_ConvertMetricNameToMetricEvalRequest",
    pMetricsEvaluator=c_void_p,
    pMetricName=c_char_p,
    pMetricEvalRequest=POINTER(NVPW_MetricEvalRequest),
    metricEvalRequestStructSize=c_size_t,
)
GetDependencies = declare(
    "MetricsEvaluator_GetMetricRawDependencies",
    pMetricsEvaluator=c_void_p,
    pMetricEvalRequests=POINTER(NVPW_MetricEvalRequest),
    numMetricEvalRequests=c_size_t,
    metricEvalRequestStructSize=c_size_t,
    metricEvalRequestStrideSize=c_size_t,
    ppRawDependencies=POINTER(c_char_p),
    numRawDependencies=c_size_t,
    ppOptionalRawDependencies=POINTER(c_char_p),
    numOptionalRawDependencies=c_size_t,
)
CreateConfig = declare(
    "CUDA_RawMetricsConfig_Create", activityKind=c_int, pChipName=c_char_p, pRawMetricsConfig=c_void_p
)
DestroyConfig = declare("RawMetricsConfig_Destroy", pRawMetricsConfig=c_void_p)
BeginPassGroup = declare("RawMetricsConfig_BeginPassGroup", pRawMetricsConfig=c_void_p, maxPassCount=c_size_t)
AddMetrics = declare(
    "RawMetricsConfig_AddMetrics",
    pRawMetricsConfig=c_void_p,
    pRawMetricRequests=POINTER(NVPA_RawMetricRequest),
    numMetricRequests=c_size_t,
)
EndPassGroup = declare("RawMetricsConfig_EndPassGroup", pRawMetricsConfig=c_void_p)
GetNumPasses = declare("RawMetricsConfig_GetNumPasses_V2", pRawMetricsConfig=c_void_p, numPasses=c_size_t)

NVPW_InitializeHost = ctypes.CFUNCTYPE(c_int, POINTER(InitializeHost))
NVPA_GetProcAddress = ctypes.CFUNCTYPE(c_void_p, c_char_p)


def struct_size(kind):
    """Up to the end of the last field, without the padding after it."""
    last = getattr(kind, kind._fields_[-1][0])
    return last.offset + last.size


class Nvpw:
    def __init__(self, path="libnvperf_host.so"):
        library = ctypes.CDLL(path)
        self._find = NVPA_GetProcAddress(("NVPA_GetProcAddress", library))
        self.call(InitializeHost)

    def call(self, kind, **fields):
        name = kind.__name__.removesuffix("_Params")
        params = kind(structSize=struct_size(kind), **fields)
        if status := ctypes.CFUNCTYPE(c_int, c_void_p)(self._find(name.encode()))(byref(params)):
            raise ValueError(f"{name}: {NVPA_Status(status).name}")
        return params

    def raw_counters(self, chip, metric):
        size = self.call(ScratchSize, pChipName=chip.encode()).scratchBufferSize
        scratch = ctypes.create_string_buffer(size)
        evaluator = self.call(
            CreateEvaluator, pScratchBuffer=ctypes.addressof(scratch), scratchBufferSize=size, pChipName=chip.encode()
        ).pMetricsEvaluator
        try:
            request, names = ctypes.pointer(NVPW_MetricEvalRequest()), (c_char_p * 256)()
            own = {"pMetricsEvaluator": evaluator, "metricEvalRequestStructSize": struct_size(NVPW_MetricEvalRequest)}
            self.call(ParseMetric, pMetricName=metric.encode(), pMetricEvalRequest=request, **own)
            found = self.call(
                GetDependencies,
                pMetricEvalRequests=request,
                numMetricEvalRequests=1,
                metricEvalRequestStrideSize=ctypes.sizeof(NVPW_MetricEvalRequest),
                ppRawDependencies=names,
                numRawDependencies=len(names),
                **own,
            )
            return [name.decode() for name in names[: found.numRawDependencies]]
        finally:
            self.call(DestroyEvaluator, pMetricsEvaluator=evaluator)

    def passes(self, chip, metrics):
        names = [name.encode() for metric in metrics for name in self.raw_counters(chip, metric)]
        items = [NVPA_RawMetricRequest(struct_size(NVPA_RawMetricRequest), None, name, 1, 1) for name in names]
        requests = (NVPA_RawMetricRequest * len(items))(*items)
        made = self.call(CreateConfig, activityKind=NVPA_ACTIVITY_KIND_PROFILER, pChipName=chip.encode())
        config = {"pRawMetricsConfig": made.pRawMetricsConfig}
        try:
            self.call(BeginPassGroup, **config)
            self.call(AddMetrics, pRawMetricRequests=requests, numMetricRequests=len(requests), **config)
            self.call(EndPassGroup, **config)
            return self.call(GetNumPasses, **config).numPasses
        finally:
            self.call(DestroyConfig, **config)


if __name__ == "__main__":
    print(Nvpw().passes(sys.argv[1], sys.argv[2:]))
