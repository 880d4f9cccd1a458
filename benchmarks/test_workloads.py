"""Whole jobs, each in new processes. The two sides alternate, and the median of each counts."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.vulkan.system import need_lavapipe

RELEASE = "The last release"
FRAME_CLIENT = Path(__file__).parent.parent / "fixtures/clients/nvpw_frame.c"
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


def workload(name, argument, python=sys.executable):
    command = [python, Path(__file__).with_name("workloads.py"), name, str(argument)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def seconds_of(command, **options):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, **options)
    return [time.perf_counter() - start]


def medians(measure, arguments, repeats):
    """For each argument, the median of each figure."""
    runs = [[measure(argument) for argument in arguments] for _ in range(repeats)]
    return [[statistics.median(figure) for figure in zip(*side, strict=True)] for side in zip(*runs, strict=True)]


def seconds_of_fixtures(folder):
    printed = subprocess.run(PYTEST, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    seconds = {name: statistics.median(cases.values()) for name, cases in json.loads(printed.splitlines()[-1]).items()}
    assert seconds.keys() == {"test_fake_gpu", "test_fs", "test_bare"}
    return [seconds[name] - seconds["test_bare"] for name in ("test_fake_gpu", "test_fs")]


def test_fixture(report, tmp_path):
    (tmp_path / "test_fixtures.py").write_text(FIXTURE_TESTS)
    (tmp_path / "conftest.py").write_text(DURATIONS)
    [(ours, theirs)] = medians(seconds_of_fixtures, [tmp_path], 7)
    report("`fake_gpu` set-up and teardown", "pyfakefs's `fs`", 0.3, ours, theirs)


def test_pytest_start(report, tmp_path):
    (tmp_path / "test_nothing.py").write_text("def test_nothing(): pass")
    commands = (PYTEST, [*PYTEST, "-p", "no:fakeperf"])
    [ours], [baseline] = medians(lambda command: seconds_of(command, cwd=tmp_path), commands, 21)
    report("pytest start, with the plugin unused", "Without the plugin", 1.05, ours, baseline)


@pytest.mark.parametrize(
    ("name", "what", "against", "target"),
    [
        ("config", "20 metrics to config image and prefix", "NVIDIA's 12.4 library", 0.7),
        ("evaluator", "First evaluator in a new process, imports aside", "Its load and initialize", 2),
    ],
)
def test_against_the_real_library(report, real_library, name, what, against, target):
    [ours], [baseline] = medians(lambda library: workload(name, library), ("fake", real_library), 7)
    report(what, against, target, ours, baseline)


def test_ten_thousand_ranges(report, installs):
    ours, release = (programs / "python" for programs in installs)
    jobs = [(10_000, ours), (10_000, release), (1000, ours)]
    large, released, small = medians(lambda job: workload("scale", *job), jobs, 5)
    what = "Collect and evaluate 10,000 ranges x 50 metrics"
    report(what, RELEASE, 0.25, large[0], released[0])
    report("The peak memory of that process", RELEASE, 1, large[2], released[2], "MB")
    report(what, "1,000 ranges", 12, large[0], small[0])
    report("The memory that this adds", "1,000 ranges", 12, large[1], small[1], "MB")


def seconds_of_run(programs, cache, *arguments):
    return seconds_of([programs / "fakeperf", "run", *arguments], env={**os.environ, "FAKEPERF_CACHE": str(cache)})


@pytest.fixture(scope="module")
def nvpw_client(tmp_path_factory):
    client = tmp_path_factory.mktemp("client") / "client"
    subprocess.run(["cc", "-pthread", FRAME_CLIENT, "-o", client, "-ldl"], check=True)
    return client


def test_run(report, installs, nvpw_client, tmp_path):
    jobs = [(programs, tmp_path, "--", command) for command in ("true", nvpw_client) for programs in installs]
    [ours], [released], [profiling], [released_profiling] = medians(lambda job: seconds_of_run(*job), jobs, 21)
    report("`fakeperf run -- true`", RELEASE, 0.6, ours, released)
    report.note(
        f"`fakeperf run` on an NVPW client: {profiling:.2f} s, and {released_profiling:.2f} s in {RELEASE.lower()}"
    )


def test_first_build(report, installs, nvpw_client, tmp_path_factory):
    need_lavapipe()
    jobs = [(installs[0],), (installs[1],), (installs[0], "--cuda", "--vulkan")]
    [ours], [released], [every] = medians(
        lambda job: seconds_of_run(job[0], tmp_path_factory.mktemp("cache"), *job[1:], "--", nvpw_client), jobs, 5
    )
    report("The first run of an NVPW client, which builds the libraries", RELEASE, 1, ours, released)
    report("The same with `--cuda --vulkan`, which builds them all", RELEASE, 1, every, released)


def test_a_million_calls(report):
    early, late = workload("calls", 1_000_000)
    assert early > 0
    report.note(f"A million calls: {early:.1f} MB resident after the first tenth, {late:.1f} MB at the end")
