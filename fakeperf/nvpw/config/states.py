"""The order of calls on a config. A RawMetricsConfig has one pass group; a RawCounterConfig has one per domain."""

from collections.abc import Mapping
from enum import Enum

from fakeperf.core.call import Answer, Call
from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.nvpw.config import rules


class Group(Enum):
    CLOSED = "no group open"
    OPEN = "group open"


class GroupEvent(Enum):
    BEGIN = "begin a pass group"
    ADD = "add counters"
    QUERY = "ask about counters"
    LOOK_UP = "look up a counter"
    END = "end the pass group"
    MERGE = "merge pass groups"


_RULES = {
    GroupEvent.BEGIN: rules.GROUP_NESTED,
    GroupEvent.ADD: rules.ADD_OUTSIDE_GROUP,
    GroupEvent.QUERY: rules.QUERY_OUTSIDE_GROUP,
    GroupEvent.LOOK_UP: rules.QUERY_OUTSIDE_GROUP,
    GroupEvent.END: rules.END_WITHOUT_GROUP,
    GroupEvent.MERGE: rules.MERGE_INSIDE_GROUP,
}


class PassGroup(StateMachine[Group, GroupEvent]):
    table = StateTable(
        "pass group",
        {
            Group.CLOSED: {GroupEvent.BEGIN: Group.OPEN, GroupEvent.MERGE: Group.CLOSED},
            Group.OPEN: {
                GroupEvent.ADD: Group.OPEN,
                GroupEvent.QUERY: Group.OPEN,
                GroupEvent.LOOK_UP: Group.OPEN,
                GroupEvent.END: Group.CLOSED,
            },
        },
        [Mistake(rule, [event], refusal=event) for event, rule in _RULES.items()],
    )

    def __init__(self, statuses: Mapping[GroupEvent, int]) -> None:
        """`statuses` are this kind of config's answers to each event where it is a mistake."""
        super().__init__()
        self._statuses = statuses

    def refuse(self, call: Call, refusal: GroupEvent) -> Answer:
        return Answer(self._statuses[refusal])
