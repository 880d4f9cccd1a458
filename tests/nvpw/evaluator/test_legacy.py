import ctypes
from itertools import count, takewhile

import pytest

from fakeperf.binding import numbers, text, texts
from tests.support import rules, status


@pytest.fixture(params=["D3D11", "OpenGL"])
def context(request, nv):
    return open_context(nv, request.param)


def open_context(nv, api):
    handle = getattr(nv, f"{api}_MetricsContext_Create")(pChipName="GA102").pMetricsContext
    return lambda verb, **fields: getattr(nv, f"MetricsContext_{verb}")(pMetricsContext=handle, **fields)


def until_null(address):
    return list(map(text, takewhile(bool, (numbers(ctypes.c_size_t, address + 8 * at, 1)[0] for at in count()))))


@pytest.mark.parametrize(
    ("name", "number", "names", "example"),
    [
        ("GetCounterNames", "numCounters", "ppCounterNames", "dram__bytes_read"),
        ("GetRatioNames", "numRatios", "ppRatioNames", "lts__t_sector_hit_rate"),
        ("GetThroughputNames", "numThroughputs", "ppThroughputNames", "sm__throughput"),
        ("GetMetricBaseNames", "numMetricBaseNames", "ppMetricBaseNames", "sm__throughput"),
    ],
)
def test_a_list_is_begun_and_ended_once(machine, nv, name, number, names, example):
    context = open_context(nv, "CUDA")
    listed = context(f"{name}_Begin")
    assert example in texts(getattr(listed, names), getattr(listed, number))
    assert (status(context(f"{name}_End")), rules(machine)) == ("SUCCESS", [])
    assert (status(context(f"{name}_End")), rules(machine)) == ("INVALID_OBJECT_STATE", ["NVPW-LIST-ORDER"])


def test_full_names_and_suffixes_leave_out_what_is_hidden(context):
    hidden = {"hidePeakSubMetrics": 1, "hidePerCycleSubMetrics": 1, "hidePctOfPeakSubMetrics": 1}
    listed = context("GetMetricNames_Begin", **hidden)
    own = [name for name in texts(listed.ppMetricNames, listed.numMetrics) if name.startswith("sm__inst_executed.")]
    listed = context("GetMetricSuffix_Begin", pMetricName="sm__inst_executed", **hidden)
    assert texts(listed.ppSuffixes, listed.numSuffixes) == ["sum", "avg", "min", "max"]
    assert own == [f"sm__inst_executed.{suffix}" for suffix in ("avg", "max", "min", "sum")]
    assert {status(context(verb)) for verb in ("GetMetricNames_End", "GetMetricSuffix_End")} == {"SUCCESS"}


def test_properties_and_breakdown_match_the_evaluators(context, evaluator):
    metric = "smsp__inst_executed.sum.per_second"
    properties = context("GetMetricProperties_Begin", pMetricName=metric)
    assert until_null(properties.ppRawMetricDependencies) == evaluator.raw_counters([metric])
    parts = context("GetThroughputBreakdown_Begin", pThroughputName="dram__throughput")
    assert (until_null(parts.ppCounterNames), until_null(parts.ppSubThroughputNames)) == (["dram__cycles_active"], [])
    assert {status(context(verb)) for verb in ("GetMetricProperties_End", "GetThroughputBreakdown_End")} == {"SUCCESS"}


def test_it_evaluates_the_range_that_was_set(machine, context, image):
    names = ["smsp__inst_executed.sum", "smsp__inst_executed.sum.per_cycle_in_region"]
    values = (ctypes.c_double * 2)()
    context("SetCounterData", pCounterDataImage=image, rangeIndex=1)
    context("SetUserData", frameDuration=2e6, regionDuration=1e6)
    context("EvaluateToGpuValues", numMetrics=2, ppMetricNames=names, pMetricValues=values)
    assert list(values) == [300, pytest.approx(300 / 1.695e6)]
    assert (status(context("Destroy")), rules(machine)) == ("SUCCESS", [])


def test_scripts_are_not_supported(context):
    verbs = ("RunScript", "ExecScript_Begin", "ExecScript_End")
    assert [status(context(verb)) for verb in verbs] == ["NOT_SUPPORTED", "NOT_SUPPORTED", "INVALID_OBJECT_STATE"]
