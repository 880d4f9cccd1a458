"""A vendor's own library never answers unnoticed."""

import subprocess

import pytest

from tests.native.children import output, python
from tests.support import FIXTURES, only_linux

pytestmark = only_linux("sonames; tests/windows has the same for DLLs")


@pytest.fixture
def real(pytester):
    """Builds a stand-in for the real library under a name. Its InitializeTarget answers 14."""

    def build(name, link=None):
        (pytester.path / "real").mkdir(exist_ok=True)
        command = ["cc", "-shared", "-fPIC", FIXTURES / "clients/stand_in.c", "-o", pytester.path / "real" / name]
        subprocess.run(command, check=True)
        if link:
            (pytester.path / "real" / link).symlink_to(name)
        return pytester.path / "real" / (link or name)

    return build


NAMES = [
    ("libnvperf_host.so.12.4", "libnvperf_host.so"),
    ("libnvperf_host.so.12.4", None),
    ("libnvperf_host.so", "libprofiler.so"),
    ("other.so", "libnvperf_host.so"),
]


@pytest.mark.parametrize(("name", "link"), NAMES)
@pytest.mark.parametrize("fixture", ["fake_gpu", "fake_gpu_module"])
def test_in_this_process_it_fails_the_test_that_loads_it(pytester, real, name, link, fixture):
    pytester.makepyfile(f"""
        import ctypes, pytest
        def test_before({fixture}): pass
        def test_loads({fixture}): ctypes.CDLL("{real(name, link)}"); pytest.skip()
    """)
    result = pytester.runpytest_subprocess("-p", "no:faker")
    assert (result.parseoutcomes()["passed"], result.parseoutcomes()["failed"]) == (1, 1)
    result.stdout.fnmatch_lines(["*the real * is loaded in this process*"])


@pytest.mark.parametrize(("name", "link"), NAMES)
def test_in_a_child_the_drop_in_takes_its_place(machine, real, name, link):
    assert output(machine, f"say(call('InitializeTarget', library=ctypes.CDLL('{real(name, link)}'))[0])") == ["0"]


def test_where_no_drop_in_can_be_built_it_fails_the_test_and_the_python_door_works(pytester, real, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(real("libnvperf_host.so").parent))
    monkeypatch.setenv("FAKEPERF_CACHE", str(pytester.path / "real" / "libnvperf_host.so" / "cache"))
    pytester.makepyfile(f"""
        import ctypes, subprocess
        def test_door(fake_gpu): fake_gpu.binding().InitializeHost(); subprocess.run(["true"])
        def test_child(fake_gpu): subprocess.run({python("")!r})
        def test_own(fake_gpu): ctypes.CDLL("libnvperf_host.so")
    """)
    result = pytester.runpytest_subprocess("-p", "no:faker")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(
        ["*a child process loaded the real *cannot make the cache*", "*is loaded in this process*"]
    )
