"""The order of calls on a config. A RawMetricsConfig has one pass group; a RawCounterConfig has one per domain."""

from enum import Enum

from fakeperf.core.call import Call
from fakeperf.core.states import StateTable
from fakeperf.nvpw.config import rules


class Group(Enum):
    CLOSED = "no group open"
    OPEN = "group open"


class GroupEvent(Enum):
    BEGIN = "begin a pass group"
    ADD = "add counters"
    QUERY = "ask about counters"
    END = "end the pass group"
    MERGE = "merge pass groups"


PASS_GROUP = StateTable(
    "pass group",
    {
        Group.CLOSED: {GroupEvent.BEGIN: Group.OPEN, GroupEvent.MERGE: Group.CLOSED},
        Group.OPEN: {GroupEvent.ADD: Group.OPEN, GroupEvent.QUERY: Group.OPEN, GroupEvent.END: Group.CLOSED},
    },
)

_RULES = {
    GroupEvent.BEGIN: rules.GROUP_NESTED,
    GroupEvent.ADD: rules.ADD_OUTSIDE_GROUP,
    GroupEvent.QUERY: rules.QUERY_OUTSIDE_GROUP,
    GroupEvent.END: rules.END_WITHOUT_GROUP,
    GroupEvent.MERGE: rules.MERGE_INSIDE_GROUP,
}


def step(call: Call, state: Group, event: GroupEvent, status: int) -> Group:
    """The state after `event`. Where it is illegal, the call breaks the event's rule and ends with `status`."""
    return call.step(PASS_GROUP, state, event, _RULES[event], status)
