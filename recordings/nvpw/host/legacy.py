"""The deprecated MetricsContext."""

import ctypes as C

from recordings.memory import texts
from recordings.nvpw.host._steps import (
    OK,
    Combiner,
    Context,
    Evaluator,
    make_image,
    make_prefix,
    number,
    outcome,
    text_array,
)

INST = "smsp__inst_executed"
HIDE = {"hidePeakSubMetrics": 1, "hidePerCycleSubMetrics": 1, "hidePctOfPeakSubMetrics": 1}
LISTS = {
    "GetCounterNames": ("ppCounterNames", "numCounters"),
    "GetRatioNames": ("ppRatioNames", "numRatios"),
    "GetThroughputNames": ("ppThroughputNames", "numThroughputs"),
}


def case_create_and_destroy(nv):
    return {
        "known": [(context := Context(nv)).status, context.Destroy().status],
        "unknown": Context(nv, "XX100").status,
        "lower_case": Context(nv, "ga102").status,
        "null": Context(nv, None).status,
    }


def case_lists_match_evaluator(nv):
    context, ev = Context(nv), Evaluator(nv, api="CUDA")
    seen = {name: context.listing(name, *fields) == ev.names(kind) for kind, (name, fields) in enumerate(LISTS.items())}
    bases = context.listing("GetMetricBaseNames", "ppMetricBaseNames", "numMetricBaseNames")
    return {
        **seen,
        "bases_are_all_three": sorted(bases) == sorted(n for kind in range(3) for n in ev.names(kind)),
        "bases_sorted": bases == sorted(bases),
    }


def case_metric_name_counts(nv):
    context = Context(nv)

    def count(**flags):
        return [context.GetMetricNames_Begin(**flags).numMetrics, context.GetMetricNames_End()][0]

    return {
        "all": count(),
        "hidden": count(**HIDE),
        "hidden_on_throughputs_too": count(**HIDE, hidePctOfPeakSubMetricsOnThroughputs=1),
    }


def case_suffixes(nv):
    context, seen = Context(nv), {}
    for name in (INST, "lts__t_sector_hit_rate", "sm__throughput"):
        found = context.listing("GetMetricSuffix", "ppSuffixes", "numSuffixes", pMetricName=name)
        seen[name] = {
            "count": len(found),
            "first_words": list(dict.fromkeys(s.split(".")[0] for s in found)),
            "under_avg": [s for s in found if s.startswith("avg")],
        }
    return seen


def case_suffixes_hidden(nv):
    context = Context(nv)
    return {
        name: context.listing("GetMetricSuffix", "ppSuffixes", "numSuffixes", pMetricName=name, **HIDE)
        for name in (INST, "sm__throughput", "no__such_metric")
    }


def case_begin_twice(nv):
    context = Context(nv)
    return {
        "names": [
            context.GetCounterNames_Begin().status,
            context.GetCounterNames_Begin().status,
            context.GetRatioNames_Begin().status,
            context.GetCounterNames_End().status,
            context.GetCounterNames_Begin().status,
        ],
        "properties": [context.GetMetricProperties_Begin(pMetricName=INST + ".sum").status for _ in range(2)],
    }


def case_end_without_begin(nv):
    context = Context(nv)
    return {
        name: getattr(context, name + "_End")().status
        for name in (*LISTS, "GetMetricNames", "GetMetricProperties", "GetMetricSuffix", "GetThroughputBreakdown")
    }


def case_properties(nv):
    context, ev, seen = Context(nv), Evaluator(nv, api="CUDA"), {}
    for name in (
        INST + ".sum",
        "gpu__time_duration.sum",
        "dram__bytes_read.sum.per_second",
        "lts__t_sector_hit_rate.pct",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    ):
        got, (needed, optional) = context.properties(name), ev.dependencies([name])
        seen[name] = {
            "has_description": got["has_description"],
            "units": got["units"],
            "raw_as_evaluator": got["raw"] == sorted(needed),
            "optional_as_evaluator": got["optional"] == sorted(optional),
        }
    return seen


def case_properties_bad_names(nv):
    context = Context(nv)
    return {
        name or "empty": outcome(context.properties(name))
        for name in (
            INST,
            "no__such_metric.sum",
            INST + ".nonsense",
            "sm__throughput.avg",
            "",
            INST + ".avg.peak_burst",
        )
    }


def case_throughput_breakdown(nv):
    context, seen = Context(nv), {}
    for name in ("dram__throughput", "gpu__compute_memory_throughput", INST, "no__such_metric"):
        got = context.GetThroughputBreakdown_Begin(pThroughputName=name)
        seen[name] = [texts(got.ppCounterNames), texts(got.ppSubThroughputNames)] if got.status == OK else got.status
        context.GetThroughputBreakdown_End()
    return seen


def case_evaluate_without_data(nv):
    context, image = Context(nv), make_image(nv, make_prefix(nv, [INST + ".sum"]))
    Combiner(nv, image).range("a")
    values = (C.c_double * 1)(-777.0)
    seen = {
        "set_graphics_image": context.SetCounterData(pCounterDataImage=image, isolated=1).status,
        "set_user_data": context.SetUserData(frameDuration=1e6, regionDuration=1e6).status,
    }
    got = context.EvaluateToGpuValues(numMetrics=1, ppMetricNames=text_array([INST + ".sum"]), pMetricValues=values)
    return {**seen, "evaluate": [got.status, number(values[0])]}


def case_peak_rates(nv):
    context, seen = Context(nv), {}
    for name in (
        base + rollup
        for base in ("smsp__inst_executed", "sm__warps_active", "lts__t_sectors", "gpc__cycles_elapsed")
        for rollup in (".avg", ".sum")
    ):
        got = context.GetMetricProperties_Begin(pMetricName=name)
        seen[name] = {"burst": number(got.gpuBurstRate), "sustained": number(got.gpuSustainedRate)}
        context.GetMetricProperties_End()
    return seen
