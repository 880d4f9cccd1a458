"""The mistakes that a GPA client can make."""

from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, MEASURED, WARNING, Rule
from fakeperf.driver.rules import NEVER_SUBMITTED

# Before 4.0 nothing aborts a session, so once a recording call has failed the client cannot end it properly.
_RECORDING = tuple(f"G[Pp][Aa]*{end}" for end in ("CommandList", "Sample", "Samples", "EndSession", "AbortSession"))

# fmt: off
NOT_INITIALIZED = Rule(
    "GPA-NOT-INITIALIZED", ERROR, MEASURED,
    "The library was used before Initialize or after Destroy.",
    "Version 3 opens contexts all the same, and answers FAILED on those that outlive Destroy.",
    "Call Initialize first and Destroy last.",
    excused_by=("G[Pp][Aa]*Initialize",),
)
INITIALIZED_TWICE = Rule(
    "GPA-INITIALIZED-TWICE", ERROR, MEASURED,
    "Initialize was called again without Destroy.",
    "The real library answers GPA_ALREADY_INITIALIZED.",
    "Initialize once.",
    excused_by=("G[Pp][Aa]*Destroy",),
)
DESTROYED_WITH_CONTEXT = Rule(
    "GPA-DESTROYED-WITH-CONTEXT", ERROR, MEASURED,
    "Destroy was called while a context was open.",
    "The real library accepts this silently, and the context loses its counters.",
    "Close every context first.",
    excused_by=("G[Pp][Aa]*CloseContext",),
)
BAD_ARGUMENT = Rule(
    "GPA-BAD-ARGUMENT", ERROR, MEASURED,
    "An enumerator, flag, count or graphics handle has a value that the call does not take.",
    "The real library refuses it, mostly as INVALID_PARAMETER.",
    "Check the value against the header of this version.",
)
UNKNOWN_FLAGS = Rule(
    "GPA-UNKNOWN-FLAGS", WARNING, MEASURED,
    "A context was opened with flag bits that this version does not define.",
    "The real library ignores them.",
    "Look for an uninitialised value, or a header of another version.",
)
NO_COUNTERS_SHOWN = Rule(
    "GPA-NO-COUNTERS-SHOWN", ERROR, MEASURED,
    "A context's flags hide the public counters and do not ask for hardware counters.",
    "Version 3 answers FAILED; 4.3 opens a context whose sessions have no counters.",
    "Drop the flag that hides counters, or add the one that enables hardware counters.",
)
CONTEXT_OPEN_TWICE = Rule(
    "GPA-CONTEXT-OPEN-TWICE", ERROR, MEASURED,
    "A context was opened on a device that has one.",
    "The real library answers CONTEXT_ALREADY_OPEN. In Vulkan, the physical device is what counts.",
    "Share one context for each device.",
    excused_by=("G[Pp][Aa]*CloseContext",),
)
COUNTER_LIST_REPLACED = Rule(
    "GPA-COUNTER-LIST-REPLACED", WARNING, MEASURED,
    "Contexts of one graphics API are open at once with different counters.",
    "The real library keeps one list for each API, so the indices of the earlier context silently change meaning.",
    "Open them with the same flags, or one after another.",
)
COUNTER_INDEX = Rule(
    "GPA-COUNTER-INDEX", ERROR, MEASURED,
    "An index is past the last counter.",
    "The real library answers INDEX_OUT_OF_RANGE; the counter library often answers OK with a null or a default.",
    "Stay below the count, and look indices up again for each device.",
)
COUNTER_TOGGLED_TWICE = Rule(
    "GPA-COUNTER-TOGGLED-TWICE", WARNING, MEASURED,
    "A counter was enabled twice, or disabled without being enabled.",
    "The real library answers ALREADY_ENABLED or NOT_ENABLED. A result holds each counter once.",
    "Remove duplicates from the selection.",
    excused_by=("G[Pp][Aa]*ableCounter*", "G[Pp][Aa]*ableAllCounters"),
)
COUNTERS_CHANGED_RUNNING = Rule(
    "GPA-COUNTERS-CHANGED-RUNNING", ERROR, MEASURED,
    "The counters of a running session were changed.",
    "The real library answers CANNOT_CHANGE_COUNTERS_WHEN_SAMPLING.",
    "Choose counters before BeginSession.",
    excused_by=_RECORDING,
)
COUNTERS_CHANGED_AFTER_END = Rule(
    "GPA-COUNTERS-CHANGED-AFTER-END", WARNING, MEASURED,
    "The counters of an ended session were changed.",
    "The real library accepts this: results change their layout, and a new counter makes them unreadable.",
    "Create a session for each selection.",
)
NO_COUNTERS_ENABLED = Rule(
    "GPA-NO-COUNTERS-ENABLED", ERROR, MEASURED,
    "A session was begun with no counter enabled.",
    "The real library answers NO_COUNTERS_ENABLED.",
    "Check the status of the calls that enable counters.",
    excused_by=("G[Pp][Aa]*Enable*",),
)
SESSION_ORDER = Rule(
    "GPA-SESSION-ORDER", ERROR, MEASURED,
    "A session was used before it began, begun twice, or asked for results before it ended.",
    "The real library answers with a status that names the state, and logs most of these as errors.",
    "Begin it once, record, end it, and then poll and read.",
)
OTHER_SESSION_ACTIVE = Rule(
    "GPA-OTHER-SESSION-ACTIVE", ERROR, MEASURED,
    "A session was begun or ended while another held its context.",
    "The real library answers OTHER_SESSION_ACTIVE.",
    "End one session before beginning the next.",
    excused_by=_RECORDING,
)
SESSIONS_OVERLAP = Rule(
    "GPA-SESSIONS-OVERLAP", WARNING, DOCUMENTED,
    "Two processes or graphics APIs run sessions on one GPU at once.",
    "The real library does not notice, and the numbers of both are wrong (GPUOpen-Tools/gpu_performance_api#79).",
    "Profile one at a time.",
)
SESSION_DROPPED_RUNNING = Rule(
    "GPA-SESSION-DROPPED-RUNNING", ERROR, MEASURED,
    "A running session was deleted or reset, or its context was closed.",
    "The real library accepts this silently, and no other session can begin on that context.",
    "End the session first.",
    excused_by=_RECORDING,
)
SESSION_LEFT_OPEN = Rule(
    "GPA-SESSION-LEFT-OPEN", ERROR, INFERRED,
    "A session was never ended.",
    "The real library says nothing, and the session has no results.",
    "Call EndSession on every path, and check its status.",
    excused_by=_RECORDING,
)
SCHEDULE_REPLACED = Rule(
    "GPA-SCHEDULE-REPLACED", ERROR, MEASURED,
    "Another session's passes were planned while a session was running.",
    "The real library has one scheduler for each API, so the running session's results become unreadable.",
    "Call GetPassCount and BeginSession for other counters only between sessions.",
)
PASS_INDEX = Rule(
    "GPA-PASS-INDEX", ERROR, MEASURED,
    "A pass index is not below the session's pass count.",
    "BeginCommandList answers plain FAILED.",
    "Count passes from 0, and ask for the count after the last counter is enabled.",
)
PASSES_MISSING = Rule(
    "GPA-PASSES-MISSING", ERROR, MEASURED,
    "A session was ended before every pass had been recorded.",
    "The real library answers NOT_ENOUGH_PASSES, and the session keeps running.",
    "Replay the work once for each pass that GetPassCount gives.",
    excused_by=_RECORDING,
)
PASS_ALREADY_COMPLETE = Rule(
    "GPA-PASS-ALREADY-COMPLETE", WARNING, INFERRED,
    "A command list was added to a pass that IsPassComplete had called complete.",
    "The real library accepts it, but never checks or collects that pass again.",
    "Poll a pass only after its last command list.",
)
SAMPLES_DIFFER = Rule(
    "GPA-SAMPLES-DIFFER", ERROR, MEASURED,
    "The passes of a session hold different samples.",
    "The real library compares only their number. Differing ids show at read time, as INVALID_PARAMETER.",
    "Use the same sample ids in every pass.",
    excused_by=_RECORDING,
)
RECORDING_AFTER_END = Rule(
    "GPA-RECORDING-AFTER-END", ERROR, MEASURED,
    "A command list or sample was begun in a session that had ended.",
    "The real library accepts this silently.",
    "Create a new session for more work.",
)
LIST_HANDLE_REUSED = Rule(
    "GPA-LIST-HANDLE-REUSED", ERROR, MEASURED,
    "The output variable of BeginCommandList still held a live handle.",
    "The real library reads it and answers COMMAND_LIST_ALREADY_STARTED, even for a list that has ended.",
    "Set the variable to null before each call.",
)
LIST_ENDED = Rule(
    "GPA-LIST-ENDED", ERROR, MEASURED,
    "A command list was used after it ended.",
    "The real library answers plain FAILED, or COMMAND_LIST_ALREADY_ENDED to a second end.",
    "Begin a new command list.",
)
LIST_NOT_ENDED = Rule(
    "GPA-LIST-NOT-ENDED", ERROR, MEASURED,
    "A session was ended with a command list still open.",
    "With one pass the real library accepts this, and a read then waits 5 seconds to answer TIMEOUT.",
    "End every command list first.",
    excused_by=_RECORDING,
)
SAMPLE_NESTED = Rule(
    "GPA-SAMPLE-NESTED", ERROR, MEASURED,
    "A sample was begun, continued or copied inside another.",
    "The real library answers plain FAILED.",
    "End the open sample first: samples do not nest.",
    excused_by=("G[Pp][Aa]*EndSample",),
)
SAMPLE_NOT_BEGUN = Rule(
    "GPA-SAMPLE-NOT-BEGUN", ERROR, MEASURED,
    "A sample was ended on a command list where none is open.",
    "The real library answers plain FAILED.",
    "Match each EndSample to a begin that succeeded, and end a continued sample on its last list only.",
    excused_by=("G[Pp][Aa]*BeginSample", "G[Pp][Aa]*ContinueSample*"),
)
SAMPLE_NOT_ENDED = Rule(
    "GPA-SAMPLE-NOT-ENDED", ERROR, MEASURED,
    "A session was ended with a sample that was neither ended nor continued.",
    "With one pass the real library accepts this, and the results never become ready.",
    "End the sample before its command list, or continue it on another.",
    excused_by=_RECORDING,
)
SAMPLE_ID_REUSED = Rule(
    "GPA-SAMPLE-ID-REUSED", ERROR, MEASURED,
    "A sample id was used twice in one pass.",
    "The real library answers plain FAILED.",
    "Give every sample and every copy its own id, across all command lists of the pass.",
)
SAMPLE_UNKNOWN = Rule(
    "GPA-SAMPLE-UNKNOWN", ERROR, MEASURED,
    "A sample was read or continued that was never recorded.",
    "The real library answers SAMPLE_NOT_FOUND.",
    "Use the ids given to BeginSample or CopySecondarySamples.",
    excused_by=_RECORDING,
)
CONTINUE_ENDED_SAMPLE = Rule(
    "GPA-CONTINUE-ENDED-SAMPLE", ERROR, MEASURED,
    "A sample was continued after it had ended.",
    "The real library accepts this silently.",
    "Leave the sample open on the earlier command list.",
)
CONTINUE_WRONG_LIST = Rule(
    "GPA-CONTINUE-WRONG-LIST", ERROR, MEASURED,
    "A sample was continued on a secondary command list, or on one that already holds it.",
    "The real library answers plain FAILED.",
    "Continue it on another primary command list of the same pass.",
)
COPY_WRONG_LISTS = Rule(
    "GPA-COPY-WRONG-LISTS", ERROR, MEASURED,
    "Samples were copied other than from a secondary to a primary command list of one pass.",
    "The real library answers plain FAILED.",
    "Check the order of the two lists, and their types and passes.",
)
COPY_FROM_OPEN_LIST = Rule(
    "GPA-COPY-FROM-OPEN-LIST", ERROR, MEASURED,
    "Samples were copied from a secondary command list that had not ended.",
    "The real library answers plain FAILED.",
    "End the secondary list, execute it on the primary, and then copy.",
)
COPY_COUNT = Rule(
    "GPA-COPY-COUNT", ERROR, MEASURED,
    "The number of new ids differs from the number of samples on the secondary command list.",
    "The real library answers plain FAILED.",
    "Give one new id for each of its samples.",
)
API_LACKS_CALL = Rule(
    "GPA-API-LACKS-CALL", ERROR, MEASURED,
    "Samples were continued or copied in OpenGL or DirectX 11.",
    "The real library answers API_NOT_SUPPORTED.",
    "Use these calls with Vulkan and DirectX 12 only.",
)
RESULT_OF_SECONDARY = Rule(
    "GPA-RESULT-OF-SECONDARY", ERROR, MEASURED,
    "A sample of a secondary command list was read under its own id.",
    "The real library gives its size, and then answers SAMPLE_IN_SECONDARY_COMMAND_LIST.",
    "Copy it with CopySecondarySamples, and read the new id.",
)
RESULT_BUFFER = Rule(
    "GPA-RESULT-BUFFER", ERROR, MEASURED,
    "The buffer for a result is too small.",
    "The real library answers READING_SAMPLE_RESULT and writes nothing.",
    "Ask GetSampleResultSize.",
)
RESULT_NOT_COLLECTED = Rule(
    "GPA-RESULT-NOT-COLLECTED", ERROR, MEASURED,
    "A result was read that the session did not, or could not, collect.",
    "The real library answers READING_SAMPLE_RESULT or INVALID_PARAMETER, or TIMEOUT after 5 seconds.",
    "Mend the earlier mistake that the message names.",
    excused_by=_RECORDING,
)
SESSION_TYPE = Rule(
    "GPA-SESSION-TYPE", ERROR, MEASURED,
    "A call was made on a session of another sample type.",
    "The real library answers INCOMPATIBLE_SAMPLE_TYPES.",
    "Create the session with the sample type that the call needs.",
)
TRACE_ORDER = Rule(
    "GPA-TRACE-ORDER", ERROR, INFERRED,
    "A thread trace or streaming capture was begun twice, or ended or read out of turn.",
    "The real library answers ALREADY_ENABLED or NOT_ENABLED, or lets the driver fail.",
    "Begin it, end it, and then read it.",
)
COUNTER_LISTED_TWICE = Rule(
    "GPA-COUNTER-LISTED-TWICE", ERROR, INFERRED,
    "The counter library was asked for the passes of a list that holds a counter twice.",
    "The real library writes no output, and mostly answers OK.",
    "Remove duplicates from the list.",
)
RAW_RESULT_COUNT = Rule(
    "GPA-RAW-RESULT-COUNT", ERROR, INFERRED,
    "A counter was computed from the wrong number of raw results.",
    "The real library answers plain FAILED.",
    "Give one result for each hardware counter that GetCounterInfo lists.",
)
RESULTS_AWAITED = Rule(
    "VULKAN-RESULTS-AWAITED-IN-VAIN", ERROR, DOCUMENTED,
    "GPA's results were awaited for a command buffer that was never submitted.",
    "The real library never reports the session complete, and each read times out after 5 seconds.",
    "Submit every buffer that has samples, in every pass, before waiting.",
    excused_by=NEVER_SUBMITTED.excused_by,
)
EXTENSION_NOT_ENABLED = Rule(
    "GPA-EXTENSION-NOT-ENABLED", WARNING, INFERRED,
    "A context was opened on a Vulkan device that was made without VK_AMD_gpa_interface.",
    "The real library refuses it, unless the driver gives that extension's functions all the same.",
    "Enable the extensions of AMD_GPA_REQUIRED_DEVICE_EXTENSION_NAME_LIST.",
)
# fmt: on
