"""The order of the periodic sampler's calls."""

from enum import Enum

from fakeperf.core.states import Mistake, StateTable
from fakeperf.nvidia.dialect import Refusal
from fakeperf.nvidia.profiler.rules import NO_SESSION, SESSION_ALREADY_OPEN
from fakeperf.nvidia.sampler import rules


class State(Enum):
    NO_SESSION = "no session"
    NO_CONFIG = "no config"
    STOPPED = "stopped"
    SAMPLING = "sampling"


class Event(Enum):
    BEGIN = "begin the session"
    SET_CONFIG = "set a config"
    START = "start sampling"
    TRIGGER = "trigger"
    STOP = "stop sampling"
    READ = "read records"
    END = "end the session"
    ABANDON = "the end of the test or process"


SAMPLER = StateTable(
    "periodic sampler",
    {
        State.NO_SESSION: {Event.BEGIN: State.NO_CONFIG},
        State.NO_CONFIG: {
            Event.SET_CONFIG: State.STOPPED,
            Event.READ: State.NO_CONFIG,
            Event.END: State.NO_SESSION,
            Event.ABANDON: State.NO_SESSION,
        },
        State.STOPPED: {
            Event.SET_CONFIG: State.STOPPED,
            Event.START: State.SAMPLING,
            Event.READ: State.STOPPED,
            Event.END: State.NO_SESSION,
            Event.ABANDON: State.NO_SESSION,
        },
        State.SAMPLING: {
            Event.TRIGGER: State.SAMPLING,
            Event.STOP: State.STOPPED,
            Event.READ: State.SAMPLING,
            Event.END: State.NO_SESSION,
            Event.ABANDON: State.NO_SESSION,
        },
    },
    [
        Mistake(NO_SESSION, states=[State.NO_SESSION], refusal=Refusal.NO_SESSION),
        Mistake(SESSION_ALREADY_OPEN, [Event.BEGIN], refusal=Refusal.ALREADY_OPEN),
        Mistake(rules.ORDER, refusal=Refusal.WRONG_ORDER),
    ],
    outcomes=[Event.ABANDON],
)
