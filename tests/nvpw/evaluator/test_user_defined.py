import ctypes

import pytest

from fakeperf.binding import numbers, text
from fakeperf.nvpw import client
from tests.support import errors, status

SCRIPT = """
Mine = CreateNamespace()

-- Sums and multiples
Mine.threads_per_warp = ConversionFactorMetric(32, DimUnit.threads / DimUnit.warps)
Mine.lanes = CounterMetric(sm__warps_launched * Mine.threads_per_warp, "lanes -- used: or not")
Mine.idle = CounterMetric(Mine.lanes - (sm__threads_launched))
    Mine.doubled = CounterMetric(2 * sm__inst_executed)
Mine.doubled:SetSustainedRate(4 * 4.0)
local mean = RerollUp(sm__inst_executed, RollupOp.avg, HwUnit.tpc)
Mine.mean = mean
Mine.by_tpc = RerollUp(sm__inst_executed, RollupOp.sum, HwUnit.tpc)
Mine.five = ConstantCounterMetric(HwUnit.sm, 5, DimUnit.bytes)
Mine.use = RatioMetric(sm__threads_launched, RollupOp.sum, sm__warps_launched, RollupOp.sum, 32.0, "")
Mine.busiest = ThroughputMetric({ Mine.doubled, dram__throughput }, "the busier")
"""
PCT = ".avg.pct_of_peak_sustained_elapsed"


class Scripted(client.Evaluator):
    def __init__(self, machine):
        self.nv, self.said = machine.binding(), []
        super().__init__(self.nv, client.start_vulkan(self.nv)[1])
        self._callback = ctypes.CFUNCTYPE(None, ctypes.c_size_t, ctypes.c_char_p)(lambda *said: self.said.append(said))
        self.user("Initialize", pOutputUserData=7, stderrCallback=ctypes.cast(self._callback, ctypes.c_void_p).value)

    def ask(self, verb, **fields):
        return getattr(self.nv.unchecked, f"MetricsEvaluator_{verb}")(pMetricsEvaluator=self.handle, **fields)

    def user(self, verb, **fields):
        return self.ask(f"UserDefinedMetrics_{verb}", **fields)

    def run(self, script, **fields):
        return status(self.user("ExecuteScriptFromString", pScriptString=script, **fields))

    def own_names(self, kind=0):
        listed = self.user("GetMetricNames", metricType=kind)
        starts = numbers(ctypes.c_size_t, listed.pMetricNameBeginIndices, listed.numMetrics)
        return [text(listed.pMetricNames + start) for start in starts]

    def values(self, *metrics):
        image = client.collect(self.nv, client.configure(self.nv, self, metrics), {"draw": {}})
        return list(self.read(image, metrics)["draw"].values())

    def units(self, metric):
        factors, request = (self.nv.type("NVPW_DimUnitFactor") * 4)(), self.requests([metric])["pMetricEvalRequests"]
        sizes = {"metricEvalRequestStructSize": 12, "dimUnitFactorStructSize": 5}
        count = self.ask("GetMetricDimUnits", pMetricEvalRequest=request, pDimUnits=factors, numDimUnits=4, **sizes)
        return {
            text(self.ask("DimUnitToString", dimUnit=factor.dimUnit).pPluralName): factor.exponent
            for factor in factors[: count.numDimUnits]
        }


@pytest.fixture
def scripted(machine):
    with Scripted(machine) as evaluator:
        yield evaluator


@pytest.fixture
def mine(machine, scripted):
    assert (scripted.run(SCRIPT), status(scripted.user("Commit"))) == ("SUCCESS", "SUCCESS")
    yield scripted
    assert machine.violations == []


def test_they_are_listed_after_the_predefined_ones(mine):
    counters = [f"Mine.{name}" for name in ("lanes", "idle", "doubled", "mean", "by_tpc", "five")]
    assert list(map(mine.own_names, range(3))) == [counters, ["Mine.use"], ["Mine.busiest"]]
    predefined = mine.ask("GetMetricNames", metricType=0).numMetrics
    assert mine.ask("GetMetricTypeAndIndex", pMetricName="Mine.idle.sum").metricIndex == predefined + 1
    assert text(mine.ask("GetCounterProperties", counterIndex=predefined).pDescription) == "lanes -- used: or not"
    index = mine.ask("GetMetricTypeAndIndex", pMetricName="Mine.busiest").metricIndex
    parts = mine.ask("GetThroughputMetricProperties", throughputMetricIndex=index)
    assert (numbers(ctypes.c_size_t, parts.pCounterIndices, 1), parts.numSubThroughputs) == ([predefined + 2], 1)


