"""The ini option fakeperf_preload: one machine from before the first import to the end of the run."""

from contextlib import ExitStack
from typing import Any

import pytest

from fakeperf.pytest_plugin.fixtures import ISOLATED, PRELOADED

_EXIT = pytest.StashKey[ExitStack]()
_FAILURES = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    summary = "start one machine before any import, for bindings that load a library then and keep its handles"
    parser.addini("fakeperf_preload", summary, type="bool", default=False)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if not early_config.getini("fakeperf_preload") or ISOLATED in early_config.stash:
        return
    from fakeperf.core.errors import SettingError
    from fakeperf.pytest_plugin.machines import Shared, open_machine

    stack = early_config.stash[_EXIT] = ExitStack()
    try:
        machine = stack.enter_context(open_machine(early_config, None, None, {}))
    except SettingError as error:
        raise pytest.UsageError(f"fakeperf: {error}") from None
    early_config.stash[PRELOADED] = Shared(machine, None)
    early_config.add_cleanup(machine.close)


def pytest_sessionfinish(session: pytest.Session) -> None:
    config = session.config
    if _EXIT not in config.stash:
        return
    from fakeperf.native.loader import RealLibraryError

    failures = config.stash.setdefault(_FAILURES, [])
    try:
        config.stash[_EXIT].close()
    except (AssertionError, RealLibraryError) as error:
        failures.append(str(error))
    getattr(config, "workeroutput", {})["fakeperf"] = failures
    if failures and not session.exitstatus:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """Under pytest-xdist, each worker has its own machine."""
    node.config.stash.setdefault(_FAILURES, []).extend(getattr(node, "workeroutput", {}).get("fakeperf", []))


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for failure in config.stash.get(_FAILURES, []):
        terminalreporter.write_sep("=", "fakeperf: violations outside any test", red=True)
        terminalreporter.write_line(failure)
