from contextlib import ExitStack

import pytest

from fakeperf import Machine
from tests.gpa.client import Client


@pytest.fixture
def make_client():
    """Makes a client, on a machine of its own whose violations the test checks by itself."""
    with ExitStack() as stack:

        def make(version="3.17", api="vk", device="rx6800xt", **options):
            machine = stack.enter_context(Machine(device, gpa=version, violations="ignore", drop_ins=False))
            return Client(machine, api, **options)

        yield make


@pytest.fixture
def gpa(make_client):
    """The default version's Vulkan library, with a context open."""
    return make_client().open()


@pytest.fixture(params=["3.7", "3.17 as 3.7", "3.17", "4.3"])
def spelling(request, make_client):
    """Makes a client for each set of exported names."""
    version, *old_names = request.param.split(" as ")
    return lambda api="vk": make_client(version, api, old_names=bool(old_names))
