"""State machines as literal tables: what a table lacks is illegal."""

from collections.abc import Mapping
from enum import Enum
from typing import Any, Generic, TypeVar

State = TypeVar("State", bound=Enum)
Event = TypeVar("Event", bound=Enum)

STATE_TABLES: dict[str, "StateTable[Any, Any]"] = {}


class StateTable(Generic[State, Event]):
    """The first state is the initial one. The values of states and events are the words shown to users.

    Making a table lists it in STATE_TABLES, from which the diagrams are drawn. `Call.step` performs transitions.
    """

    def __init__(self, name: str, transitions: Mapping[State, Mapping[Event, State]]) -> None:
        self.name = name
        self.transitions = transitions
        self.initial = next(iter(transitions))
        STATE_TABLES[name] = self

    def legal(self, state: State) -> tuple[str, ...]:
        return tuple(event.value for event in self.transitions[state])
