"""NVPM's state machines."""

from collections.abc import Collection
from enum import StrEnum

from fakeperf.core import states
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import Rule
from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.nvpm import rules
from fakeperf.nvpm.status import answer


class Event(StrEnum):
    INIT = "Init"
    SHUTDOWN = "Shutdown"
    USE = "any other call"
    CONFIGURE = "changing counters or objects"
    SAMPLE = "Sample"
    READ = "reading an experiment"
    READ_SAMPLE = "reading a sample"
    BEGIN_EXPERIMENT = "BeginExperiment"
    END_EXPERIMENT = "EndExperiment"
    BEGIN_PASS = "BeginPass"
    END_PASS = "EndPass"
    BEGIN_OBJECT = "BeginObject"
    END_OBJECT = "EndObject"
    CLOSE = "destroying the context"
    ABANDON = "the end of the test or process"


class LibraryState(StrEnum):
    UNINITIALIZED = "uninitialized"
    INITIALIZED = "initialized"


class State(StrEnum):
    IDLE = "idle"
    IN_EXPERIMENT = "between passes"
    IN_PASS = "in a pass"
    IN_OBJECT = "in an object"


def _refused(rule: Rule, events: Collection[Event] = (), states: Collection[State] = ()) -> Mistake:
    return Mistake(rule, events, states, refusal=rules.RESULTS[rule])


LIBRARY = StateTable(
    "NVPM library",
    {
        LibraryState.UNINITIALIZED: {Event.INIT: LibraryState.INITIALIZED},
        LibraryState.INITIALIZED: {Event.USE: LibraryState.INITIALIZED, Event.SHUTDOWN: LibraryState.UNINITIALIZED},
    },
    [_refused(rules.ALREADY_INITIALIZED, [Event.INIT]), _refused(rules.NOT_INITIALIZED)],
)
EXPERIMENT = StateTable(
    "NVPM experiment",
    {
        State.IDLE: {
            Event.CONFIGURE: State.IDLE,
            Event.SAMPLE: State.IDLE,
            Event.READ: State.IDLE,
            Event.READ_SAMPLE: State.IDLE,
            Event.BEGIN_EXPERIMENT: State.IN_EXPERIMENT,
            Event.CLOSE: State.IDLE,
        },
        State.IN_EXPERIMENT: {
            Event.BEGIN_PASS: State.IN_PASS,
            Event.SAMPLE: State.IN_EXPERIMENT,
            Event.READ_SAMPLE: State.IN_EXPERIMENT,
            Event.END_EXPERIMENT: State.IDLE,
            Event.ABANDON: State.IDLE,
        },
        State.IN_PASS: {
            Event.BEGIN_OBJECT: State.IN_OBJECT,
            Event.END_PASS: State.IN_EXPERIMENT,
            Event.ABANDON: State.IDLE,
        },
        State.IN_OBJECT: {Event.END_OBJECT: State.IN_PASS, Event.ABANDON: State.IDLE},
    },
    [
        _refused(rules.NOT_IN_EXPERIMENT, states=[State.IDLE]),
        _refused(rules.NOT_IN_PASS, [Event.END_PASS, Event.BEGIN_OBJECT, Event.END_OBJECT], [State.IN_EXPERIMENT]),
        _refused(rules.EXPERIMENT_RUNNING, [Event.CONFIGURE, Event.SAMPLE, Event.BEGIN_EXPERIMENT]),
        _refused(rules.EXPERIMENT_INCOMPLETE, [Event.READ, Event.READ_SAMPLE]),
        _refused(rules.IN_PASS, [Event.BEGIN_PASS]),
        _refused(rules.IN_OBJECT, [Event.BEGIN_OBJECT]),
        _refused(rules.NOT_IN_OBJECT, [Event.END_OBJECT]),
        Mistake(rules.OBJECT_OPEN_AT_END_PASS, [Event.END_PASS], then=State.IN_EXPERIMENT),
        Mistake(rules.PASS_OPEN_AT_END_EXPERIMENT, [Event.END_EXPERIMENT], then=State.IDLE),
        Mistake(rules.EXPERIMENT_LEFT_OPEN, [Event.CLOSE], then=State.IDLE),
    ],
    outcomes=[Event.ABANDON],
)


class NvpmMachine(StateMachine[states.State, Event]):
    """Its refusals are the names of results, since their numbers differ between the generations."""

    def refuse(self, call: Call, refusal: str) -> Answer:
        return answer(call, refusal)
