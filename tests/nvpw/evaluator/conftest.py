import pytest

from fakeperf.nvpw import client


@pytest.fixture
def evaluator(machine):
    nv = machine.binding()
    with client.Evaluator(nv, client.start_vulkan(nv)[1]) as made:
        yield made


@pytest.fixture
def image(machine, evaluator):
    """The ranges a and b, with 100 and 300 instructions in a millisecond each."""
    nv = machine.binding()
    machine.work("a", instructions=100, duration=0.001)
    machine.work("b", instructions=300, duration=0.001)
    metrics = ["smsp__inst_executed.sum.per_cycle_in_frame"]
    return client.collect(nv, client.configure(nv, evaluator, metrics), {"a": {}, "b": {}})
