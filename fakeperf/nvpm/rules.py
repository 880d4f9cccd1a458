"""NVPM's rules. None is measured: they come from the headers' comments and from the names of the results."""

from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, WARNING, Rule

RESULTS: dict[Rule, str] = {}
"""What the library answers to each mistake that it refuses."""

_PASS_CALLS = ("NVPM*Pass", "NVPM*Object")


def _refused(name: str, mistake: str, fix: str, result: str = "", excused_by: tuple[str, ...] = ()) -> Rule:
    result = result or "ERROR_" + name.replace("-", "_")
    real = f"The real library has NVPM_{result} for this."
    rule = Rule(f"NVPM-{name}", ERROR, INFERRED, mistake, real, fix, excused_by)
    RESULTS[rule] = result
    return rule


NOT_INITIALIZED = _refused(
    "NOT-INITIALIZED", "A call came before NVPMInit succeeded, or after NVPMShutdown.", "Check NVPMInit's result."
)
ALREADY_INITIALIZED = _refused(
    "ALREADY-INITIALIZED", "NVPMInit was called twice.", "Call it once, or shut down first.",
    excused_by=("NVPMShutdown",),
)  # fmt: skip
NOT_IN_EXPERIMENT = _refused(
    "NOT-IN-EXPERIMENT", "A pass, object or experiment call came outside an experiment.", "Begin an experiment first."
)
EXPERIMENT_RUNNING = _refused(
    "EXPERIMENT-RUNNING",
    "Counters or objects were changed, a sample taken or an experiment begun inside an experiment.",
    "End the experiment first.",
    excused_by=("NVPMEndExperiment",),
)
EXPERIMENT_INCOMPLETE = _refused(
    "EXPERIMENT-INCOMPLETE",
    "An experiment was ended before its last pass, or read before it was complete.",
    "Run every pass that NVPMBeginExperiment asked for, and end the experiment before reading.",
    excused_by=_PASS_CALLS,
)
EXPERIMENT_NOT_RUN = _refused(
    "EXPERIMENT-NOT-RUN",
    "A counter was read that the last experiment or sample did not collect.",
    "Add the counter, then run an experiment or take a sample.",
)
INVALID_PASS = _refused(
    "INVALID-PASS", "A pass is out of range, out of order, or not the open one.", "Run the passes from 0 up, once each."
)
IN_PASS = _refused("IN-PASS", "A pass was begun inside a pass.", "End the open pass first.")
NOT_IN_PASS = _refused("NOT-IN-PASS", "A pass was ended, or an object used, outside a pass.", "Begin a pass first.")
IN_OBJECT = _refused("IN-OBJECT", "An object was begun inside an object.", "Objects do not nest: end the open one.")
NOT_IN_OBJECT = _refused("NOT-IN-OBJECT", "An object was ended with none open.", "Pair each end with a begin.")
INVALID_OBJECT = _refused(
    "INVALID-OBJECT", "An object was never allocated, or is not the open one.", "Allocate objects, numbered from 0."
)
INVALID_COUNTER = _refused(
    "INVALID-COUNTER", "A number is that of no counter.", "Take numbers from the enumeration, or from a lookup by name."
)
COUNTER_NOT_ENABLED = _refused(
    "COUNTER-NOT-ENABLED", "A counter was read or removed that was not added.", "Check the result of adding it."
)
BAD_ENUMERATOR = _refused("BAD-ENUMERATOR", "The enumeration callback is null.", "Pass a function.")
INVALID_PARAMETER = _refused(
    "INVALID-PARAMETER", "An attribute, count, version or graphics context is not valid.", "See the message."
)
WRONG_VALUE_TYPE = _refused(
    "WRONG-VALUE-TYPE", "A counter was read as the wrong type.", "Ask for NVPMA_COUNTER_VALUE_TYPE first.",
    result="INCORRECT_VALUE_TYPE",
)  # fmt: skip
OBJECT_OPEN_AT_END_PASS = Rule(
    "NVPM-OBJECT-OPEN-AT-END-PASS", ERROR, DOCUMENTED,
    "A pass ended with an object open.",
    "The real library closes it silently.",
    "End the object first.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
PASS_OPEN_AT_END_EXPERIMENT = Rule(
    "NVPM-PASS-OPEN-AT-END-EXPERIMENT", ERROR, DOCUMENTED,
    "An experiment ended with a pass open.",
    "The real library closes it silently.",
    "End the pass first.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
OBJECTS_DIFFER = Rule(
    "NVPM-OBJECTS-DIFFER", ERROR, INFERRED,
    "The passes of an experiment held different objects.",
    "The real library would combine counters of different work.",
    "Draw the same objects in every pass.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
EXPERIMENT_LEFT_OPEN = Rule(
    "NVPM-EXPERIMENT-LEFT-OPEN", ERROR, INFERRED,
    "An experiment was never ended.",
    "The real library says nothing, and its results are lost.",
    "End it before shutting down, also after an error.",
    excused_by=("NVPMEndExperiment",),
)  # fmt: skip
NO_COUNTERS = Rule(
    "NVPM-NO-COUNTERS", WARNING, INFERRED,
    "An experiment began with no counter added.",
    "The real library has no result for this.",
    "Add counters first.",
)  # fmt: skip
EXPERIMENT_COUNTER_SAMPLED = Rule(
    "NVPM-EXPERIMENT-COUNTER-SAMPLED", WARNING, DOCUMENTED,
    "A sample was taken with a simplified experiment among the counters, which reads 0.",
    "The real library collects it only in an experiment.",
    "Run an experiment, or remove the counter.",
)  # fmt: skip
