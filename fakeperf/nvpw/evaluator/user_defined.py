"""MetricsEvaluator: user-defined metrics. Their script language is not public, so none can be defined."""

from fakeperf.core.call import Call
from fakeperf.nvpw.evaluator import rules
from fakeperf.nvpw.evaluator.lifecycle import MetricsEvaluator, evaluator_of
from fakeperf.nvpw.evaluator.queries import list_names
from fakeperf.nvpw.evaluator.requests import metric_type
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_NONE_DEFINED = "Inferred. No script runs, so there are no such metrics."


def _evaluator(call: Call, p: Params, *, initialized: bool) -> MetricsEvaluator:
    evaluator = evaluator_of(call, p)
    if evaluator.takes_user_metrics != initialized:
        message = f"came {'before' if initialized else 'after'} UserDefinedMetrics_Initialize"
        raise call.refuse(rules.USER_METRICS_ORDER, Status.INVALID_OBJECT_STATE, message)
    return evaluator


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Initialize", note=_NONE_DEFINED)
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    _evaluator(call, p, initialized=False).takes_user_metrics = True


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_ExecuteScriptFromString", note="Answers NOT_SUPPORTED.")
def execute_script(nvpw: Nvpw, call: Call, p: Params) -> int:
    _evaluator(call, p, initialized=True)
    return Status.NOT_SUPPORTED


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Commit", note=_NONE_DEFINED)
def commit(nvpw: Nvpw, call: Call, p: Params) -> None:
    _evaluator(call, p, initialized=True)


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_GetMetricNames", note=_NONE_DEFINED)
def get_metric_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p)
    metric_type(call, p.metricType)
    list_names(call, p, ())
