"""MetricsEvaluator: user-defined metrics."""

from fakeperf.abi.memory import NotText, bounded
from fakeperf.core.call import Call
from fakeperf.core.rules import NOT_EMULATED
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvidia.user_metrics.catalog import UserCatalog
from fakeperf.nvidia.user_metrics.script import read_script
from fakeperf.nvidia.user_metrics.syntax import OutsideSubset, ScriptError
from fakeperf.nvpw.evaluator.lifecycle import evaluator_of
from fakeperf.nvpw.evaluator.queries import list_names
from fakeperf.nvpw.evaluator.requests import metric_type
from fakeperf.nvpw.evaluator.states import UserEvent
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_LONGEST_SCRIPT = 1 << 20
_INFERRED = "Inferred from the header and NvPerfUtility."


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Initialize", note=_INFERRED)
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    user_metrics = evaluator_of(call, p).user_metrics
    user_metrics.fire(call, UserEvent.INITIALIZE)
    user_metrics.error_callback = (p.stderrCallback, p.pOutputUserData)


def _script(call: Call, p: Params) -> str:
    length, memory = bounded("a script's length", p.scriptStringLength, _LONGEST_SCRIPT), call.memory
    data = memory.read(p.pScriptString, length) if length else memory.string(p.pScriptString, _LONGEST_SCRIPT)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise NotText(data[max(error.start - 20, 0) : error.end + 20]) from None


@handles(
    "NVPW_MetricsEvaluator_UserDefinedMetrics_ExecuteScriptFromString",
    note="Reads the part of Lua that metric configurations emit.",
)
def execute_script(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    evaluator = evaluator_of(call, p)
    user_metrics = evaluator.user_metrics
    user_metrics.check(call, UserEvent.EXECUTE)
    try:
        user_metrics.defined = read_script(_script(call, p), evaluator.predefined, user_metrics.defined)
    except ScriptError as error:
        if isinstance(error, OutsideSubset):
            call.flag(NOT_EMULATED, f"was given a script that goes beyond the Lua that is emulated, at {error}")
        else:
            call.flag(rules.BAD_SCRIPT, f"was given a script with a mistake at {error}")
        callback, user_data = user_metrics.error_callback
        if callback:
            call.call_back(callback, user_data, f"{error}\n".encode())
        return Status.ERROR
    user_metrics.fire(call, UserEvent.EXECUTE)
    return None


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_Commit", note=_INFERRED)
def commit(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator = evaluator_of(call, p)
    evaluator.user_metrics.fire(call, UserEvent.COMMIT)
    evaluator.metrics = UserCatalog(evaluator.predefined, evaluator.user_metrics.defined)


@handles("NVPW_MetricsEvaluator_UserDefinedMetrics_GetMetricNames", note=_INFERRED)
def get_metric_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator, kind = evaluator_of(call, p), metric_type(call, p.metricType)
    evaluator.user_metrics.fire(call, UserEvent.USE)
    list_names(call, p, evaluator.metrics.names(kind)[len(evaluator.predefined.names(kind)) :])
