"""These tests run their programs under Wine, or on Windows as they are."""

from functools import partial

import pytest

from fakeperf import Machine


@pytest.fixture
def build_exe(build_client):
    return partial(build_client, windows=True)


@pytest.fixture
def machine(wine):
    with Machine(windows=True, violations="ignore") as made:
        yield made
