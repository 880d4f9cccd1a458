import pytest

from tests.support import EXHAUSTIVE, FAKEPERF, SEGFAULT

TESTS = """
import ctypes, os, time, pytest

@pytest.fixture
def library(perf_backend):
    return ctypes.CDLL("nvperf_host.dll" if os.name == "nt" else "libnvperf_host.so", winmode=0)

def params():
    return (ctypes.c_size_t * 4)(16)

def test_each_answers_for_itself(perf_backend, library):
    assert library.NVPW_InitializeTarget(params()) == (0 if perf_backend.is_fake else 14)
    assert hasattr(perf_backend.library, "NVPW_GetDeviceCount") == perf_backend.is_fake

def test_crash(perf_backend):
    perf_backend.binding.GetSupportedChipNames()

def test_failure(perf_backend):
    assert perf_backend.is_fake, "said over there"

def test_skip(perf_backend):
    pytest.skip("skipped over there")
"""
MARKED = """
import os, pytest

@pytest.mark.perf_gpu
def test_gpu(perf_backend): pass

@pytest.mark.perf_fake_only
def test_fake_only(perf_backend): pass

def test_steered(perf_backend, fake_gpu): pass

@pytest.mark.perf_version("cuda-13.0")
def test_version(perf_backend):
    assert not hasattr(perf_backend.library, "NVPW_MetricsContext_Destroy")

@pytest.mark.perf_api("gpa")
def test_gpa(perf_backend):
    assert perf_backend.path == ("GPUPerfAPIVK-x64.dll" if os.name == "nt" else "libGPUPerfAPIVK.so")

@pytest.mark.perf_api("nvpm")
@pytest.mark.perf_version("table")
def test_nvpm(perf_backend):
    assert perf_backend.library.NVPMGetExportTable
"""


@pytest.fixture(autouse=True)
def no_wheel_and_no_gpu(pytester, monkeypatch):
    monkeypatch.delenv("FAKEPERF_REQUIRE_REAL", raising=False)
    pytester.makeconftest("""
        from fakeperf.contract.libraries import identify
        from fakeperf.pytest_plugin import backends

        backends.find_libraries = lambda given: list(map(identify, given))
        backends.has_gpu = lambda vendor: False
    """)


@pytest.mark.parametrize(
    "options",
    [[], *(pytest.param(some, marks=EXHAUSTIVE) for some in (["-n2"], ["-o", "fakeperf_preload=true"]))],
    ids=["plain", "xdist", "preload"],
)
def test_one_test_runs_on_both_and_a_crash_fails_only_itself(pytester, stand_in, options):
    pytester.makepyfile(TESTS)
    result = pytester.runpytest_subprocess(f"--perf-library={stand_in}", "-rs", "--junitxml=all.xml", *options)
    result.assert_outcomes(passed=4, failed=2, skipped=2)
    result.stdout.fnmatch_lines_random(
        [f"*crashed with {SEGFAULT}*", "*said over there*", "SKIPPED*skipped over there"]
    )
    assert 'tests="8"' in (pytester.path / "all.xml").read_text()


def test_the_real_library_answers_even_under_fakeperf_run(pytester, stand_in):
    pytester.makepyfile(TESTS)
    command = [FAKEPERF[0], "-m", "pytest", f"--perf-library={stand_in}", "-k", "for_itself and real-"]
    pytester.run(*FAKEPERF, "run", "--", *command).assert_outcomes(passed=1)


def test_a_hang_fails_one_test(pytester, stand_in):
    pytester.makepyfile("import time\ndef test_hang(perf_backend): time.sleep(0 if perf_backend.is_fake else 99)")
    result = pytester.runpytest_subprocess(f"--perf-library={stand_in}", "-o", "fakeperf_real_timeout=2")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*hung for 2 seconds*"])


def test_markers_skip_visibly(pytester, stand_in):
    pytester.makepyfile(MARKED)
    result = pytester.runpytest_subprocess(f"--perf-library={stand_in}", "-rs", "--strict-markers")
    result.assert_outcomes(passed=6, skipped=6)
    reasons = ("needs a real NVIDIA GPU", "runs on fakeperf only", "needs cuda-13.0, not", "no real library*GPUPerf")
    result.stdout.fnmatch_lines_random([f"SKIPPED*{reason}*" for reason in reasons])


def test_a_missing_library_can_be_required_and_a_wrong_path_is_named(pytester, monkeypatch):
    pytester.makepyfile("def test_any(perf_backend): pass")
    pytester.runpytest_subprocess().assert_outcomes(passed=1, skipped=1)
    pytester.runpytest_subprocess("--perf-library=absent.so").stderr.fnmatch_lines(["*absent.so is no file*"])
    monkeypatch.setenv("FAKEPERF_REQUIRE_REAL", "1")
    pytester.runpytest_subprocess().assert_outcomes(passed=1, errors=1)
