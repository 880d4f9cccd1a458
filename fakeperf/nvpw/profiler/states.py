"""The order of the range profiler's calls, and what each spelling answers to a wrong one."""

from collections.abc import Mapping
from enum import Enum
from typing import NamedTuple

from fakeperf.core.rules import Rule
from fakeperf.core.states import StateTable
from fakeperf.nvpw.profiler import rules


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
        },
        State.READY: {
            Event.SET_CONFIG: State.READY,
            Event.CLEAR_CONFIG: State.NO_CONFIG,
            Event.BEGIN_PASS: State.IN_PASS,
            Event.DECODE: State.READY,
            Event.END_SESSION: State.NO_SESSION,
        },
        State.IN_PASS: {
            Event.PUSH: State.IN_PASS,
            Event.POP: State.IN_PASS,
            Event.END_PASS: State.READY,
            Event.DECODE: State.IN_PASS,
        },
    },
)

_IN_SESSION_MISTAKES = {
    Event.BEGIN_SESSION: rules.SESSION_ALREADY_OPEN,
    Event.SET_CONFIG: rules.SET_CONFIG_IN_PASS,
    Event.BEGIN_PASS: rules.PASS_ALREADY_OPEN,
    Event.PUSH: rules.RANGE_OUTSIDE_PASS,
    Event.POP: rules.RANGE_OUTSIDE_PASS,
    Event.END_PASS: rules.NO_PASS,
}


def mistake(state: State, event: Event) -> Rule:
    """The rule that an illegal event breaks."""
    if state is State.NO_SESSION:
        return rules.NO_SESSION
    if (state, event) == (State.NO_CONFIG, Event.BEGIN_PASS):
        return rules.NO_CONFIG
    return _IN_SESSION_MISTAKES[event]


class Dialect(NamedTuple):
    """The statuses of one spelling. With 0, the call is accepted and does nothing."""

    wrong_order: int
    no_session: int
    no_session_exceptions: Mapping[Event, int]
    after_session: int | None
    """Where a session that has ended answers otherwise than one that never was."""
    already_open: int
    range_before_any_config: int
    wrong_image: int
    device_lost: int
