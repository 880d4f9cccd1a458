"""CUPTI's host calls that make config images and read counter data."""

import ctypes
import math

import pytest
import tomli_w

from fakeperf.binding import buffer, text
from fakeperf.nvidia.catalog import Activity
from fakeperf.nvpw import client
from tests.cupti.host_rig import INSTRUCTIONS, RANGES, SAMPLING, TIME, Host, started
from tests.support import C_LIBRARY, errors, rules

HIT_RATE, SM = "lts__t_sector_hit_rate.pct", "sm__throughput.avg.pct_of_peak_sustained_elapsed"
METRICS = [TIME, INSTRUCTIONS, HIT_RATE, "smsp__inst_executed.max"]


@pytest.fixture
def machine():
    with started(nvpw="cuda-13.0") as made:
        yield made


@pytest.mark.parametrize(
    ("profiler", "api", "activity"), [(RANGES, "CUDA", Activity.PROFILER), (SAMPLING, "VK", Activity.REALTIME_SAMPLED)]
)
def test_a_batch_is_one_pass_group_of_nvpw(machine, profiler, api, activity):
    host, nv = Host(machine, profiler=profiler), machine.binding()
    host.add(SM, HIT_RATE)
    with client.Evaluator(nv, "GH100", api) as evaluator:
        config, _, passes = client.configure(nv, evaluator, [SM, HIT_RATE], activity=activity)
    assert (bytes(host.image()), host.passes(), rules(machine)) == (bytes(config), passes, [])


def test_batches_never_share_a_pass(machine):
    host = Host(machine)
    for constant_or_time in ("dram__bytes_read.sum.peak_sustained", TIME):
        assert (host.add(constant_or_time), host.passes(), rules(machine)) == ("SUCCESS", 1, [])
    assert (host.add(INSTRUCTIONS), host.passes(), rules(machine)) == ("SUCCESS", 2, ["CUPTI-SEPARATE-PASSES"])
    assert "2 passes, where one call would give 1" in machine.violations[0].message


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("no__such_metric.sum", "no metric of GH100"),
        ("smsp__inst_executed", "as smsp__inst_executed.sum does"),
        ("crop__cycles_active.sum", "only for PM sampling"),
    ],
)
def test_a_bad_name_drops_its_batch_and_spoils_the_object(machine, name, cause):
    host = Host(machine)
    assert [host.add(TIME), host.add(SM, name), host.passes(), errors(machine)] == [
        "SUCCESS",
        "INVALID_PARAMETER",
        1,
        [],
    ]
    assert cause in machine.violations[0].message
    assert (host.add(SM), rules(machine)) == ("UNKNOWN", ["CUPTI-ADD-BAD-NAME", "CUPTI-HOST-SPOILED"])


def test_an_empty_batch_does_no_harm_and_a_null_name_does(machine):
    host = Host(machine)
    answers = [host.add(), host.call("ConfigAddMetrics", numMetrics=1).answer, host.add(TIME), host.add(None)]
    assert (answers, host.add(TIME)) == (2 * ["INVALID_PARAMETER"] + ["SUCCESS", "INVALID_PARAMETER"], "UNKNOWN")


def test_an_unschedulable_metric_is_no_violation_and_nor_is_what_follows(machine):
    machine.fault("unschedulable-metric", metric=HIT_RATE)
    host = Host(machine)
    assert [host.add(HIT_RATE), host.add(TIME), host.call("GetConfigImageSize").answer] == 3 * ["UNKNOWN"]
    assert (Host(machine).add(TIME), rules(machine)) == ("SUCCESS", [])


