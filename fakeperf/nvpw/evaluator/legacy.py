"""MetricsContext, which the evaluator replaced. Its lists are asked for with a Begin, and released with an End."""

import math
from collections.abc import Sequence
from enum import Enum

from fakeperf.core.call import Answer, Call
from fakeperf.core.states import StateTable
from fakeperf.nvpw.catalog import Chip, Family, MetricType, Request, Rollup, Submetric
from fakeperf.nvpw.config.chips import chosen_chip
from fakeperf.nvpw.evaluator import legacy_names, rules
from fakeperf.nvpw.evaluator.evaluation import Evaluation, nothing_selected
from fakeperf.nvpw.images import open_counter_data
from fakeperf.nvpw.library import Nvpw, flavour_of
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.values import Hardware, UserData
from fakeperf.nvpw.values.describe import describe, spell_units


class Listing(Enum):
    RELEASED = "not begun"
    HELD = "begun"


class ListEvent(Enum):
    BEGIN = "begin the list"
    END = "end the list"


LIST = StateTable(
    "metrics context list",
    {Listing.RELEASED: {ListEvent.BEGIN: Listing.HELD}, Listing.HELD: {ListEvent.END: Listing.RELEASED}},
)
_LISTS = (
    "GetCounterNames", "GetRatioNames", "GetThroughputNames", "GetMetricBaseNames", "GetMetricNames",
    "GetMetricSuffix", "GetMetricProperties", "GetThroughputBreakdown", "ExecScript",
)  # fmt: skip


class MetricsContext(Evaluation):
    def __init__(self, chip: Chip, family: Family) -> None:
        super().__init__(chip, family)
        self.lists = dict.fromkeys(_LISTS, LIST.initial)
        self.selection = nothing_selected(Hardware.of(chip.name, chip.instances))


def _context(call: Call, p: Params) -> MetricsContext:
    return call.resolve(p.pMetricsContext, MetricsContext, Status.INVALID_ARGUMENT)


def _step(call: Call, context: MetricsContext, *, commit: bool = True) -> None:
    """Begin or end the list that the call is named for."""
    *_, name, verb = call.function.split("_")
    status = Status.SUCCESS if (name, verb) == ("GetMetricSuffix", "End") else Status.INVALID_OBJECT_STATE
    following = call.step(LIST, context.lists[name], ListEvent[verb.upper()], rules.LIST_ORDER, status)
    if commit:
        context.lists[name] = following


def _begin(call: Call, context: MetricsContext, names: Sequence[str]) -> tuple[int, int]:
    _step(call, context)
    return len(names), call.memory.constant_texts(names)


def _hidden(p: Params) -> legacy_names.Hidden:
    flags = (p.hidePeakSubMetrics, p.hidePerCycleSubMetrics, p.hidePctOfPeakSubMetrics)
    return legacy_names.Hidden(*map(bool, (*flags, p.hidePctOfPeakSubMetricsOnThroughputs)))


@handles("NVPW_CUDA_MetricsContext_Create", strict=False)
@handles(
    "NVPW_D3D11_MetricsContext_Create",
    "NVPW_OpenGL_MetricsContext_Create",
    strict=False,
    note="The layout is inferred from the CUDA function's.",
)
def create(nvpw: Nvpw, call: Call, p: Params) -> None:
    chip, family = chosen_chip(nvpw, call, p), flavour_of(call.function).family
    if not chip.has_evaluator(family):
        raise Answer(Status.INVALID_ARGUMENT)
    p.pMetricsContext = call.new_handle(MetricsContext(chip, family))


@handles("NVPW_MetricsContext_Destroy", strict=False)
def destroy(nvpw: Nvpw, call: Call, p: Params) -> None:
    if p.pMetricsContext:
        _context(call, p)
        call.destroy_handle(p.pMetricsContext)


@handles(*(f"NVPW_MetricsContext_{name}_End" for name in _LISTS), strict=False)
def end_list(nvpw: Nvpw, call: Call, p: Params) -> None:
    _step(call, _context(call, p))


@handles(
    "NVPW_MetricsContext_RunScript",
    "NVPW_MetricsContext_ExecScript_Begin",
    strict=False,
    note="Answers NOT_SUPPORTED: the script language is not public.",
)
def run_script(nvpw: Nvpw, call: Call, p: Params) -> int:
    _context(call, p)
    return Status.NOT_SUPPORTED


@handles("NVPW_MetricsContext_GetCounterNames_Begin", strict=False)
def list_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numCounters, p.ppCounterNames = _begin(call, context, context.metrics.names(MetricType.COUNTER))


