"""MetricsEvaluator: user-defined metrics. Their script language is not public, so none can be defined."""

from fakeperf.core.call import Call
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.evaluator.lifecycle import evaluator_of
from fakeperf.nvpw.evaluator.queries import list_names
from fakeperf.nvpw.evaluator.requests import metric_type
from fakeperf.nvpw.evaluator.states import UserEvent
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_NONE_DEFINED = "Inferred. No script runs, so there are no such metrics."


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Initialize", note=_NONE_DEFINED)
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p).user_metrics.fire(call, UserEvent.INITIALIZE)


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_ExecuteScriptFromString", note="Answers NOT_SUPPORTED.")
def execute_script(nvpw: Nvpw, call: Call, p: Params) -> int:
    evaluator_of(call, p).user_metrics.fire(call, UserEvent.DEFINE)
    return Status.NOT_SUPPORTED


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Commit", note=_NONE_DEFINED)
def commit(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p).user_metrics.fire(call, UserEvent.DEFINE)


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_GetMetricNames", note=_NONE_DEFINED)
def get_metric_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p)
    metric_type(call, p.metricType)
    list_names(call, p, ())
