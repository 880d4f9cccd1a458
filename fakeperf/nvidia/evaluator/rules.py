"""The mistakes that can be made with evaluators, metrics contexts and combiners."""

from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, MEASURED, WARNING, Rule

BAD_REQUEST = Rule(
    "NVPW-BAD-METRIC-REQUEST", ERROR, MEASURED,
    "A metric's type, index, rollup or submetric does not exist, or there is no request at all.",
    "The real library refuses, but lets a throughput have the submetrics of a counter.",
    "Make requests with ConvertMetricNameToMetricEvalRequest, on the evaluator that will take them.",
)  # fmt: skip
SCRATCH_LOST = Rule(
    "NVPW-EVALUATOR-SCRATCH-LOST", ERROR, DOCUMENTED,
    "An evaluator's scratch buffer was freed or overwritten.",
    "The real evaluator lives in that buffer.",
    "Keep the buffer, unmoved, until MetricsEvaluator_Destroy.",
)  # fmt: skip
NO_DEVICE_ATTRIBUTES = Rule(
    "NVPW-NO-DEVICE-ATTRIBUTES", ERROR, MEASURED,
    "Metrics were evaluated before the evaluator had seen an image.",
    "The real library refuses.",
    "Call SetDeviceAttributes first, or initialize the evaluator from the image.",
    excused_by=("*SetDeviceAttributes",),
)  # fmt: skip
NOT_COLLECTED = Rule(
    "NVPW-NOT-COLLECTED", WARNING, MEASURED,
    "A metric was evaluated whose raw counters were not collected for that range.",
    "The real library succeeds, with NaN.",
    "Add the metric to both the config and the builder, and decode every pass.",
)  # fmt: skip
INSTANCES_NOT_KEPT = Rule(
    "NVPW-INSTANCES-NOT-KEPT", WARNING, MEASURED,
    "A min or max was evaluated from raw counters without keepInstances.",
    "The real library succeeds, with NaN.",
    "Set keepInstances in the builder's requests.",
)  # fmt: skip
NO_USER_DATA = Rule(
    "NVPW-NO-USER-DATA", WARNING, MEASURED,
    "A frame or region submetric was evaluated with no duration set.",
    "The real library succeeds, with 0 or infinity.",
    "Call SetUserData first.",
)  # fmt: skip
LIST_ORDER = Rule(
    "NVPW-LIST-ORDER", ERROR, MEASURED,
    "A metrics context's list was begun twice, or ended without having begun.",
    "The real library refuses, except to end a list of suffixes.",
    "Pair each Begin that succeeded with one End.",
    excused_by=("NVPW_MetricsContext_*",),
)  # fmt: skip
USER_METRICS_ORDER = Rule(
    "NVPW-USER-METRICS-ORDER", ERROR, INFERRED,
    "User-defined metrics were used before UserDefinedMetrics_Initialize or Commit, or initialized twice.",
    "The real library's answer was not measured.",
    "Initialize them once, then run scripts, then commit.",
)  # fmt: skip
BAD_SCRIPT = Rule(
    "NVPW-USER-METRICS-SCRIPT", ERROR, DOCUMENTED,
    "A script of user-defined metrics names something that is not defined, or misuses a name.",
    "The real library refuses, and writes to the error callback.",
    "Correct the line that the message gives.",
)  # fmt: skip
