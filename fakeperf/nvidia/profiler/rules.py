"""The range profiler's rules.

Its states were measured through CUPTI, since the only GPU recorded refuses graphics sessions. The statuses that the
graphics APIs give inside a session are therefore inferred.
"""

from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, MEASURED, WARNING, Rule

_REFUSED = "The real library refuses (measured through CUPTI; the status of the graphics APIs is inferred)."
_SILENT = "The real library accepts this silently."
_PASS_CALLS = ("*BeginPass", "*EndPass", "*PushRange", "*PopRange", "*DecodeCounters", "cuptiRangeProfiler*")

NO_SESSION = Rule(
    "NVPW-NO-SESSION", ERROR, MEASURED,
    "A session call came with no session open.",
    "The real library refuses, except that EGL silently ignores most such calls.",
    "Call BeginSession first, check its status, and end the session once.",
)  # fmt: skip
SESSION_ALREADY_OPEN = Rule(
    "NVPW-SESSION-ALREADY-OPEN", ERROR, MEASURED,
    "A process began a session on a GPU where it has one.",
    _REFUSED,
    "End the first session, or share it.",
    excused_by=("*EndSession", "cuptiRangeProfilerDisable"),
)  # fmt: skip
SESSION_LEFT_OPEN = Rule(
    "NVPW-SESSION-LEFT-OPEN", ERROR, DOCUMENTED,
    "A session was never ended.",
    "The real library holds the GPU's counters until the process exits.",
    "Call EndSession, or cuptiRangeProfilerDisable, on every path, error paths too.",
    excused_by=("*EndSession", "cuptiRangeProfilerDisable"),
)  # fmt: skip
NO_CONFIG = Rule(
    "NVPW-NO-CONFIG", ERROR, MEASURED,
    "A pass began with no config set.",
    _REFUSED,
    "Call SetConfig first.",
)  # fmt: skip
PASS_ALREADY_OPEN = Rule(
    "NVPW-PASS-ALREADY-OPEN", ERROR, MEASURED,
    "A pass began inside a pass.",
    _REFUSED,
    "Call EndPass first.",
)  # fmt: skip
NO_PASS = Rule(
    "NVPW-NO-PASS", ERROR, MEASURED,
    "A pass was ended that had not begun.",
    _REFUSED,
    "Call BeginPass first, and check its status.",
)  # fmt: skip
SET_CONFIG_IN_PASS = Rule(
    "NVPW-SET-CONFIG-IN-PASS", ERROR, MEASURED,
    "A config was set inside a pass.",
    _REFUSED,
    "Call EndPass first.",
)  # fmt: skip
PASS_ABANDONED = Rule(
    "NVPW-PASS-ABANDONED", ERROR, MEASURED,
    "The config was cleared, or the session ended, inside a pass.",
    "The real library accepts this silently, and the pass is lost.",
    "Call EndPass first.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
RANGE_OUTSIDE_PASS = Rule(
    "NVPW-RANGE-OUTSIDE-PASS", ERROR, MEASURED,
    "A range was pushed or popped on a queue or context with no pass running.",
    "The real library accepts this once a config has been set, and the GPU then page-faults.",
    "Push and pop only between BeginPass and EndPass.",
)  # fmt: skip
POP_WITHOUT_PUSH = Rule(
    "NVPW-POP-WITHOUT-PUSH", ERROR, MEASURED,
    "A range was popped with none open.",
    "The real library ignores this silently.",
    "Pop once for each push.",
)  # fmt: skip
RANGE_OPEN_AT_END_PASS = Rule(
    "NVPW-RANGE-OPEN-AT-END-PASS", ERROR, MEASURED,
    "A pass ended with a range open.",
    _SILENT,
    "Pop it first.",
    excused_by=("*PopRange",),
)  # fmt: skip
RANGES_DIFFER = Rule(
    "NVPW-RANGES-DIFFER", ERROR, MEASURED,
    "The passes of one config had different ranges.",
    "The real library accepts this silently, and what a pass missed reads as NaN.",
    "Replay the same work, with the same names, in every pass of a config.",
    excused_by=("*PushRange", "*PopRange"),
)  # fmt: skip
TOO_MANY_RANGES = Rule(
    "NVPW-TOO-MANY-RANGES", ERROR, MEASURED,
    "A pass had more ranges at one level than maxRangesPerPass.",
    "The real library succeeds and drops some.",
    "Raise maxRangesPerPass.",
)  # fmt: skip
TRACE_BUFFER_FULL = Rule(
    "NVPW-TRACE-BUFFER-FULL", ERROR, DOCUMENTED,
    "A pass's ranges did not fit its trace buffer.",
    "The real library succeeds, and counts the loss in numTraceBytesDropped.",
    "Size traceBufferSize with CalcTraceBufferSize, for the ranges of every level.",
)  # fmt: skip
NO_TRACE_BUFFER = Rule(
    "NVPW-NO-TRACE-BUFFER", ERROR, INFERRED,
    "A pass began while every trace buffer held an undecoded pass.",
    "The real library is reported to answer INSUFFICIENT_SPACE.",
    "Call DecodeCounters once for each pass, or raise numTraceBuffers.",
    excused_by=("*DecodeCounters", "*DecodeData"),
)  # fmt: skip
PASSES_NOT_DECODED = Rule(
    "NVPW-PASSES-NOT-DECODED", WARNING, INFERRED,
    "A session ended with passes that were never decoded.",
    "The real library would discard them.",
    "Call DecodeCounters until onePassCollected is false.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
ROUND_RESTARTED = Rule(
    "NVPW-ROUND-RESTARTED", WARNING, MEASURED,
    "A config was set when the last one had run only some of its passes.",
    "The real library silently starts again, and what the other passes would have counted is NaN.",
    "Set the config once, and run passes until allPassesSubmitted.",
    excused_by=_PASS_CALLS,
)  # fmt: skip
BAD_POSITION = Rule(
    "NVPW-BAD-LEVEL-OR-PASS", ERROR, MEASURED,
    "SetConfig was given no levels, level 0, or a pass or target level out of range.",
    _SILENT,
    "Levels count from 1. Start with passIndex 0 and targetNestingLevel equal to minNestingLevel.",
)  # fmt: skip
IMAGE_FULL = Rule(
    "NVPW-IMAGE-FULL", ERROR, MEASURED,
    "A counter data image had no room for a range.",
    "The real library loses the range silently.",
    "Raise maxNumRanges and maxNumRangeTreeNodes.",
)  # fmt: skip
NAME_TRUNCATED = Rule(
    "NVPW-RANGE-NAME-TRUNCATED", ERROR, MEASURED,
    "A range's name was longer than the image allows.",
    "The real library silently cuts it, after which it never matches itself and leaves extra ranges of NaN.",
    "Raise maxRangeNameLength, which includes the trailing NUL.",
)  # fmt: skip
NAME_LENGTH = Rule(
    "NVPW-RANGE-NAME-LENGTH", ERROR, MEASURED,
    "rangeNameLength is neither 0 nor the name's length.",
    "The real library refuses in Vulkan, and stores stray bytes in CUPTI.",
    "Pass 0, or the length in bytes without the NUL.",
)  # fmt: skip
STALE_IMAGE = Rule(
    "NVPW-STALE-IMAGE", WARNING, MEASURED,
    "A session decoded into an image that holds the same counters from an earlier session.",
    "The real library silently keeps the old ranges and averages old values with new.",
    "Initialize the image and its scratch buffer again.",
)  # fmt: skip
SCRATCH_NOT_INITIALIZED = Rule(
    "NVPW-SCRATCH-NOT-INITIALIZED", ERROR, DOCUMENTED,
    "A scratch buffer was used that InitializeScratchBuffer had not prepared.",
    "The real library requires it.",
    "Call InitializeScratchBuffer after initializing the image.",
)  # fmt: skip
FEWER_NODES_THAN_RANGES = Rule(
    "NVPW-FEWER-NODES-THAN-RANGES", ERROR, MEASURED,
    "maxNumRangeTreeNodes is below maxNumRanges, which the headers rule out.",
    _SILENT,
    "Allow a node for each range and for each of its parents.",
)  # fmt: skip
NO_SUCH_RANGE = Rule(
    "NVPW-NO-SUCH-RANGE", ERROR, MEASURED,
    "A range or sample was asked for that the image lacks.",
    "The real library hangs when asked for its descriptions, and otherwise answers with NaN or nothing.",
    "Keep rangeIndex below NVPW_CounterData_GetNumRanges.",
)  # fmt: skip
DESCRIPTIONS_CUT = Rule(
    "NVPW-DESCRIPTIONS-CUT", WARNING, MEASURED,
    "A range has more names than there was room for.",
    "The real library silently gives only the innermost names.",
    "Ask for numDescriptions first, with a null array.",
)  # fmt: skip
AVAILABILITY_IN_SESSION = Rule(
    "NVPW-AVAILABILITY-IN-SESSION", ERROR, MEASURED,
    "Counter availability was read during the process's own session.",
    _REFUSED,
    "Read it before BeginSession.",
)  # fmt: skip
LAUNCHES_DIFFER = Rule(
    "CUPTI-LAUNCHES-DIFFER", ERROR, DOCUMENTED,
    "The passes of one config had different kernel launches in a range.",
    "The real library accepts this silently, and its metrics then mix counters of different work.",
    "Launch the same kernels with the same sizes in every pass, and warm up before the first.",
    excused_by=("*Launch*", "*PushRange", "*PopRange"),
)  # fmt: skip
TARGET_LEVEL_UNSET = Rule(
    "CUPTI-TARGET-LEVEL-UNSET", WARNING, MEASURED,
    "targetNestingLevel is 0 in user replay.",
    "The real library ignores it there, but its header asks for it.",
    "Set it to minNestingLevel.",
)  # fmt: skip
