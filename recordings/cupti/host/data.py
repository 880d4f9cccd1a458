"""Counter data. Collecting needs a GPU, so NVPW's combiner makes an image that has ranges and no values."""

import ctypes as C

from recordings.cupti.host._steps import (
    BASES,
    CYCLES,
    INST,
    RANGE,
    SAMPLING,
    TIME,
    UNKNOWN,
    Host,
    apart,
    configured,
    evaluation,
)
from recordings.memory import buffer, text


def image_with_ranges(cu, *paths):
    """A GA102 image of the graphics family, which is the sampler's too. These params have only word-sized fields."""
    nvpw = C.CDLL("libnvperf_host.so")

    def call(name, *fields):
        words = [8 * (2 + len(fields)), 0, *(item if isinstance(item, int) else cu.address(item) for item in fields)]
        params = (C.c_uint64 * len(words))(*words)
        assert getattr(nvpw, "NVPW_" + name)(params) == 0, name
        return params[2:]

    call("InitializeHost")
    builder = call("CounterDataBuilder_Create", 0, "GA102")[0]
    prefix = buffer(call("CounterDataBuilder_GetCounterDataPrefix", builder, 0, 0, 0)[3])
    call("CounterDataBuilder_GetCounterDataPrefix", builder, len(prefix), prefix, 0)
    options = (C.c_uint64 * 5)(
        36, C.addressof(prefix), len(prefix), 8 | 8 << 32, 64
    )  # 8 ranges, 8 nodes, names of 64 bytes
    image = buffer(call("VK_Profiler_CounterDataImage_CalculateSize", 36, options, 0)[2])
    call("VK_Profiler_CounterDataImage_Initialize", 36, options, len(image), image)
    combiner = call("CounterDataCombiner_Create", image, 0)[1]
    for path in paths:
        call("CounterDataCombiner_CreateRange", combiner, len(path), path, 0)
    return {"pCounterDataImage": image, "counterDataImageSize": len(image)}


def case_range_names(cu):
    image = image_with_ranges(cu, ["a"], ["a", "b"])

    def ask(index, delimiter="/"):
        got = cu.GetRangeName(**image, rangeIndex=index, delimiter=delimiter)
        name = text(got.pRangeName)
        C.CDLL(None).free(C.c_void_p(got.pRangeName))  # the caller owns it
        return [got.status, name]

    return apart(
        outer=lambda: ask(0),
        nested=lambda: ask(1),
        long_delimiter=lambda: ask(1, "::"),
        empty_delimiter=lambda: ask(1, ""),
        null_delimiter=lambda: ask(1, None),
        past_the_end=lambda: ask(2),
    )


def case_range_profiler_readers(cu):
    image = image_with_ranges(cu, ["a"], ["a", "b"])
    Host(cu)

    def ask(index, delimiter="/"):
        got = cu.call("cuptiRangeProfilerCounterDataGetRangeInfo", **image, rangeIndex=index, rangeDelimiter=delimiter)
        return [got.status, text(got.rangeName)]

    info = cu.call("cuptiRangeProfilerGetCounterDataInfo", **image)
    return {
        "info": [info.status, info.numTotalRanges],
        **apart(nested=lambda: ask(1), null_delimiter=lambda: ask(1, None)),
    }


def case_evaluate_uncollected(cu):
    image = image_with_ranges(cu, ["a"])

    def ask(*names, chip="GA102", profiler=SAMPLING):
        values = (C.c_double * 2)(7, 7)
        got = Host(cu, chip, profiler).EvaluateToGpuValues(
            **image, ppMetricNames=list(names), numMetrics=len(names), pMetricValues=values
        )
        return [got.status, *map(str, values)]

    return apart(
        one=lambda: ask(TIME),
        two=lambda: ask(CYCLES, INST),
        unknown_second=lambda: ask(CYCLES, UNKNOWN),
        base_name=lambda: ask(BASES["counter"]),
        other_chip=lambda: ask(TIME, chip="GH100"),
        other_profiler=lambda: ask(TIME, profiler=RANGE),
    )


def case_evaluate_refusals(cu):
    host = configured(cu)

    def ask(**changes):
        return lambda: host.EvaluateToGpuValues(**evaluation(**changes)).status

    image = host.image()
    return apart(
        never_filled=ask(),
        null_image=ask(pCounterDataImage=None),
        size_zero=ask(counterDataImageSize=0),
        null_names=ask(ppMetricNames=None),
        no_metrics=ask(numMetrics=0),
        null_values=ask(pMetricValues=None),
        unknown_name=ask(ppMetricNames=[UNKNOWN]),
        config_image=ask(pCounterDataImage=image, counterDataImageSize=len(image)),
    )


def case_range_name_refusals(cu):
    Host(cu)

    def ask(**changes):
        return lambda: (
            cu.GetRangeName(
                **{"pCounterDataImage": buffer(4096), "counterDataImageSize": 4096, "delimiter": "/", **changes}
            ).status
        )

    return apart(
        never_filled=ask(),
        null_image=ask(pCounterDataImage=None),
        size_zero=ask(counterDataImageSize=0),
        null_delimiter=ask(delimiter=None),
    )
