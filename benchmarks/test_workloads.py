"""Whole jobs, each in new processes. The two sides alternate, and the median of each counts."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

PYTEST = [sys.executable, "-m", "pytest", "-q"]
FIXTURE_TESTS = """
import pytest
@pytest.mark.parametrize("_", range(200))
def test_fake_gpu(fake_gpu, _): pass
@pytest.mark.parametrize("_", range(200))
def test_fs(fs, _): pass
@pytest.mark.parametrize("_", range(200))
def test_bare(_): pass
"""
DURATIONS = """
import collections, json
seconds = collections.defaultdict(collections.Counter)
def pytest_runtest_logreport(report):
    name, case = report.nodeid.split("::")[1].split("[")
    seconds[name][case] += report.duration
def pytest_unconfigure(): print(json.dumps(seconds))
"""


def workload(name, argument):
    command = [sys.executable, Path(__file__).with_name("workloads.py"), name, str(argument)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def medians(measure, arguments, repeats):
    """For each argument, the median of each figure."""
    runs = [[measure(argument) for argument in arguments] for _ in range(repeats)]
    return [[statistics.median(figure) for figure in zip(*side, strict=True)] for side in zip(*runs, strict=True)]


def test_fixture(report, tmp_path):
    (tmp_path / "test_fixtures.py").write_text(FIXTURE_TESTS)
    (tmp_path / "conftest.py").write_text(DURATIONS)
    printed = subprocess.run(PYTEST, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout
    seconds = {name: statistics.median(cases.values()) for name, cases in json.loads(printed.splitlines()[-1]).items()}
    assert seconds.keys() == {"test_fake_gpu", "test_fs", "test_bare"}
    report("fixture", "ours", seconds["test_fake_gpu"] - seconds["test_bare"])
    report("fixture", "baseline", seconds["test_fs"] - seconds["test_bare"])


def test_pytest_start(report, tmp_path):
    (tmp_path / "test_nothing.py").write_text("def test_nothing(): pass")

    def measure(flags):
        start = time.perf_counter()
        assert subprocess.run([*PYTEST, *flags], cwd=tmp_path, capture_output=True).returncode == 0
        return [time.perf_counter() - start]

    [ours], [baseline] = medians(measure, ([], ["-p", "no:fakeperf"]), 21)
    report("start", "ours", ours)
    report("start", "baseline", baseline)


@pytest.mark.parametrize("name", ["config", "evaluator"])
def test_against_the_real_library(report, real_library, name):
    [ours], [baseline] = medians(lambda library: workload(name, library), ("fake", real_library), 7)
    assert min(ours, baseline) > 0
    report(name, "ours", ours)
    report(name, "baseline", baseline)


def test_ten_thousand_ranges(report):
    large, small = medians(lambda ranges: workload("scale", ranges), (10_000, 1000), 3)
    assert large[0] > small[0]
    for side, (seconds, megabytes, _) in {"ours": large, "baseline": small}.items():
        report("scale", side, seconds)
        report("scale memory", side, megabytes)
    report.note(f"10,000 ranges: the whole process peaks at {large[2]:.0f} MB (target: under 500)")


def test_a_million_calls(report):
    early, late = workload("calls", 1_000_000)
    assert early > 0
    report.note(f"A million calls: {early:.1f} MB resident after the first tenth, {late:.1f} MB at the end")
