"""What a test has declared and caused. Each test gets a script of its own, which is dropped whole at its end."""

from collections.abc import Iterator

from fakeperf.core.faults import Faults
from fakeperf.driver.ranges import Pushes
from fakeperf.model.workload import Workload

_REMEMBERED_INTERVALS = 4096


class Script:
    def __init__(self, seed: int) -> None:
        self.faults = Faults(seed)
        self.workload = Workload(seed)
        self.last_pass: Pushes = {}
        """The ranges of the pass that ended last, from which a test's expected values learn a range's children."""
        self.intervals: dict[str, int] = {}
        """The nanoseconds that the latest samples covered, which their expected values need."""

    def inner(self, seed: int) -> "Script":
        """A test's script, which starts from what its wider fixtures declared."""
        script = Script(seed)
        script.faults.statuses += self.faults.statuses
        script.faults.presets += self.faults.presets
        script.workload.pins += self.workload.pins
        script.workload.declarations |= self.workload.declarations
        script.last_pass, script.intervals = self.last_pass, dict(self.intervals)
        return script

    def note_interval(self, sample: str, nanoseconds: int) -> None:
        self.intervals.pop(sample, None)
        self.intervals[sample] = nanoseconds
        if len(self.intervals) > _REMEMBERED_INTERVALS:
            del self.intervals[next(iter(self.intervals))]

    def items(self) -> Iterator[tuple[object, bool]]:
        """Each fault, pin and declaration of work, and whether it has applied to anything."""
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.statuses)
        yield from ((fault, fault.trigger.strikes > 0) for fault in self.faults.presets)
        yield from ((pin, pin.used) for pin in self.workload.pins)
        yield from ((declaration, declaration.used) for declaration in self.workload.declarations.values())
