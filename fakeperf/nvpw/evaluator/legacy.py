"""MetricsContext, which the evaluator replaced. Its lists are asked for with a Begin, and released with an End."""

import math
from collections.abc import Sequence

from fakeperf.core.call import Answer, Call
from fakeperf.nvidia.catalog import Chip, Family, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.evaluator.evaluation import Evaluation, nothing_selected
from fakeperf.nvidia.images import open_counter_data
from fakeperf.nvidia.other_versions import note_unknown_metric
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params
from fakeperf.nvidia.values.describe import describe, spell_units
from fakeperf.nvidia.values.formulas import UserData
from fakeperf.nvidia.values.hardware import Hardware
from fakeperf.nvpw.config.chips import chosen_chip
from fakeperf.nvpw.evaluator import legacy_names
from fakeperf.nvpw.evaluator.states import ListEvent, NameList
from fakeperf.nvpw.library import Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_LISTS = (
    "GetCounterNames", "GetRatioNames", "GetThroughputNames", "GetMetricBaseNames", "GetMetricNames",
    "GetMetricSuffix", "GetMetricProperties", "GetThroughputBreakdown", "ExecScript",
)  # fmt: skip


class MetricsContext(Evaluation):
    def __init__(self, chip: Chip, family: Family) -> None:
        super().__init__(chip, family)
        self.lists = {name: NameList() for name in _LISTS}
        self.selection = nothing_selected(self.metrics, Hardware.of_full_chip(chip))


def _context(call: Call, p: Params) -> MetricsContext:
    return call.resolve(p.pMetricsContext, MetricsContext, Status.INVALID_ARGUMENT)


def _list(call: Call, context: MetricsContext) -> NameList:
    """The one that the call is named for."""
    return context.lists[call.function.split("_")[-2]]


def _begin(call: Call, context: MetricsContext, names: Sequence[str]) -> tuple[int, int]:
    _list(call, context).fire(call, ListEvent.BEGIN)
    return len(names), call.memory.constant_texts(names)


def _hidden(p: Params) -> legacy_names.Hidden:
    flags = (p.hidePeakSubMetrics, p.hidePerCycleSubMetrics, p.hidePctOfPeakSubMetrics)
    return legacy_names.Hidden(*map(bool, (*flags, p.hidePctOfPeakSubMetricsOnThroughputs)))


@handles("NVPW_CUDA_MetricsContext_Create", takes=OLDER_PARAMS)
@handles(
    "NVPW_D3D11_MetricsContext_Create",
    "NVPW_OpenGL_MetricsContext_Create",
    takes=OLDER_PARAMS,
    note="The layout is inferred from the CUDA function's.",
)
def create(nvpw: Nvpw, call: Call, p: Params) -> None:
    chip, family = chosen_chip(nvpw, call, p), flavour_of(call.function).family
    if not chip.has_evaluator(family):
        raise Answer(Status.INVALID_ARGUMENT)
    p.pMetricsContext = call.new_handle(MetricsContext(chip, family))


@handles("NVPW_MetricsContext_Destroy", takes=OLDER_PARAMS)
def destroy(nvpw: Nvpw, call: Call, p: Params) -> None:
    if p.pMetricsContext:
        _context(call, p)
        call.destroy_handle(p.pMetricsContext)


@handles(*(f"NVPW_MetricsContext_{name}_End" for name in _LISTS), takes=OLDER_PARAMS)
def end_list(nvpw: Nvpw, call: Call, p: Params) -> None:
    _list(call, _context(call, p)).fire(call, ListEvent.END_SUFFIXES if "Suffix" in call.function else ListEvent.END)


@handles(
    "NVPW_MetricsContext_RunScript",
    "NVPW_MetricsContext_ExecScript_Begin",
    takes=OLDER_PARAMS,
    note="Answers NOT_SUPPORTED: the script language is not public.",
)
def run_script(nvpw: Nvpw, call: Call, p: Params) -> int:
    _context(call, p)
    return Status.NOT_SUPPORTED


@handles("NVPW_MetricsContext_GetCounterNames_Begin", takes=OLDER_PARAMS)
def list_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numCounters, p.ppCounterNames = _begin(call, context, context.metrics.names(MetricType.COUNTER))


