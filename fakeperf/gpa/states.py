"""GPA's state machines. A mistake with no refusal is one that the real library accepts."""

from enum import StrEnum

from fakeperf.core.states import Mistake, StateTable
from fakeperf.gpa import rules
from fakeperf.gpa.status import Status


class Event(StrEnum):
    CLOSE_CONTEXT = "CloseContext"
    CHANGE_COUNTERS = "changing counters"
    BEGIN_SESSION = "BeginSession"
    END_SESSION = "EndSession"
    ABORT_SESSION = "AbortSession"
    ABORT_INCOMPLETE = "AbortSession with a pass incomplete"
    BEGIN_AGAIN = "BeginSession of the session that holds it"
    END_OTHER = "EndSession of another session"
    STRAND = "losing its session without a clean end"
    ABANDON = "the end of the test or process"
    RESET_SESSION = "ResetSession"
    DELETE_SESSION = "DeleteSession"
    BEGIN_LIST = "BeginCommandList"
    END_LIST = "EndCommandList"
    BEGIN_SAMPLE = "BeginSample"
    END_SAMPLE = "EndSample"
    CONTINUE_SAMPLE = "ContinueSampleOnCommandList"
    COPY_TO = "copying samples to it"
    COPY = "being made by CopySecondarySamples"
    COPY_FROM = "copying samples from it"
    POLL_PASS = "IsPassComplete"
    POLL_SESSION = "IsSessionComplete"
    COUNT_SAMPLES = "counting samples"
    READ = "reading results"
    BEGIN_TRACE = "beginning a trace"
    END_TRACE = "ending a trace"


class ContextState(StrEnum):
    IDLE = "idle"
    PROFILING = "profiling"
    BLOCKED = "blocked"
    """No session can begin, though none runs."""
    CLOSED = "closed"


class SessionState(StrEnum):
    CREATED = "created"
    RUNNING = "running"
    ENDED = "ended"
    ABORTED = "aborted"
    """Still running as far as statuses go, but its context is free."""
    DELETED = "deleted"


class PassState(StrEnum):
    EMPTY = "empty"
    RECORDING = "recording"
    COMPLETE = "complete"


class ListState(StrEnum):
    RECORDING = "recording"
    SAMPLING = "sampling"
    ENDED = "ended"


class SampleState(StrEnum):
    OPEN = "open"
    SUSPENDED = "suspended"
    CONTINUED = "continued"
    ENDED = "ended"


class TraceState(StrEnum):
    IDLE = "idle"
    TRACING = "tracing"
    TRACED = "traced"


