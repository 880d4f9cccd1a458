"""The state of a RawCounterConfig: a pass group for each domain."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.nvidia.catalog import Activity, Chip, Domains, Family
from fakeperf.nvidia.catalog.scheduler import Pass, Passes
from fakeperf.nvidia.schedule import Schedule
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.config.domains import describe, is_singular
from fakeperf.nvpw.config.states import Group, GroupEvent, PassGroup
from fakeperf.nvpw.status import Status

_REFUSALS = dict.fromkeys(GroupEvent, Status.INVALID_CONTEXT_STATE)


class Wish(NamedTuple):
    counter: int
    domain: int
    named: bool
    """Whether the client chose the domain."""


class RawCounterConfig(Schedule):
    def __init__(self, chip: Chip, family: Family, activity: Activity, *, sampled: bool) -> None:
        super().__init__(chip, family, activity, sampled=sampled)
        self._groups: dict[int, PassGroup] = {}
        self._pending: dict[int, Wish] = {}
        """The counters in open groups, in the order of their addition."""
        self._domain_counters: dict[int, int] = {}
        """The counters that each domain was ever given."""

    @property
    def domains(self) -> Domains:
        return self.chip.domains(self.family, sampled=self.sampled)

    def members(self, domain: int) -> tuple[int, ...]:
        """Those of a cooperative group that the chip has under any API; none for anything else."""
        return self.domains.groups.get(domain) or self.chip.domains(Family.COMPUTE).groups.get(domain, ())

    def check_domain(self, call: Call, domain: int) -> None:
        if not (is_singular(domain) or self.members(domain)):
            raise call.refuse(rules.DOMAIN_INVALID, Status.INVALID_ARGUMENT, f"was given {describe(domain)}")

    def _group(self, domain: int) -> PassGroup:
        """A cooperative group has none of its own: it is open once all its members are."""
        for member in self.members(domain) or [domain]:
            if member not in self._groups:
                self._groups[member] = PassGroup(_REFUSALS)
            if self._groups[member].state is Group.CLOSED:
                break
        return self._groups[member]

    def is_open(self, domain: int) -> bool:
        return self._group(domain).state is Group.OPEN

    @property
    def open_domains(self) -> list[int]:
        return sorted(domain for domain, group in self._groups.items() if group.state is Group.OPEN)

    def check(self, call: Call, domains: Iterable[int], event: GroupEvent) -> None:
        """End the call unless `event` is legal in each domain."""
        for domain in domains:
            call.detail = describe(domain)
            self._group(domain).check(call, event)
        call.detail = ""

    def fire(self, call: Call, domains: Iterable[int], event: GroupEvent) -> None:
        for domain in set(domains):
            self._group(domain).fire(call, event)

    def supported(self, name: str) -> tuple[int, ...]:
        return self.domains.supported[self.raw.position(name)]

    def open_supported(self, name: str) -> list[int]:
        return [domain for domain in self.supported(name) if self.is_open(domain)]

    def granted(self, passes: Passes, wishes: Iterable[Wish]) -> Passes:
        """`passes` with these counters added."""
        sent = dict(self._domain_counters)
        for counter, domain, named in wishes:
            bit = 1 << counter
            if not (named and self.domains.is_detour(counter, domain)):
                passes = self.constraints.place(passes, [counter])
            elif not any((taken.counters | taken.aside) & bit for taken in passes):
                rivals, room, longer = sent.get(domain, 0), self.domains.room[domain], (*passes, Pass())
                at = next(at for at, taken in enumerate(longer) if (taken.aside & rivals).bit_count() < room)
                passes = (*passes[:at], longer[at]._replace(aside=longer[at].aside | bit), *passes[at + 1 :])
                sent[domain] = rivals | bit
        return passes

    def add(self, wishes: Sequence[Wish]) -> None:
        self.open = self.granted(self.open, wishes)
        for wish in wishes:
            if self._pending.setdefault(wish.counter, wish) is wish:
                self._domain_counters[wish.domain] = self._domain_counters.get(wish.domain, 0) | 1 << wish.counter

    def end(self, call: Call, domains: Iterable[int]) -> None:
        """The domains that end together share passes, and those still open get passes after them."""
        self.fire(call, domains, GroupEvent.END)
        ending = [wish for wish in self._pending.values() if not self.is_open(wish.domain)]
        for wish in ending:
            del self._pending[wish.counter]
        self.ended += self.granted((), ending)
        self.open = self.granted((), self._pending.values())

    def merge(self) -> None:
        """Take the passes apart by domain, and put each piece into the first pass where its domain is idle."""
        masks = list(self._domain_counters.values())
        pieces = []
        for taken in self.ended:
            left = taken.counters | taken.aside
            for mask in masks:
                if left & mask:
                    pieces.append(Pass(left & mask))
                    left &= ~mask
        self.ended = min(self.ended, self.constraints.merge(tuple(pieces), masks), key=len)
