import ctypes
import math

import pytest

from fakeperf.binding import buffer, numbers, text
from fakeperf.nvpw import client
from tests.support import rules, status

COUNTER, RATIO, THROUGHPUT = range(3)
INSTRUCTIONS = "smsp__inst_executed.sum"


@pytest.fixture
def ask(nv, evaluator):
    return lambda verb, **fields: getattr(nv, f"MetricsEvaluator_{verb}")(
        **{"pMetricsEvaluator": evaluator.handle} | fields
    )


def names(ask, kind, verb="GetMetricNames"):
    listed = ask(verb, metricType=kind)
    return [
        text(listed.pMetricNames + at)
        for at in numbers(ctypes.c_size_t, listed.pMetricNameBeginIndices, listed.numMetrics)
    ]


@pytest.mark.parametrize("api", ["VK", "OpenGL", "EGL", "D3D11", "D3D12", "CUDA", "Device"])
def test_each_api_makes_an_evaluator_of_its_family(machine, api):
    with client.Evaluator(machine.binding(), "GA102", api) as evaluator:
        has_bytes = evaluator._nv.unchecked.MetricsEvaluator_GetMetricTypeAndIndex(
            pMetricsEvaluator=evaluator.handle, pMetricName="zrop__cycles_elapsed"
        )
    assert (status(has_bytes) == "SUCCESS", rules(machine)) == (api != "CUDA", [])


def test_an_unknown_chip_and_a_short_scratch_buffer(machine, nv):
    assert status(nv.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName="GA10X")) == "UNSUPPORTED_GPU"
    assert rules(machine) == []
    for chip, size in (("GA10X", 0), ("GA102", 64)):
        made = nv.VK_MetricsEvaluator_Initialize(pScratchBuffer=buffer(64), scratchBufferSize=size, pChipName=chip)
        assert status(made) == "INVALID_ARGUMENT"
    assert rules(machine) == ["NVPW-BUFFER-SHORT"]


def test_a_freed_scratch_buffer_is_named(machine, evaluator):
    ctypes.memset(evaluator._scratch, 0, 64)
    evaluator.requests([INSTRUCTIONS])
    assert rules(machine) == ["NVPW-EVALUATOR-SCRATCH-LOST"]


@pytest.mark.parametrize(
    ("name", "kind", "verb", "field", "unit"),
    [
        ("smsp__inst_executed", COUNTER, "GetCounterProperties", "counterIndex", "smsp"),
        ("lts__t_sector_hit_rate", RATIO, "GetRatioMetricProperties", "ratioMetricIndex", "lts"),
        ("sm__throughput", THROUGHPUT, "GetThroughputMetricProperties", "throughputMetricIndex", "sm"),
    ],
)
def test_a_name_leads_to_its_place_in_the_list_and_its_properties(machine, ask, name, kind, verb, field, unit):
    found = ask("GetMetricTypeAndIndex", pMetricName=name)
    assert (found.metricType, names(ask, kind)[found.metricIndex]) == (kind, name)
    properties = ask(verb, **{field: found.metricIndex})
    assert text(ask("HwUnitToString", hwUnit=properties.hwUnit).pHwUnitName) == unit
    assert text(properties.pDescription)
    assert rules(machine) == []
    assert status(ask(verb, **{field: 10**6})) == "INVALID_ARGUMENT"
    assert rules(machine) == ["NVPW-BAD-METRIC-REQUEST"]


def test_an_unknown_name_is_an_ordinary_no(machine, ask, evaluator):
    request = {"pMetricEvalRequest": buffer(16), "metricEvalRequestStructSize": 12}
    for name in ("nope", "smsp__inst_executed", "smsp__inst_executed.pct"):
        assert status(ask("ConvertMetricNameToMetricEvalRequest", pMetricName=name, **request)) == "INVALID_ARGUMENT"
    assert rules(machine) == []


def test_submetrics_and_units(nv, ask, evaluator):
    assert [ask("GetSupportedSubmetrics", metricType=kind).numSupportedSubmetrics for kind in range(3)] == [19, 3, 4]
    request = evaluator.requests([INSTRUCTIONS + ".per_second"])["pMetricEvalRequests"]
    fields = {"pMetricEvalRequest": request, "metricEvalRequestStructSize": 12, "dimUnitFactorStructSize": 5}
    factors = (nv.type("NVPW_DimUnitFactor") * ask("GetMetricDimUnits", **fields).numDimUnits)()
    ask("GetMetricDimUnits", pDimUnits=factors, numDimUnits=len(factors), **fields)
    units = {text(ask("DimUnitToString", dimUnit=factor.dimUnit).pPluralName): factor.exponent for factor in factors}
    assert units == {"instructions": 1, "seconds": -1}


def test_evaluating_needs_device_attributes_first(machine, ask, evaluator, image):
    where = {"pCounterDataImage": image, "counterDataImageSize": len(image), "pMetricValues": buffer(8)}
    assert status(ask("EvaluateToGpuValues", **evaluator.requests([INSTRUCTIONS]), **where)) == "INVALID_ARGUMENT"
    assert rules(machine) == ["NVPW-NO-DEVICE-ATTRIBUTES"]


def test_what_was_not_collected_is_nan_and_a_warning(machine, evaluator, image):
    row = evaluator.read(image, [INSTRUCTIONS, "pcie__read_bytes.sum"])["a"]
    assert (row[INSTRUCTIONS], math.isnan(row["pcie__read_bytes.sum"])) == (100, True)
    assert rules(machine) == ["NVPW-NOT-COLLECTED"]


def test_frame_submetrics_follow_the_user_data(machine, ask, evaluator, image):
    metric = INSTRUCTIONS + ".per_cycle_in_frame"
    assert evaluator.read(image, [metric])["a"][metric] == math.inf
    assert rules(machine) == ["NVPW-NO-USER-DATA"]
    ask("SetUserData", frameDuration=2e6, regionDuration=1e6)
    assert evaluator.read(image, [metric])["a"][metric] == pytest.approx(100 / (2e6 * 1.695))


def test_another_chips_image_is_refused(machine, nv, image):
    with client.Evaluator(machine.binding(), "TU104") as other:
        where = {"pCounterDataImage": image, "counterDataImageSize": len(image)}
        assert (
            status(nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=other.handle, **where))
            == "INVALID_ARGUMENT"
        )
    assert rules(machine) == ["NVPW-WRONG-CHIP"]
