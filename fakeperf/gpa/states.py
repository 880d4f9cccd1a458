"""GPA's state machines. What a table lacks is a violation, whether or not the real library refuses it."""

from contextlib import suppress
from enum import StrEnum

from fakeperf.core import states
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import Rule
from fakeperf.core.states import StateTable


class Event(StrEnum):
    CLOSE_CONTEXT = "CloseContext"
    CHANGE_COUNTERS = "changing counters"
    BEGIN_SESSION = "BeginSession"
    END_SESSION = "EndSession"
    ABORT_SESSION = "AbortSession"
    RESET_SESSION = "ResetSession"
    DELETE_SESSION = "DeleteSession"
    BEGIN_LIST = "BeginCommandList"
    END_LIST = "EndCommandList"
    BEGIN_SAMPLE = "BeginSample"
    END_SAMPLE = "EndSample"
    CONTINUE_SAMPLE = "ContinueSampleOnCommandList"
    COPY_TO = "copying samples to it"
    COPY_FROM = "copying samples from it"
    POLL_PASS = "IsPassComplete"
    POLL_SESSION = "IsSessionComplete"
    READ = "reading results"
    BEGIN_TRACE = "beginning a trace"
    END_TRACE = "ending a trace"


class ContextState(StrEnum):
    IDLE = "idle"
    PROFILING = "profiling"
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
        ContextState.PROFILING: {Event.END_SESSION: ContextState.IDLE, Event.ABORT_SESSION: ContextState.IDLE},
        ContextState.CLOSED: {},
    },
)
SESSION = StateTable[SessionState, Event](
    "GPA session",
    {
        SessionState.CREATED: {
            Event.CHANGE_COUNTERS: SessionState.CREATED,
            Event.BEGIN_SESSION: SessionState.RUNNING,
            Event.RESET_SESSION: SessionState.CREATED,
            Event.DELETE_SESSION: SessionState.DELETED,
        },
        SessionState.RUNNING: {
            Event.BEGIN_LIST: SessionState.RUNNING,
            Event.BEGIN_SAMPLE: SessionState.RUNNING,
            Event.BEGIN_TRACE: SessionState.RUNNING,
            Event.POLL_PASS: SessionState.RUNNING,
            Event.END_SESSION: SessionState.ENDED,
            Event.ABORT_SESSION: SessionState.ABORTED,
        },
        SessionState.ENDED: {
            Event.POLL_PASS: SessionState.ENDED,
            Event.POLL_SESSION: SessionState.ENDED,
            Event.READ: SessionState.ENDED,
            Event.RESET_SESSION: SessionState.CREATED,
            Event.DELETE_SESSION: SessionState.DELETED,
        },
        SessionState.ABORTED: {Event.RESET_SESSION: SessionState.CREATED, Event.DELETE_SESSION: SessionState.DELETED},
        SessionState.DELETED: {},
    },
)
PASS = StateTable[PassState, Event](
    "GPA pass",
    {
        PassState.EMPTY: {Event.BEGIN_LIST: PassState.RECORDING, Event.POLL_PASS: PassState.COMPLETE},
        PassState.RECORDING: {Event.BEGIN_LIST: PassState.RECORDING, Event.POLL_PASS: PassState.COMPLETE},
        PassState.COMPLETE: {Event.POLL_PASS: PassState.COMPLETE},
    },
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
)
SAMPLE = StateTable[SampleState, Event](
    "GPA sample",
    {
        SampleState.OPEN: {
            Event.END_SAMPLE: SampleState.ENDED,
            Event.END_LIST: SampleState.SUSPENDED,
            Event.CONTINUE_SAMPLE: SampleState.CONTINUED,
        },
        SampleState.SUSPENDED: {Event.CONTINUE_SAMPLE: SampleState.CONTINUED},
        SampleState.CONTINUED: {Event.END_LIST: SampleState.CONTINUED},
        SampleState.ENDED: {},
    },
)
TRACE = StateTable[TraceState, Event](
    "GPA trace",
    {
        TraceState.IDLE: {Event.BEGIN_TRACE: TraceState.TRACING},
        TraceState.TRACING: {Event.END_TRACE: TraceState.TRACED},
        TraceState.TRACED: {Event.BEGIN_TRACE: TraceState.TRACING, Event.READ: TraceState.TRACED},
    },
)


def tolerate(
    call: Call, table: StateTable[states.State, Event], state: states.State, event: Event, rule: Rule
) -> states.State:
    """Like `Call.step`, for a mistake that the real library accepts: the call goes on, and the state stays."""
    with suppress(Answer):
        return call.step(table, state, event, rule, 0)
    return state
