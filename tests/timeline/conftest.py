from contextlib import ExitStack

import pytest

from fakeperf import Machine
from tests.timeline.reader import Timeline


@pytest.fixture
def path(tmp_path):
    return tmp_path / "timeline.json"


@pytest.fixture
def start(path):
    """Makes a machine that records."""
    with ExitStack() as stack:

        def make(*devices, **options):
            machine = stack.enter_context(Machine(devices or None, violations="ignore", **options))
            machine.timeline(path)
            return machine

        yield make


@pytest.fixture
def machine(start):
    return start()


@pytest.fixture
def finish(path):
    """Ends a machine, and reads its timeline."""

    def read(machine):
        machine.close()
        return Timeline(path)

    return read
