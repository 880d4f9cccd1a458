"""NVPM's state machines, and the rule behind each step that they lack."""

from enum import StrEnum

from fakeperf.core.call import Call
from fakeperf.core.rules import Rule
from fakeperf.core.states import StateTable
from fakeperf.nvpm import rules
from fakeperf.nvpm.status import code


class Event(StrEnum):
    INIT = "Init"
    SHUTDOWN = "Shutdown"
    USE = "any other call"
    CONFIGURE = "changing counters or objects"
    SAMPLE = "Sample"
    READ = "reading results"
    BEGIN_EXPERIMENT = "BeginExperiment"
    END_EXPERIMENT = "EndExperiment"
    BEGIN_PASS = "BeginPass"
    END_PASS = "EndPass"
    BEGIN_OBJECT = "BeginObject"
    END_OBJECT = "EndObject"


class LibraryState(StrEnum):
    UNINITIALIZED = "uninitialized"
    INITIALIZED = "initialized"


class State(StrEnum):
    IDLE = "idle"
    IN_EXPERIMENT = "between passes"
    IN_PASS = "in a pass"
    IN_OBJECT = "in an object"


LIBRARY = StateTable(
    "NVPM library",
    {
        LibraryState.UNINITIALIZED: {Event.INIT: LibraryState.INITIALIZED},
        LibraryState.INITIALIZED: {Event.USE: LibraryState.INITIALIZED, Event.SHUTDOWN: LibraryState.UNINITIALIZED},
    },
)
EXPERIMENT = StateTable(
    "NVPM experiment",
    {
        State.IDLE: {
            Event.CONFIGURE: State.IDLE,
            Event.SAMPLE: State.IDLE,
            Event.READ: State.IDLE,
            Event.BEGIN_EXPERIMENT: State.IN_EXPERIMENT,
        },
        State.IN_EXPERIMENT: {Event.BEGIN_PASS: State.IN_PASS, Event.END_EXPERIMENT: State.IDLE},
        State.IN_PASS: {Event.BEGIN_OBJECT: State.IN_OBJECT, Event.END_PASS: State.IN_EXPERIMENT},
        State.IN_OBJECT: {Event.END_OBJECT: State.IN_PASS},
    },
)

_BROKEN_BY = {
    Event.CONFIGURE: rules.EXPERIMENT_RUNNING,
    Event.SAMPLE: rules.EXPERIMENT_RUNNING,
    Event.BEGIN_EXPERIMENT: rules.EXPERIMENT_RUNNING,
    Event.READ: rules.EXPERIMENT_INCOMPLETE,
    Event.BEGIN_PASS: rules.IN_PASS,
    Event.BEGIN_OBJECT: rules.IN_OBJECT,
    Event.END_OBJECT: rules.NOT_IN_OBJECT,
}
_NEED_A_PASS = (Event.END_PASS, Event.BEGIN_OBJECT, Event.END_OBJECT)


def _broken_rule(state: State, event: Event) -> Rule:
    if state is State.IDLE:
        return rules.NOT_IN_EXPERIMENT
    if state is State.IN_EXPERIMENT and event in _NEED_A_PASS:
        return rules.NOT_IN_PASS
    return _BROKEN_BY[event]


def step(call: Call, state: State, event: Event) -> State:
    """The state after `event`. A wrong order ends the call with the result that is named for it."""
    if following := EXPERIMENT.transitions[state].get(event):
        return following
    rule = _broken_rule(state, event)
    return call.step(EXPERIMENT, state, event, rule, code(call, rules.RESULTS[rule]))


def step_library(call: Call, state: LibraryState, event: Event) -> LibraryState:
    if following := LIBRARY.transitions[state].get(event):
        return following
    rule = rules.ALREADY_INITIALIZED if event is Event.INIT else rules.NOT_INITIALIZED
    return call.step(LIBRARY, state, event, rule, code(call, rules.RESULTS[rule]))
