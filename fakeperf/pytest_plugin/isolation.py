"""Runs one test in a pytest process of its own, where a real library can answer, and crash, alone."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from fakeperf.contract.libraries import describe_exit, real_environment
from fakeperf.native.platforms import HOST
from fakeperf.pytest_plugin import ini

# Options of the outer run that would spread the test out, wait for a person, or touch the outer run's files.
_OVERRIDES = {
    "numprocesses": 0, "dist": "no", "tx": [], "looponfail": False, "usepdb": False, "trace": False, "runxfail": True,
    "basetemp": None, "xmlpath": None, "log_file": None, "lf": False, "stepwise": False, "cacheclear": False,
    "color": "no", "capture": "no",
}  # fmt: skip


class OneTest:
    """The plugin of the inner run, which is given the outer run's arguments."""

    def __init__(self, config: pytest.Config, file: str, test: str, reports: str) -> None:
        vars(config.option).update({name: value for name, value in _OVERRIDES.items() if name in vars(config.option)})
        config.args[:] = [file]
        self._test, self._reports = test, Path(reports)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if item.nodeid == self._test][:1]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome, text = report.outcome, report.longreprtext
        if isinstance(report.longrepr, tuple):
            text = report.longrepr[2].removeprefix("Skipped: ")
        if report.when == "teardown" and HOST.loader.has_drop_ins_here():
            outcome, text = "failed", "fakeperf's libraries were loaded beside the real one; use drop_ins=False"
        with self._reports.open("a") as file:
            print(json.dumps([outcome, text]), file=file)


def run_isolated(item: pytest.Item, library: Path, orders_variable: str) -> None:
    """Pass, skip or fail as the test does there."""
    __tracebackhide__ = True
    config, seconds = item.config, float(ini.read(item.config, "fakeperf_real_timeout") or 300)
    with tempfile.TemporaryDirectory() as folder:
        reports, printed = Path(folder, "reports"), Path(folder, "output")
        reports.touch()
        orders = json.dumps({"file": str(item.path), "test": item.nodeid, "reports": str(reports)})
        arguments = ["-o", f"cache_dir={folder}", *map(str, config.invocation_params.args)]
        with printed.open("w") as output:
            try:
                returncode = subprocess.call(
                    [sys.executable, "-m", "pytest", *arguments],
                    cwd=config.invocation_params.dir,
                    env=real_environment(library) | {orders_variable: orders},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=seconds,
                )
                ending = describe_exit(returncode)
            except subprocess.TimeoutExpired:
                returncode, ending = 1, f"hung for {seconds:g} seconds"
        results = [json.loads(line) for line in reports.read_text().splitlines()]
        text = printed.read_text(errors="replace")
    failures = [message for outcome, message in results if outcome == "failed"]
    if not failures and (returncode or not results):
        pytest.fail(f"on {library}, the test's process {ending}\n{text}", pytrace=False)
    item.add_report_section("call", "output on the real library", text)
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    for outcome, message in results:
        if outcome == "skipped":
            pytest.skip(message)
