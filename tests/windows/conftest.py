"""These tests run their programs under Wine, or on Windows as they are."""

import shutil
from functools import partial

import pytest

from fakeperf import Machine
from scripts.wine import has_wine, wine_prefix
from tests.support import MINGW, ON_WINDOWS, need


@pytest.fixture
def build_exe(build_client):
    return partial(build_client, windows=True)


@pytest.fixture
def machine(wine):
    with Machine(windows=True, violations="ignore") as made:
        yield made


@pytest.fixture(scope="session")
def wine_variables(tmp_path_factory):
    need(has_wine() and shutil.which(MINGW), "wine and gcc-mingw-w64-x86-64")
    with wine_prefix(tmp_path_factory.mktemp("wine")) as variables:
        yield variables


@pytest.fixture
def wine(request, monkeypatch):
    """What a Windows program's command begins with."""
    if ON_WINDOWS:
        return []
    for name, value in request.getfixturevalue("wine_variables").items():
        monkeypatch.setenv(name, value)
    return ["wine"]