def test_counters_follow_from_those_of_the_catalog(mine):
    warps, threads, mean, total = mine.values(
        "sm__warps_launched.sum", "sm__threads_launched.sum", "sm__inst_executed.avg", "sm__inst_executed.sum"
    )
    assert mine.values("Mine.lanes.sum", "Mine.idle.sum") == [32 * warps, 32 * warps - threads]
    assert mine.values("Mine.use.ratio", "Mine.use.pct") == pytest.approx([threads / warps, threads / warps / 0.32])
    assert mine.values("Mine.mean.avg", "Mine.by_tpc.avg", "Mine.by_tpc.sum") == pytest.approx([mean, 2 * mean, total])
    assert mine.values("Mine.five.avg", "Mine.five.sum", "Mine.use.max_rate") == [5, 5 * 82, 32]


def test_submetrics_use_the_sustained_rate_and_the_units_cycles(mine):
    rate, per_second, dram = mine.values(
        "sm__inst_executed.avg.per_cycle_elapsed", "sm__inst_executed.sum.per_second", "dram__throughput" + PCT
    )
    own = ("Mine.doubled" + PCT, "Mine.doubled.sum.per_second", "Mine.doubled.avg.peak_sustained", "Mine.busiest" + PCT)
    percent = 100 * 2 * rate / 16
    assert mine.values(*own) == pytest.approx([percent, 2 * per_second, 16, max(percent, dram)])


def test_units_are_multiplied_out(mine):
    assert mine.units("Mine.lanes.sum") == {"threads": 1}
    assert mine.units("Mine.lanes.sum.per_second") == {"threads": 1, "seconds": -1}
    assert mine.units("Mine.use.ratio") == {"threads": 1, "warps": -1}
    assert mine.units("Mine.use.pct") == mine.units("Mine.busiest" + PCT) == {"percent": 1}


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("b = CounterMetric(no__such_counter)", "NVPW-USER-METRICS-SCRIPT"),
        ("Missing.b = a", "NVPW-USER-METRICS-SCRIPT"),
        ("sm__inst_executed = a", "NVPW-USER-METRICS-SCRIPT"),
        ("b = ThroughputMetric({ RollupOp.sum })", "NVPW-USER-METRICS-SCRIPT"),
        ("for i = 1, 2 do end", "LOAD-NOT-EMULATED"),
        ('os.execute("touch ran")', "LOAD-NOT-EMULATED"),
        ('b = __import__("os")', "LOAD-NOT-EMULATED"),
        ("b = a * a", "LOAD-NOT-EMULATED"),
        ("b = a # c", "LOAD-NOT-EMULATED"),
        ("b = 2 ** 3", "LOAD-NOT-EMULATED"),
        ("b = RerollUp(a, RollupOp.max, HwUnit.tpc)", "LOAD-NOT-EMULATED"),
        pytest.param("b = " + "(" * 5000, "LOAD-NOT-EMULATED", id="deep"),
        pytest.param("b = " + "9" * 400, "LOAD-NOT-EMULATED", id="huge"),
    ],
)
def test_a_refused_script_names_its_line_and_defines_nothing(machine, scripted, line, rule):
    assert scripted.run(f"a = sm__inst_executed\r\n--[[ two\nlines ]]\n{line}\n") == "ERROR"
    scripted.user("Commit")
    assert (errors(machine), scripted.own_names()) == ([rule], [])
    assert "line 4" in machine.violations[0].message
    assert [(data, words[:7]) for data, words in scripted.said] == [(7, b"line 4:")]


def test_a_script_may_have_a_length_and_be_longer_than_a_name(scripted):
    assert scripted.run("a = sm__inst_executed; b = 1 junk", scriptStringLength=21) == "SUCCESS"
    assert scripted.run("".join(f"c{number} = a + a\n" for number in range(6000))) == "SUCCESS"
    scripted.user("Commit")
    assert len(scripted.own_names()) == 6001


def test_using_them_before_the_commit_is_a_mistake(machine, scripted):
    scripted.run("a = sm__inst_executed")
    assert status(scripted.ask("GetMetricTypeAndIndex", pMetricName="a.sum")) == "INVALID_ARGUMENT"
    assert status(scripted.user("Initialize")) == "INVALID_OBJECT_STATE"
    assert errors(machine) == ["NVPW-USER-METRICS-ORDER"] * 2
