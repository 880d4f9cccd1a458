import ctypes
import platform
import shutil
import subprocess

import pytest

from fakeperf import Binding, Machine
from fakeperf.native.cache import cache_folder
from fakeperf.nvpw.tables import nvpw_abi
from scripts.wine import has_wine, wine_prefix
from tests.function_coverage import FunctionCoverage
from tests.support import FIXTURES, MINGW, NVPW_NAME, ON_WINDOWS, need

CACHE = cache_folder()
LINUX_FLAGS = {"-m32", "-no-pie", "-fsanitize=address"}


@pytest.fixture
def machine():
    """A machine whose violations the test checks by itself. A bug in fakeperf still fails the test."""
    with Machine(violations="ignore") as made:
        yield made


@pytest.fixture
def nv(machine):
    """NVPW through the drop-in library, with failures returned as `.status`."""
    return Binding(ctypes.CDLL(NVPW_NAME), nvpw_abi(), check=False)


@pytest.fixture
def pytester(pytester, monkeypatch):
    """With a warm cache, and without the plugins that no inner run uses. Those would take most of its time."""
    monkeypatch.setenv("FAKEPERF_CACHE", str(CACHE))
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:faker -p no:hypothesispytest")
    return pytester


@pytest.fixture(scope="session")
def build_client(tmp_path_factory):
    """Compiles fixtures/clients/NAME.c, once for each set of flags. Skips if that cannot be done here."""
    built = {}

    def build(name, *flags, windows=ON_WINDOWS):
        if (name, flags, windows) not in built:
            program = tmp_path_factory.mktemp("client") / (name + ".exe" * windows)
            if windows and (lacking := LINUX_FLAGS.intersection(flags)):
                pytest.skip(f"only Linux has clients built with {min(lacking)}")
            if "-m32" in flags and platform.machine() != "x86_64":
                pytest.skip("32-bit clients are served on x86-64 only")
            need("-m32" not in flags or builds_32_bit(program), "gcc-multilib")
            need(not windows or shutil.which(MINGW), "gcc-mingw-w64-x86-64")
            compiler = [MINGW, "-static", "-D__USE_MINGW_ANSI_STDIO"] if windows else ["cc", "-fPIC"]
            command = [*compiler, "-Wall", "-Wextra", "-Werror", "-pthread", FIXTURES / f"clients/{name}.c", *flags]
            subprocess.run([*command, "-o", program, *["-ldl", "-lm"] * (not windows)], check=True)
            built[name, flags, windows] = program
        return built[name, flags, windows]

    return build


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


def builds_32_bit(output):
    source = b"#include <errno.h>\nint main(void) { return errno; }"
    return not subprocess.run(["cc", "-m32", "-xc", "-", "-o", output], input=source, capture_output=True).returncode


def pytest_addoption(parser):
    parser.addoption("--every-function", action="store_true", help="fail unless the tests call every function")


def pytest_configure(config):
    config.pluginmanager.register(FunctionCoverage())