def test_mistakes_with_config_images(machine):
    host = Host(machine)
    assert host.call("GetConfigImageSize").answer == "UNKNOWN"
    host.add(TIME)
    image = host.image()
    blank = buffer(len(image))
    short = host.call("GetConfigImage", pConfigImage=blank, configImageSize=len(image) - 1)
    assert (short.answer, short.configImageSize, any(blank)) == ("INVALID_PARAMETER", len(image) - 1, False)
    counted = [host.plain("GetNumOfPasses", pConfigImage=each, numOfPasses=7) for each in (image, blank)]
    assert [(got.answer, got.numOfPasses) for got in counted] == [("SUCCESS", 1), ("SUCCESS", 0)]
    expected = ["CUPTI-CONFIG-EMPTY", "NVPW-BUFFER-SHORT", "CUPTI-IMAGE-SIZE-UNDERSTATED", "NVPW-IMAGE-FOREIGN"]
    assert rules(machine) == expected


def collect(machine):
    """Counter data of PM sampling's family for "a", "a/b" and "c", and the values that NVPW reads in it."""
    nv = machine.binding()
    with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
        image = client.collect(nv, client.configure(nv, evaluator, METRICS), {"a": {"b": {}}, "c": {}})
        return {"pCounterDataImage": image, "counterDataImageSize": len(image)}, evaluator.read(image, METRICS)


def evaluate(host, names, **fields):
    values = (ctypes.c_double * len(names))()
    got = host.call("EvaluateToGpuValues", ppMetricNames=names, numMetrics=len(names), pMetricValues=values, **fields)
    return got.answer, list(values)


@pytest.mark.parametrize("version", ["all", "cuda-13.0"])
def test_values_are_those_of_nvpw_whichever_catalog_wrote_them(tmp_path, version):
    measured = {"range": "c", "values": {HIT_RATE: 101.5}}
    (scenario := tmp_path / "scenario.toml").write_text(tomli_w.dumps({"measured": [measured]}))
    with started("rtx3090", nvpw=version, scenario=scenario) as machine:
        machine.pin("a/b", INSTRUCTIONS, 1234)
        image, expected = collect(machine)
        host = Host(machine, "GA102", SAMPLING)
        for index, values in enumerate(expected.values()):
            assert evaluate(host, METRICS, rangeIndex=index, **image) == ("SUCCESS", list(values.values()))
        assert (expected["c"][HIT_RATE], expected["a/b"][INSTRUCTIONS], rules(machine)) == (101.5, 1234, [])


def test_mistakes_in_evaluating():
    with started("rtx3090") as machine:
        (image, _), host = collect(machine), Host(machine, "GA102", SAMPLING)
        assert evaluate(host, [TIME, "sm__throughput"], **image) == ("INVALID_METRIC_NAME", [0, 0])
        assert evaluate(Host(machine, "GA102"), [TIME], **image) == ("INVALID_PARAMETER", [0])
        for names, index in (([SM], 0), ([TIME], 1 << 40)):
            answer, [value] = evaluate(host, names, rangeIndex=index, **image)
            assert (answer, math.isnan(value)) == ("SUCCESS", True)
        host.add(TIME)
        assert evaluate(host, [TIME], **image | {"pCounterDataImage": host.image()})[0] == "INVALID_PARAMETER"
        assert " ".join(rules(machine)) == (
            "CUPTI-BAD-METRIC-NAME NVPW-WRONG-API NVPW-NOT-COLLECTED NVPW-NO-SUCH-RANGE NVPW-IMAGE-WRONG-KIND"
        )


def test_the_caller_frees_a_range_name():
    with started("rtx3090") as machine:
        (image, _), ask = collect(machine), Host(machine).plain
        first, second = (ask("GetRangeName", rangeIndex=2, delimiter="::", **image).pRangeName for _ in range(2))
        assert (text(first), first != second, rules(machine)) == ("a::b", True, [])
        for name in (first, second):
            C_LIBRARY.free(ctypes.c_void_p(name))
        mistakes = ({"delimiter": None}, {"rangeIndex": 3}, {"pCounterDataImage": buffer(64)})
        answers = [ask("GetRangeName", **image | {"delimiter": "/"} | wrong).answer for wrong in mistakes]
        assert answers == ["INVALID_PARAMETER", "INVALID_PARAMETER", "UNKNOWN"]
        assert rules(machine) == ["CUPTI-NULL-DELIMITER", "NVPW-NO-SUCH-RANGE", "NVPW-IMAGE-FOREIGN"]
