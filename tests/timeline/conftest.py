from contextlib import ExitStack

import pytest

from fakeperf import Machine
from tests.timeline.reader import Timeline


@pytest.fixture
def path(tmp_path):
    return tmp_path / "timeline.json"


@pytest.fixture
def start(path):
    """Makes a machine that records. It loads no library, whose version would stay for the tests after it."""
    with ExitStack() as stack:

        def make(*devices, drop_ins=False, **options):
            machine = stack.enter_context(Machine(devices or None, violations="ignore", drop_ins=drop_ins, **options))
            machine.timeline(path)
            return machine

        yield make


@pytest.fixture
def machine(start):
    return start(drop_ins=True)


@pytest.fixture
def finish(path):
    """Ends a machine, and reads its timeline."""

    def read(machine):
        machine.close()
        return Timeline(path)

    return read