@handles("NVPW_MetricsContext_GetRatioNames_Begin", takes=OLDER_PARAMS)
def list_ratios(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numRatios, p.ppRatioNames = _begin(call, context, context.metrics.names(MetricType.RATIO))


@handles("NVPW_MetricsContext_GetThroughputNames_Begin", takes=OLDER_PARAMS)
def list_throughputs(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    p.numThroughputs, p.ppThroughputNames = _begin(call, context, context.metrics.names(MetricType.THROUGHPUT))


@handles("NVPW_MetricsContext_GetMetricBaseNames_Begin", takes=OLDER_PARAMS)
def list_base_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    names = [name for kind in MetricType for name in context.metrics.names(kind)]
    p.numMetricBaseNames, p.ppMetricBaseNames = _begin(call, context, names)


@handles("NVPW_MetricsContext_GetMetricNames_Begin", takes=OLDER_PARAMS)
def list_full_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    _list(call, context).check(call, ListEvent.BEGIN)
    p.numMetrics, p.ppMetricNames = _begin(call, context, legacy_names.full_names(context.metrics, _hidden(p)))


@handles("NVPW_MetricsContext_GetMetricSuffix_Begin", takes=OLDER_PARAMS)
def list_suffixes(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, name = _context(call, p), call.memory.text(p.pMetricName)
    kinds = [kind for kind in MetricType if name in context.metrics.names(kind)]
    found = [suffix for kind in kinds for suffix in legacy_names.suffixes(kind, _hidden(p))]
    p.numSuffixes, p.ppSuffixes = _begin(call, context, found)


@handles("NVPW_MetricsContext_GetThroughputBreakdown_Begin", takes=OLDER_PARAMS)
def list_constituents(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, name = _context(call, p), call.memory.text(p.pThroughputName)
    _list(call, context).check(call, ListEvent.BEGIN)
    counters, throughputs = map(context.metrics.names, (MetricType.COUNTER, MetricType.THROUGHPUT))
    if name not in throughputs:
        raise Answer(Status.INVALID_ARGUMENT)
    metric = context.metrics.metric(MetricType.THROUGHPUT, throughputs.index(name))
    _, p.ppCounterNames = _begin(call, context, [counters[index] for index in metric.counters])
    p.ppSubThroughputNames = call.memory.constant_texts([throughputs[index] for index in metric.sub_throughputs])


def _parse(call: Call, context: MetricsContext, name: str) -> tuple[Request, bool]:
    if (parsed := legacy_names.parse(context.metrics, name)) is None:
        note_unknown_metric(call, context.chip, context.family, name)
        raise Answer(Status.ERROR)
    return parsed


@handles(
    "NVPW_MetricsContext_GetMetricProperties_Begin", takes=OLDER_PARAMS, note="The description is made from the name."
)
def get_properties(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, memory = _context(call, p), call.memory
    _list(call, context).check(call, ListEvent.BEGIN)
    metrics, (request, burst) = context.metrics, _parse(call, context, memory.text(p.pMetricName))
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


@handles("NVPW_MetricsContext_SetCounterData", takes=OLDER_PARAMS)
def set_counter_data(nvpw: Nvpw, call: Call, p: Params) -> None:
    context, image = _context(call, p), open_counter_data(call, p.pCounterDataImage)
    context.check_image(call, image)
    context.selection = context.select(call, image, p.rangeIndex)


@handles("NVPW_MetricsContext_SetUserData", takes=OLDER_PARAMS)
def set_user_data(nvpw: Nvpw, call: Call, p: Params) -> None:
    _context(call, p).user = UserData(p.frameDuration, p.regionDuration)


@handles("NVPW_MetricsContext_EvaluateToGpuValues", takes=OLDER_PARAMS)
def evaluate(nvpw: Nvpw, call: Call, p: Params) -> None:
    context = _context(call, p)
    parsed = [_parse(call, context, name) for name in call.memory.texts(p.ppMetricNames, p.numMetrics)]
    values = context.evaluate(call, context.selection, [one for one, _ in parsed], [burst for _, burst in parsed])
    if not context.selection.exists and any(map(math.isnan, values)):
        call.flag(rules.NOT_COLLECTED, "had no range from SetCounterData to evaluate")
    call.memory.write_array(p.pMetricValues, "d", values)
