"""The order of calls on a metrics context's lists, and on an evaluator's user-defined metrics."""

from enum import Enum

from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.user_metrics.script import Names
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
    COMMITTED = "committed"
    STAGED = "staged"


class UserEvent(Enum):
    INITIALIZE = "Initialize"
    EXECUTE = "a script"
    COMMIT = "Commit"
    USE = "listing or naming them"


class UserMetrics(StateMachine[UserState, UserEvent]):
    table = StateTable(
        "user-defined metrics",
        {
            UserState.UNINITIALIZED: {
                UserEvent.INITIALIZE: UserState.COMMITTED,
                UserEvent.USE: UserState.UNINITIALIZED,
            },
            UserState.COMMITTED: {
                UserEvent.EXECUTE: UserState.STAGED,
                UserEvent.COMMIT: UserState.COMMITTED,
                UserEvent.USE: UserState.COMMITTED,
            },
            UserState.STAGED: {UserEvent.EXECUTE: UserState.STAGED, UserEvent.COMMIT: UserState.COMMITTED},
        },
        [
            Mistake(rules.USER_METRICS_ORDER, [UserEvent.USE]),
            Mistake(rules.USER_METRICS_ORDER, refusal=Status.INVALID_OBJECT_STATE),
        ],
    )

    def __init__(self) -> None:
        super().__init__()
        self.defined: Names = {}
        self.error_callback = (0, 0)
        """Its address, and what to give it first."""
