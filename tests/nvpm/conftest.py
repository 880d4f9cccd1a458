import pytest

from tests.nvpm.client import SONAMES, Client


@pytest.fixture(params=SONAMES)
def loaded(request, machine):
    """Each generation, before Init."""
    return Client(request.param)


@pytest.fixture
def pm(loaded):
    assert loaded.start() == "OK"
    return loaded


@pytest.fixture
def table(machine):
    client = Client("table")
    assert client.start() == "OK"
    return client


@pytest.fixture
def flat(machine):
    client = Client("flat")
    assert client.start() == "OK"
    return client
