import ctypes
import platform
import subprocess

import pytest

from fakeperf import Binding, Machine
from fakeperf.nvpw.tables import nvpw_abi
from tests.function_coverage import FunctionCoverage
from tests.support import FIXTURES, need


@pytest.fixture
def machine():
    """A machine whose violations the test checks by itself. A bug in fakeperf still fails the test."""
    with Machine(violations="ignore") as made:
        yield made


@pytest.fixture
def nv(machine):
    """NVPW through the drop-in library, with failures returned as `.status`."""
    return Binding(ctypes.CDLL("libnvperf_host.so"), nvpw_abi(), check=False)


@pytest.fixture(scope="session")
def build_client(tmp_path_factory):
    """Compiles fixtures/clients/NAME.c, once for each set of flags. Skips if "-m32" cannot be built here."""
    built = {}

    def build(name, *flags):
        if (name, flags) not in built:
            program = tmp_path_factory.mktemp("client") / name
            command = ["cc", "-Wall", "-Wextra", "-Werror", "-pthread", FIXTURES / f"clients/{name}.c", "-o", program]
            if "-m32" in flags and platform.machine() != "x86_64":
                pytest.skip("32-bit clients are served on x86-64 only")
            need("-m32" not in flags or builds_32_bit(program), "gcc-multilib")
            subprocess.run([*command, *flags, "-ldl", "-lm"], check=True)
            built[name, flags] = program
        return built[name, flags]

    return build


def builds_32_bit(output):
    source = b"#include <errno.h>\nint main(void) { return errno; }"
    return not subprocess.run(["cc", "-m32", "-xc", "-", "-o", output], input=source, capture_output=True).returncode


def pytest_addoption(parser):
    parser.addoption("--every-function", action="store_true", help="fail unless the tests call every function")


def pytest_configure(config):
    config.pluginmanager.register(FunctionCoverage())
