"""The order of the range profiler's calls."""

from enum import Enum

from fakeperf.core.states import Mistake, StateTable
from fakeperf.nvidia.dialect import Refusal
from fakeperf.nvidia.profiler import rules


class State(Enum):
    NO_SESSION = "no session"
    NO_CONFIG = "no config"
    READY = "between passes"
    IN_PASS = "in a pass"

    __hash__ = object.__hash__  # Enum's own is slow for a call as frequent as PushRange.


class Event(Enum):
    BEGIN_SESSION = "BeginSession"
    SET_CONFIG = "SetConfig"
    CLEAR_CONFIG = "ClearConfig"
    BEGIN_PASS = "BeginPass"
    PUSH = "PushRange"
    POP = "PopRange"
    END_PASS = "EndPass"
    DECODE = "DecodeCounters"
    END_SESSION = "EndSession"
    ABANDON = "the end of the test or process"

    __hash__ = object.__hash__


RANGE_PROFILER = StateTable(
    "NVPW range profiler",
    {
        State.NO_SESSION: {Event.BEGIN_SESSION: State.NO_CONFIG},
        State.NO_CONFIG: {
            Event.SET_CONFIG: State.READY,
            Event.CLEAR_CONFIG: State.NO_CONFIG,
            Event.DECODE: State.NO_CONFIG,
            Event.END_SESSION: State.NO_SESSION,
            Event.ABANDON: State.NO_SESSION,
        },
        State.READY: {
            Event.SET_CONFIG: State.READY,
            Event.CLEAR_CONFIG: State.NO_CONFIG,
            Event.BEGIN_PASS: State.IN_PASS,
            Event.DECODE: State.READY,
            Event.END_SESSION: State.NO_SESSION,
            Event.ABANDON: State.NO_SESSION,
        },
        State.IN_PASS: {
            Event.PUSH: State.IN_PASS,
            Event.POP: State.IN_PASS,
            Event.END_PASS: State.READY,
            Event.DECODE: State.IN_PASS,
            Event.ABANDON: State.NO_SESSION,
        },
    },
    [
        Mistake(rules.NO_SESSION, [Event.DECODE], [State.NO_SESSION], Refusal.DECODE_WITH_NO_SESSION),
        Mistake(rules.NO_SESSION, [Event.END_SESSION], [State.NO_SESSION], Refusal.END_WITH_NO_SESSION),
        Mistake(rules.NO_SESSION, states=[State.NO_SESSION], refusal=Refusal.NO_SESSION),
        Mistake(rules.SESSION_ALREADY_OPEN, [Event.BEGIN_SESSION], refusal=Refusal.ALREADY_OPEN),
        Mistake(rules.SET_CONFIG_IN_PASS, [Event.SET_CONFIG], refusal=Refusal.WRONG_ORDER),
        Mistake(rules.NO_CONFIG, [Event.BEGIN_PASS], [State.NO_CONFIG], Refusal.WRONG_ORDER),
        Mistake(rules.PASS_ALREADY_OPEN, [Event.BEGIN_PASS], refusal=Refusal.WRONG_ORDER),
        Mistake(rules.RANGE_OUTSIDE_PASS, [Event.PUSH, Event.POP], refusal=Refusal.RANGE_OUTSIDE_PASS),
        Mistake(rules.NO_PASS, [Event.END_PASS], refusal=Refusal.WRONG_ORDER),
        Mistake(rules.PASS_ABANDONED, [Event.CLEAR_CONFIG], then=State.NO_CONFIG),
        Mistake(rules.PASS_ABANDONED, [Event.END_SESSION], then=State.NO_SESSION),
    ],
    outcomes=[Event.ABANDON],
)
