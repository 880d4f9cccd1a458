"""The perf_backend fixture: one test, against fakeperf and against each real library."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from fakeperf.pytest_plugin import ini
from fakeperf.pytest_plugin.fixtures import ISOLATED

if TYPE_CHECKING:
    from fakeperf.contract.backend import Backend

ORDERS = "FAKEPERF_ISOLATED_TEST"
"""In the process of one test on a real library: its file, its id, and where its reports go."""
_ORDERS = pytest.StashKey[dict[str, str]]()
_MARKERS = (
    "perf_api(name): perf_backend is for nvpw (the default), gpa or nvpm, or for the library with this soname",
    "perf_gpu: on a real library, the test needs a GPU",
    "perf_version(*versions): the test needs one of these versions; fakeperf takes the first",
    "perf_fake_only: the test is skipped on real libraries",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("fakeperf").addoption(
        "--perf-library", action="append", default=[], metavar="PATH",
        help="a real library that perf_backend tests also run against; repeatable",
    )  # fmt: skip
    ini.add_option(
        parser, "fakeperf_real_timeout", "seconds after which a test on a real library has hung (default: 300)"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if ORDERS in os.environ:
        early_config.stash[_ORDERS] = json.loads(os.environ.pop(ORDERS))
        early_config.stash[ISOLATED] = True


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Any:
    if _ORDERS in config.stash:
        from fakeperf.pytest_plugin.isolation import OneTest

        config.pluginmanager.register(OneTest(config, **config.stash[_ORDERS]))
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    for line in _MARKERS:
        config.addinivalue_line("markers", line)
    if config.getoption("perf_library"):
        from fakeperf.pytest_plugin.backends import real_libraries

        real_libraries(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "perf_backend" in metafunc.fixturenames:
        from fakeperf.pytest_plugin.backends import parameters

        metafunc.parametrize("perf_backend", list(parameters(metafunc)), indirect=True)


def _real_library_elsewhere(item: pytest.Item) -> Path | None:
    """The library of a test that has to run in a process of its own."""
    parameter = item.callspec.params.get("perf_backend") if hasattr(item, "callspec") else None
    return None if ISOLATED in item.config.stash else getattr(parameter, "path", None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Any:
    if _real_library_elsewhere(item):
        # Fixtures may load the library, so they too run in the other process alone.
        item.fixturenames = []  # type: ignore[attr-defined]
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> bool | None:
    __tracebackhide__ = True
    if library := _real_library_elsewhere(pyfuncitem):
        from fakeperf.pytest_plugin.isolation import run_isolated

        run_isolated(pyfuncitem, library, ORDERS)
        return True
    return None


@pytest.fixture
def perf_backend(request: pytest.FixtureRequest) -> Backend:
    """The library under test: fakeperf, or a real one in a process of its own."""
    from fakeperf.pytest_plugin.backends import open_backend

    return open_backend(request)
