"""What the cases that ran on a GPU share."""

import ctypes as C
import itertools
import math
import os

NO_GRAPHICS = os.environ.get("PROBE_NO_GRAPHICS") == "1"
"""Makes no Vulkan, EGL or CUDA call: their handles are then made-up integers."""
made_up_handles = itertools.count(0x10000, 0x1000)


def ok(params):
    if params.status != "SUCCESS":
        raise RuntimeError(f"{type(params).__name__}: {params.status}")
    return params


def words(size):
    """Whole 64-bit words with room for `size` bytes."""
    return (C.c_uint64 * ((size + 7) // 8))()


def kind(value):
    """What repeats of a counter's value from one run to the next. A status stays as it is."""
    if isinstance(value, str):
        return value
    if not math.isfinite(value):
        return "nan" if math.isnan(value) else "inf"
    return "positive" if value > 0 else "zero" if value == 0 else "negative"


def enum_name(nv, enum, value, after):
    return next((name.split(after)[1] for name, known in nv.abi["enums"][enum].items() if known == value), value)


def fetch(getter, owner):
    """Size query, then copy. Returns the block and its size."""
    size = ok(getter(**owner)).bytesCopied
    data = words(size)
    ok(getter(bytesAllocated=size, pBuffer=data, **owner))
    return data, size


def configure(evaluator, config, chip, groups, **flags):
    """Gives each list of metrics a pass group of its own. Returns the config image and the prefix, with their sizes."""
    nv, config = evaluator.nv, {"pRawMetricsConfig": config}
    builder = {"pCounterDataBuilder": ok(nv.CounterDataBuilder_Create(pChipName=chip)).pCounterDataBuilder}
    for group in groups:
        ok(nv.RawMetricsConfig_BeginPassGroup(**config))
        for raw in dict.fromkeys(raw for name in group for raw in evaluator.raw(name)):
            request = nv.struct("NVPA_RawMetricRequest", pMetricName=raw, **flags)
            ok(nv.RawMetricsConfig_AddMetrics(**config, pRawMetricRequests=request, numMetricRequests=1))
            ok(nv.CounterDataBuilder_AddMetrics(**builder, pRawMetricRequests=request, numMetricRequests=1))
        ok(nv.RawMetricsConfig_EndPassGroup(**config))
    ok(nv.RawMetricsConfig_GenerateConfigImage(**config))
    return fetch(nv.RawMetricsConfig_GetConfigImage, config), fetch(nv.CounterDataBuilder_GetCounterDataPrefix, builder)


class EvaluatorBase:
    """What can be asked of any metrics evaluator. A subclass sets `nv` and `handle`."""

    def request(self, name):
        request = self.nv.struct("NVPW_MetricEvalRequest")
        size = self.nv.abi["structs"]["NVPW_MetricEvalRequest"]["struct_size"]
        ok(
            self.nv.MetricsEvaluator_ConvertMetricNameToMetricEvalRequest(
                pMetricsEvaluator=self.handle,
                pMetricName=name,
                pMetricEvalRequest=request,
                metricEvalRequestStructSize=size,
            )
        )
        return {
            "pMetricsEvaluator": self.handle,
            "pMetricEvalRequests": request,
            "numMetricEvalRequests": 1,
            "metricEvalRequestStructSize": size,
            "metricEvalRequestStrideSize": C.sizeof(request),
        }

    def raw(self, name):
        call, request = self.nv.MetricsEvaluator_GetMetricRawDependencies, self.request(name)
        count = ok(call(**request)).numRawDependencies
        names = (C.c_char_p * count)()
        ok(call(ppRawDependencies=names, numRawDependencies=count, **request))
        return [item.decode() for item in names]