CONTEXT = StateTable[ContextState, Event](
    "GPA context",
    {
        ContextState.IDLE: {Event.BEGIN_SESSION: ContextState.PROFILING, Event.CLOSE_CONTEXT: ContextState.CLOSED},
        ContextState.PROFILING: {
            Event.END_SESSION: ContextState.IDLE,
            Event.ABORT_SESSION: ContextState.IDLE,
            Event.ABANDON: ContextState.IDLE,
            Event.STRAND: ContextState.BLOCKED,
        },
        ContextState.BLOCKED: {Event.ABORT_SESSION: ContextState.IDLE, Event.CLOSE_CONTEXT: ContextState.CLOSED},
        ContextState.CLOSED: {},
    },
    [
        Mistake(rules.SESSION_ORDER, [Event.BEGIN_AGAIN], refusal=Status.SESSION_ALREADY_STARTED),
        Mistake(
            rules.OTHER_SESSION_ACTIVE, [Event.BEGIN_SESSION, Event.END_OTHER], refusal=Status.OTHER_SESSION_ACTIVE
        ),
        Mistake(
            rules.SESSION_DROPPED_RUNNING, [Event.CLOSE_CONTEXT], [ContextState.PROFILING], then=ContextState.CLOSED
        ),
        Mistake(rules.SESSION_ORDER, refusal=Status.SESSION_NOT_STARTED),
    ],
    outcomes=[Event.STRAND, Event.ABANDON],
)
_RUNNING = (SessionState.RUNNING, SessionState.ABORTED)
SESSION = StateTable[SessionState, Event](
    "GPA session",
    {
        SessionState.CREATED: {
            Event.CHANGE_COUNTERS: SessionState.CREATED,
            Event.BEGIN_SESSION: SessionState.RUNNING,
            Event.RESET_SESSION: SessionState.CREATED,
            Event.COUNT_SAMPLES: SessionState.CREATED,
            Event.DELETE_SESSION: SessionState.DELETED,
            Event.CLOSE_CONTEXT: SessionState.DELETED,
        },
        SessionState.RUNNING: {
            Event.BEGIN_LIST: SessionState.RUNNING,
            Event.BEGIN_SAMPLE: SessionState.RUNNING,
            Event.BEGIN_TRACE: SessionState.RUNNING,
            Event.POLL_PASS: SessionState.RUNNING,
            Event.END_SESSION: SessionState.ENDED,
            Event.ABORT_SESSION: SessionState.ENDED,
            Event.ABORT_INCOMPLETE: SessionState.ABORTED,
            Event.ABANDON: SessionState.ABORTED,
            Event.CLOSE_CONTEXT: SessionState.DELETED,
        },
        SessionState.ENDED: {
            Event.POLL_PASS: SessionState.ENDED,
            Event.POLL_SESSION: SessionState.ENDED,
            Event.READ: SessionState.ENDED,
            Event.RESET_SESSION: SessionState.CREATED,
            Event.COUNT_SAMPLES: SessionState.ENDED,
            Event.DELETE_SESSION: SessionState.DELETED,
            Event.CLOSE_CONTEXT: SessionState.DELETED,
        },
        SessionState.ABORTED: {
            Event.POLL_PASS: SessionState.ABORTED,
            Event.RESET_SESSION: SessionState.CREATED,
            Event.DELETE_SESSION: SessionState.DELETED,
            Event.CLOSE_CONTEXT: SessionState.DELETED,
        },
        SessionState.DELETED: {},
    },
    [
        Mistake(
            rules.COUNTERS_CHANGED_RUNNING,
            [Event.CHANGE_COUNTERS],
            _RUNNING,
            Status.CANNOT_CHANGE_COUNTERS_WHEN_SAMPLING,
        ),
        Mistake(rules.SESSION_ORDER, states=[SessionState.DELETED], refusal=Status.SESSION_NOT_FOUND),
        Mistake(rules.COUNTERS_CHANGED_AFTER_END, [Event.CHANGE_COUNTERS]),
        Mistake(rules.SESSION_ORDER, [Event.BEGIN_SESSION], refusal=Status.SESSION_ALREADY_STARTED),
        Mistake(
            rules.RECORDING_AFTER_END,
            [Event.BEGIN_LIST, Event.BEGIN_SAMPLE],
            [SessionState.ENDED, SessionState.ABORTED],
        ),
        Mistake(rules.SESSION_ORDER, [Event.BEGIN_TRACE]),
        Mistake(rules.SESSION_DROPPED_RUNNING, [Event.RESET_SESSION], then=SessionState.CREATED),
        Mistake(rules.SESSION_DROPPED_RUNNING, [Event.DELETE_SESSION], then=SessionState.DELETED),
        Mistake(
            rules.SESSION_ORDER,
            [Event.POLL_SESSION, Event.COUNT_SAMPLES, Event.READ],
            _RUNNING,
            Status.SESSION_NOT_ENDED,
        ),
        Mistake(rules.SESSION_ORDER, refusal=Status.SESSION_NOT_STARTED),
    ],
    outcomes=[Event.ABANDON, Event.CLOSE_CONTEXT],
)
PASS = StateTable[PassState, Event](
    "GPA pass",
    {
        PassState.EMPTY: {Event.BEGIN_LIST: PassState.RECORDING, Event.POLL_PASS: PassState.COMPLETE},
        PassState.RECORDING: {Event.BEGIN_LIST: PassState.RECORDING, Event.POLL_PASS: PassState.COMPLETE},
        PassState.COMPLETE: {Event.POLL_PASS: PassState.COMPLETE},
    },
    [Mistake(rules.PASS_ALREADY_COMPLETE)],
)
COMMAND_LIST = StateTable[ListState, Event](
    "GPA command list",
    {
        ListState.RECORDING: {
            Event.BEGIN_SAMPLE: ListState.SAMPLING,
            Event.CONTINUE_SAMPLE: ListState.SAMPLING,
            Event.COPY_TO: ListState.RECORDING,
            Event.END_LIST: ListState.ENDED,
        },
        ListState.SAMPLING: {Event.END_SAMPLE: ListState.RECORDING, Event.END_LIST: ListState.ENDED},
        ListState.ENDED: {Event.COPY_FROM: ListState.ENDED},
    },
    [
        Mistake(rules.LIST_ENDED, [Event.END_LIST], refusal=Status.COMMAND_LIST_ALREADY_ENDED),
        Mistake(rules.COPY_FROM_OPEN_LIST, [Event.COPY_FROM], refusal=Status.FAILED),
        Mistake(rules.SAMPLE_NOT_BEGUN, states=[ListState.RECORDING], refusal=Status.FAILED),
        Mistake(rules.SAMPLE_NESTED, states=[ListState.SAMPLING], refusal=Status.FAILED),
        Mistake(rules.LIST_ENDED, refusal=Status.FAILED),
    ],
)
SAMPLE = StateTable[SampleState, Event](
    "GPA sample",
    {
        SampleState.OPEN: {
            Event.END_SAMPLE: SampleState.ENDED,
            Event.COPY: SampleState.ENDED,
            Event.END_LIST: SampleState.SUSPENDED,
            Event.CONTINUE_SAMPLE: SampleState.CONTINUED,
        },
        SampleState.SUSPENDED: {Event.CONTINUE_SAMPLE: SampleState.CONTINUED},
        SampleState.CONTINUED: {Event.END_LIST: SampleState.CONTINUED},
        SampleState.ENDED: {},
    },
    [
        Mistake(rules.CONTINUE_ENDED_SAMPLE, [Event.CONTINUE_SAMPLE]),
        Mistake(rules.SAMPLE_NOT_BEGUN, refusal=Status.FAILED),
    ],
    outcomes=[Event.END_LIST, Event.COPY],
)
TRACE = StateTable[TraceState, Event](
    "GPA trace",
    {
        TraceState.IDLE: {Event.BEGIN_TRACE: TraceState.TRACING},
        TraceState.TRACING: {Event.END_TRACE: TraceState.TRACED},
        TraceState.TRACED: {Event.BEGIN_TRACE: TraceState.TRACING, Event.READ: TraceState.TRACED},
    },
    [
        Mistake(rules.TRACE_ORDER, [Event.BEGIN_TRACE], refusal=Status.ALREADY_ENABLED),
        Mistake(rules.TRACE_ORDER, [Event.READ], [TraceState.TRACING], Status.TIMEOUT),
        Mistake(rules.TRACE_ORDER, refusal=Status.NOT_ENABLED),
    ],
)