@handles("NVPW_MetricsContext_GetRatioNames_Begin", strict=False)
def list_ratios(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numRatios, p.ppRatioNames = _begin(call, context, context.metrics.names(MetricType.RATIO))


@handles("NVPW_MetricsContext_GetThroughputNames_Begin", strict=False)
def list_throughputs(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numThroughputs, p.ppThroughputNames = _begin(call, context, context.metrics.names(MetricType.THROUGHPUT))


@handles("NVPW_MetricsContext_GetMetricBaseNames_Begin", strict=False)
def list_base_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    names = [name for kind in MetricType for name in context.metrics.names(kind)]
    p.numMetricBaseNames, p.ppMetricBaseNames = _begin(call, context, names)


@handles("NVPW_MetricsContext_GetMetricNames_Begin", strict=False)
def list_full_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    _step(call, context, commit=False)
    p.numMetrics, p.ppMetricNames = _begin(call, context, legacy_names.full_names(context.metrics, _hidden(p)))


@handles("NVPW_MetricsContext_GetMetricSuffix_Begin", strict=False)
def list_suffixes(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, name = _context(call, p), call.memory.text(p.pMetricName)
    kinds = [kind for kind in MetricType if name in context.metrics.names(kind)]
    found = [suffix for kind in kinds for suffix in legacy_names.suffixes(kind, _hidden(p))]
    p.numSuffixes, p.ppSuffixes = _begin(call, context, found)


@handles("NVPW_MetricsContext_GetThroughputBreakdown_Begin", strict=False)
def list_constituents(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, name = _context(call, p), call.memory.text(p.pThroughputName)
    _step(call, context, commit=False)
    counters, throughputs = map(context.metrics.names, (MetricType.COUNTER, MetricType.THROUGHPUT))
    if name not in throughputs:
        raise Answer(Status.INVALID_ARGUMENT)
    metric = context.metrics.metric(MetricType.THROUGHPUT, throughputs.index(name))
    _, p.ppCounterNames = _begin(call, context, [counters[index] for index in metric.counters])
    p.ppSubThroughputNames = call.memory.constant_texts([throughputs[index] for index in metric.sub_throughputs])


def _parse(context: MetricsContext, name: str) -> tuple[Request, bool]:
    if (parsed := legacy_names.parse(context.metrics, name)) is None:
        raise Answer(Status.ERROR)
    return parsed


@handles("NVPW_MetricsContext_GetMetricProperties_Begin", strict=False, note="The description is made from the name.")
def get_properties(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, memory = _context(call, p), call.memory
    _step(call, context, commit=False)
    metrics, (request, burst) = context.metrics, _parse(context, memory.text(p.pMetricName))
    required, optional = metrics.dependencies(request)
    _, p.ppRawMetricDependencies = _begin(call, context, required)
    p.ppOptionalRawMetricDependencies = memory.constant_texts(optional)
    p.pDescription = memory.constant_text(describe(metrics, request.type, request.metric_index))
    p.pDimUnits = memory.constant_text(metrics.legacy_units(request) or spell_units(metrics, request))
    p.gpuBurstRate, p.gpuSustainedRate = _rate(context, request, burst=True), _rate(context, request, burst=burst)


def _rate(context: MetricsContext, request: Request, *, burst: bool) -> float:
    """The metric's value if its counter ran at peak for one cycle, on the full chip."""
    if request.type != MetricType.COUNTER:
        return 0.0 if request.type == MetricType.RATIO else math.inf
    if request.submetric not in (Submetric.NONE, Submetric.PEAK_SUSTAINED):
        return math.nan
    metric = context.metrics.metric(request.type, request.metric_index)
    instances = context.chip.instances.get(context.metrics.hw_unit_name(metric.hw_unit), 1)
    peak = metric.burst_peak if burst and not math.isnan(metric.burst_peak) else metric.peak
    return peak * (instances if request.rollup == Rollup.SUM else 1)


@handles("NVPW_MetricsContext_SetCounterData", strict=False)
def set_counter_data(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, image = _context(call, p), open_counter_data(call, p.pCounterDataImage)
    context.check_image(call, image)
    context.selection = context.select(call, image, p.rangeIndex)


@handles("NVPW_MetricsContext_SetUserData", strict=False)
def set_user_data(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(call, p).user = UserData(p.frameDuration, p.regionDuration)


@handles("NVPW_MetricsContext_EvaluateToGpuValues", strict=False)
def evaluate(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    requests = [_parse(context, name) for name in call.memory.texts(p.ppMetricNames, p.numMetrics)]
    values = context.evaluate(call, context.selection, requests)
    if not context.selection.exists and any(map(math.isnan, values)):
        call.flag(rules.NOT_COLLECTED, "had no range from SetCounterData to evaluate")
    call.memory.write_array(p.pMetricValues, "d", values)
