"""The order of calls on a metrics context's lists, and on an evaluator's user-defined metrics."""

from enum import Enum

from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvpw.status import Status


class Listing(Enum):
    RELEASED = "not begun"
    HELD = "begun"


class ListEvent(Enum):
    BEGIN = "begin the list"
    END = "end the list"
    END_SUFFIXES = "end a list of suffixes"


class NameList(StateMachine[Listing, ListEvent]):
    table = StateTable(
        "metrics context list",
        {
            Listing.RELEASED: {ListEvent.BEGIN: Listing.HELD},
            Listing.HELD: {ListEvent.END: Listing.RELEASED, ListEvent.END_SUFFIXES: Listing.RELEASED},
        },
        [
            Mistake(rules.LIST_ORDER, [ListEvent.END_SUFFIXES]),
            Mistake(rules.LIST_ORDER, refusal=Status.INVALID_OBJECT_STATE),
        ],
    )


class UserState(Enum):
    UNINITIALIZED = "uninitialized"
    INITIALIZED = "initialized"


class UserEvent(Enum):
    INITIALIZE = "Initialize"
    DEFINE = "running or committing scripts"


class UserMetrics(StateMachine[UserState, UserEvent]):
    table = StateTable(
        "user-defined metrics",
        {
            UserState.UNINITIALIZED: {UserEvent.INITIALIZE: UserState.INITIALIZED},
            UserState.INITIALIZED: {UserEvent.DEFINE: UserState.INITIALIZED},
        },
        [Mistake(rules.USER_METRICS_ORDER, refusal=Status.INVALID_OBJECT_STATE)],
    )
