"""The mistakes that can be made with configs and counter data builders."""

from fakeperf.core.rules import ERROR, MEASURED, WARNING, Rule

GROUP_NESTED = Rule(
    "NVPW-PASS-GROUP-NESTED", ERROR, MEASURED,
    "A pass group was begun while one was open.",
    "The real library refuses, and keeps the open group.",
    "Call EndPassGroup first.",
    excused_by=("*EndPassGroup",),
)  # fmt: skip
END_WITHOUT_GROUP = Rule(
    "NVPW-PASS-GROUP-STRAY-END", ERROR, MEASURED,
    "A pass group was ended while none was open.",
    "The real library refuses.",
    "Pair each EndPassGroup with a BeginPassGroup that succeeded.",
    excused_by=("*BeginPassGroup",),
)  # fmt: skip
ADD_OUTSIDE_GROUP = Rule(
    "NVPW-ADD-OUTSIDE-PASS-GROUP", ERROR, MEASURED,
    "Raw counters were added to a config with no pass group open for them.",
    "The real library refuses, and adds none.",
    "Call BeginPassGroup first; for a RawCounterConfig, on the counters' domains.",
)  # fmt: skip
QUERY_OUTSIDE_GROUP = Rule(
    "NVPW-QUERY-OUTSIDE-PASS-GROUP", ERROR, MEASURED,
    "A config was asked about raw counters with no pass group open for them.",
    "The real library refuses, or silently answers that there are none and that nothing can be added.",
    "Call BeginPassGroup first, even just to ask.",
)  # fmt: skip
MERGE_INSIDE_GROUP = Rule(
    "NVPW-MERGE-INSIDE-PASS-GROUP", ERROR, MEASURED,
    "Pass groups were merged while one was open.",
    "The real library refuses.",
    "Call EndPassGroup first.",
    excused_by=("*EndPassGroup",),
)  # fmt: skip
NOT_GENERATED = Rule(
    "NVPW-CONFIG-NOT-GENERATED", ERROR, MEASURED,
    "A config image was asked for before it was generated.",
    "The real library refuses.",
    "Call GenerateConfigImage first, and check its status.",
)  # fmt: skip
IMAGE_OUTDATED = Rule(
    "NVPW-CONFIG-OUTDATED", WARNING, MEASURED,
    "A config image was fetched after the config had changed since it was generated.",
    "The real library silently gives the old image, so the later counters are never collected.",
    "Call GenerateConfigImage again.",
)  # fmt: skip
CONFIG_UNKNOWN_COUNTER = Rule(
    "NVPW-CONFIG-UNKNOWN-COUNTER", ERROR, MEASURED,
    "A name added to a config is no raw counter of its chip and API.",
    "The real library refuses the whole batch.",
    "Add what GetMetricRawDependencies gives, from an evaluator for the same chip and API.",
)  # fmt: skip
BUILDER_UNKNOWN_COUNTER = Rule(
    "NVPW-BUILDER-UNKNOWN-COUNTER", ERROR, MEASURED,
    "A name added to a counter data builder is no raw counter of its chip.",
    "The real library drops it and the rest of the batch; AddMetrics of CUDA 12.4 even reports success.",
    "Add what GetMetricRawDependencies gives, from an evaluator for the same chip.",
)  # fmt: skip
INDEX_PAST_END = Rule(
    "NVPW-CONFIG-INDEX", ERROR, MEASURED,
    "The index of a raw counter or of a pass is out of range.",
    "The real library refuses.",
    "Keep it below the count that the library gave.",
)  # fmt: skip
DOMAIN_INVALID = Rule(
    "NVPW-DOMAIN-INVALID", ERROR, MEASURED,
    "A raw counter domain does not exist on this chip, or is of the wrong kind for the call.",
    "The real library refuses.",
    "Take domains from GetAllAvailableRawCounterDomains. Only those begin and end pass groups.",
)  # fmt: skip
DOMAIN_MISMATCH = Rule(
    "NVPW-DOMAIN-MISMATCH", ERROR, MEASURED,
    "A raw counter was requested in a domain that cannot collect it.",
    "The real library refuses the whole batch.",
    "Take the domain from GetRawCounterProperties, or leave it 0 for the library to choose.",
)  # fmt: skip
