"""Violations and faults, as the timeline names them."""

from collections.abc import Iterator
from typing import NamedTuple

from fakeperf.core.faults import Faults, PresetFault, StatusFault
from fakeperf.core.records import Violation
from fakeperf.core.rules import RULES
from fakeperf.timeline.axis import Place
from fakeperf.timeline.tracks import Label

FAULT = "fault"


class Mark(NamedTuple):
    place: Place
    label: Label
    thread: int | None = None
    """None if it belongs to no call."""


def violation_label(violation: Violation) -> Label:
    rule = RULES[violation.rule]
    facts = {
        "message": violation.message,
        "called at": violation.location,
        "state": violation.state,
        "legal here": ", ".join(violation.legal),
        "advice": f"{rule.real} {rule.fix}",
    }
    return Label(str(violation.severity), violation.rule, {name: fact for name, fact in facts.items() if fact})


class Strikes:
    """Tells which faults have struck since it was last asked."""

    def __init__(self, faults: Faults) -> None:
        self._counts: dict[int, tuple[StatusFault | PresetFault, int]] = {}
        list(self.new(faults))

    def new(self, faults: Faults) -> Iterator[Label]:
        declared: list[StatusFault | PresetFault] = [*faults.statuses, *faults.presets]
        for fault in declared:
            if fault.trigger.strikes > self._counts.get(id(fault), (fault, 0))[1]:
                # The fault is kept, so that its id is not used again.
                self._counts[id(fault)] = (fault, fault.trigger.strikes)
                if isinstance(fault, StatusFault):
                    yield Label(FAULT, fault.status, {"injected into": fault.call})
                else:
                    yield Label(FAULT, str(fault.preset), fault.options)
