"""MetricsEvaluator: names, properties, dependencies and units."""

from collections.abc import Sequence

from fakeperf.core.call import Answer, Call
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.catalog import SUBMETRICS, Metric, MetricType
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.other_versions import note_unknown_metric
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvidia.values.describe import describe
from fakeperf.nvpw.evaluator.lifecycle import MetricsEvaluator, evaluator_of
from fakeperf.nvpw.evaluator.requests import element_layout, metric_type, read_request, read_requests, write_request
from fakeperf.nvpw.evaluator.states import UserEvent
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_OWN_WORDS = "The description is made from the name."


def list_names(call: Call, p: Params, names: Sequence[str]) -> None:
    start, *_ = addresses = call.memory.text_addresses([*names, ""])
    p.pMetricNames, p.numMetrics = start, len(names)
    p.pMetricNameBeginIndices = call.memory.constant_array("P", [address - start for address in addresses])


@handles("NVPW_MetricsEvaluator_GetMetricNames")
def get_metric_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    list_names(call, p, evaluator_of(call, p).predefined.names(metric_type(call, p.metricType)))


def _unknown_name(call: Call, evaluator: MetricsEvaluator) -> Answer:
    if any(call.detail.startswith(f"{name}.") or call.detail == name for name in evaluator.user_metrics.defined):
        evaluator.user_metrics.fire(call, UserEvent.USE)
    note_unknown_metric(call, evaluator.chip, evaluator.family, call.detail)
    return Answer(Status.INVALID_ARGUMENT)


@handles("NVPW_MetricsEvaluator_GetMetricTypeAndIndex")
def get_type_and_index(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator = evaluator_of(call, p)
    call.detail = call.memory.text(p.pMetricName)
    if (found := evaluator.metrics.find(call.detail)) is None:
        raise _unknown_name(call, evaluator)
    p.metricType, p.metricIndex = found


@handles("NVPW_MetricsEvaluator_ConvertMetricNameToMetricEvalRequest")
def convert_name(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator = evaluator_of(call, p)
    call.detail = call.memory.text(p.pMetricName)
    if (request := evaluator.metrics.parse(call.detail)) is None:
        raise _unknown_name(call, evaluator)
    write_request(call, p, request)


def _properties(call: Call, p: Params, kind: MetricType, index: int) -> Metric:
    metrics = evaluator_of(call, p).metrics
    if index >= (count := len(metrics.names(kind))):
        raise call.refuse(rules.BAD_REQUEST, Status.INVALID_ARGUMENT, f"was given index {index} of {count} metrics")
    metric = metrics.metric(kind, index)
    words = metric.description or describe(metrics, kind, index)
    p.pDescription, p.hwUnit = call.memory.constant_text(words), metric.hw_unit
    return metric


@handles("NVPW_MetricsEvaluator_GetCounterProperties", note=_OWN_WORDS)
def get_counter_properties(nvpw: Nvpw, call: Call, p: Params) -> None:
    _properties(call, p, MetricType.COUNTER, p.counterIndex)


@handles("NVPW_MetricsEvaluator_GetRatioMetricProperties", note=_OWN_WORDS)
def get_ratio_properties(nvpw: Nvpw, call: Call, p: Params) -> None:
    _properties(call, p, MetricType.RATIO, p.ratioMetricIndex)


@handles("NVPW_MetricsEvaluator_GetThroughputMetricProperties", note=_OWN_WORDS)
def get_throughput_properties(nvpw: Nvpw, call: Call, p: Params) -> None:
    metric = _properties(call, p, MetricType.THROUGHPUT, p.throughputMetricIndex)
    p.numCounters, p.numSubThroughputs = len(metric.counters), len(metric.sub_throughputs)
    p.pCounterIndices, p.pSubThroughputIndices = (
        call.memory.constant_array("P", parts) if parts else 0 for parts in (metric.counters, metric.sub_throughputs)
    )


@handles("NVPW_MetricsEvaluator_GetSupportedSubmetrics")
def get_supported_submetrics(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p)
    submetrics = SUBMETRICS[metric_type(call, p.metricType)]
    p.pSupportedSubmetrics, p.numSupportedSubmetrics = call.memory.constant_array("H", submetrics), len(submetrics)


def _too_short(call: Call, room: int, needed: int, what: str) -> Answer:
    return call.refuse(shared_rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, f"had room for {room} of {needed} {what}")


def _copy_names(call: Call, address: int, room: int, names: Sequence[str]) -> int:
    if address:
        if room < len(names):
            raise _too_short(call, room, len(names), "raw counters")
        call.memory.write_array(address, "P", call.memory.text_addresses(names))
    return len(names)


@handles("NVPW_MetricsEvaluator_GetMetricRawDependencies")
def get_raw_dependencies(nvpw: Nvpw, call: Call, p: Params) -> None:
    metrics = evaluator_of(call, p).metrics
    required, optional = metrics.dependencies(*read_requests(call, p, metrics))
    p.numRawDependencies = _copy_names(call, p.ppRawDependencies, p.numRawDependencies, required)
    # The one place where the real library heeds structSize: older structs end before these fields.
    if p.structSize > 8 * call.memory.model.pointer_size:
        room = p.numOptionalRawDependencies
        p.numOptionalRawDependencies = _copy_names(call, p.ppOptionalRawDependencies, room, optional)


@handles("NVPW_MetricsEvaluator_GetMetricDimUnits")
def get_dim_units(nvpw: Nvpw, call: Call, p: Params) -> None:
    metrics = evaluator_of(call, p).metrics
    layout = element_layout(call, "NVPW_DimUnitFactor", p.dimUnitFactorStructSize)
    factors = metrics.units(read_request(call, p, metrics))
    if p.pDimUnits:
        for place, factor in enumerate(factors[: p.numDimUnits]):
            call.memory.write(p.pDimUnits + place * layout.size, layout.codec.pack(*factor))
        if p.numDimUnits < len(factors):
            raise _too_short(call, p.numDimUnits, len(factors), "units")
    p.numDimUnits = len(factors)


@handles("NVPW_MetricsEvaluator_HwUnitToString")
def hw_unit_to_string(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.pHwUnitName = call.memory.constant_text(evaluator_of(call, p).metrics.hw_unit_name(p.hwUnit))


@handles("NVPW_MetricsEvaluator_DimUnitToString")
def dim_unit_to_string(nvpw: Nvpw, call: Call, p: Params) -> None:
    names = evaluator_of(call, p).metrics.dim_unit_names(p.dimUnit)
    p.pSingularName, p.pPluralName = call.memory.text_addresses(names)
