"""What the processes of one machine share."""

from collections.abc import Iterator
from contextlib import contextmanager

from fakeperf.driver.host import Host
from fakeperf.model.script import Script
from fakeperf.model.settings import Settings
from fakeperf.values.entries import Entry
from fakeperf.values.workload import Workload


class Computer(Host):
    def __init__(self, settings: Settings, seed: int) -> None:
        super().__init__(settings.hardware)
        self.settings = settings
        self._follow(Script(seed))

    def _follow(self, script: Script) -> None:
        # No property, since every call looks at the faults.
        self.script, self.faults = script, script.faults

    @property
    def workload(self) -> Workload:
        return self.script.workload

    def state(self, entry: Entry) -> None:
        self.workload.add(entry, self.clock.now_ns)

    @contextmanager
    def scope(self, seed: int) -> Iterator[None]:
        """A test's lifetime: its script, and all that is `Scoped`, end with the block."""
        outer = self.script
        self._follow(Script(seed, outer))
        self.scopes.begin()
        try:
            yield
        finally:
            self.scopes.end()
            self._follow(outer)
