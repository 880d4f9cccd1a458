"""The raw counters of one chip under one API family."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType

from fakeperf.core.lifetimes import Shared
from fakeperf.nvidia.catalog.files import Document


class RawCounters(Shared):
    """The sorted names. Constraints and domains refer to a counter by its position in them."""

    def __init__(self, part: Document) -> None:
        self.names: tuple[str, ...] = tuple(part["names"])
        self.pipelined: tuple[bool, ...] = tuple(map(bool, part["pipelined"]))
        self._positions = {name: position for position, name in enumerate(self.names)}

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def position(self, name: str) -> int:
        return self._positions[name]


class Domains(Shared):
    """Where each raw counter can be collected, in the terms of RawCounterConfig."""

    def __init__(self, part: Document) -> None:
        self.singular: tuple[int, ...] = tuple(part["singular"])
        self.groups: Mapping[int, tuple[int, ...]] = MappingProxyType(
            {group: tuple(members) for group, members in part["groups"]}
        )
        """Each cooperative group's member domains."""
        rows = [tuple(row) for row in part["rows"]]
        self.supported: tuple[tuple[int, ...], ...] = tuple(rows[row] for row in part["row"])
        """For each counter, its singular domains and then its cooperative groups."""
        self.room: Mapping[int, int] = MappingProxyType(dict(part.get("room", ())))
        """For each domain that some counter has a choice of, the most counters that one pass was seen to take."""

    def is_detour(self, counter: int, domain: int) -> bool:
        """Whether `domain` is a smaller one that the counter can use in place of its usual, the largest."""
        singular = [each for each in self.supported[counter] if each not in self.groups]
        return domain in self.room and domain != max(singular, key=lambda each: len(self.counters(each)), default=0)

    @cached_property
    def _counters(self) -> dict[int, tuple[int, ...]]:
        return {
            domain: tuple(counter for counter, supported in enumerate(self.supported) if domain in supported)
            for domain in (*self.singular, *self.groups)
        }

    def counters(self, domain: int) -> tuple[int, ...]:
        return self._counters.get(domain, ())
