"""Helpers that several test modules share."""

import ctypes
import mmap
import os
import sys
from pathlib import Path

import pytest

from fakeperf.abi.layout import NATIVE
from fakeperf.driver.cards import DEVICES
from fakeperf.driver.device import Vendor
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings

NVIDIA_DEVICES = [device for device in DEVICES.values() if device.vendor is Vendor.NVIDIA]
ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
FAKEPERF = [sys.executable, "-m", "fakeperf"]
DOES_NOTHING = [sys.executable, "-S", "-c", ""]
ON_WINDOWS = sys.platform == "win32"
CUDA_DROP_INS = "drop-ins for CUDA and CUPTI"
MINGW = "x86_64-w64-mingw32-gcc"
EXHAUSTIVE = pytest.mark.exhaustive
SEGFAULT = "the exception 0xc0000005" if ON_WINDOWS else "SIGSEGV"
C_LIBRARY = ctypes.CDLL("ucrtbase" if ON_WINDOWS else None)


def only_linux(what):
    return pytest.mark.skipif(ON_WINDOWS, reason=f"only Linux has {what}")


def skip_on_windows(what):
    if ON_WINDOWS:
        pytest.skip(f"only Linux has {what}")


def native(soname):
    """A library's name on this system. Skips the test if there is no such DLL."""
    surface = next(surface for surface in surfaces(Settings(cuda=True)) if surface.is_named(soname))
    if not surface.file_names(NATIVE):
        skip_on_windows(CUDA_DROP_INS)
    return surface.name_on(NATIVE, soname)


NVPW_NAME = native("libnvperf_host.so")


def forbid_page(address):
    page, size = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if ON_WINDOWS:
        assert ctypes.windll.kernel32.VirtualProtect(page, size, 1, ctypes.byref(ctypes.c_ulong()))
    else:
        assert C_LIBRARY.mprotect(page, size, 0) == 0


def need(is_present, packages):
    """Skip without these system packages, unless they were promised."""
    if not is_present:
        (pytest.fail if os.environ.get("FAKEPERF_NO_SKIPS") else pytest.skip)(f"needs {packages}")


def rules(machine):
    """The ids of the rules broken so far, in order."""
    return [violation.rule for violation in machine.violations]


def errors(machine):
    return [violation.rule for violation in machine.violations if violation.severity == "error"]


def status(params):
    """An NVPW call's status without its prefix."""
    return params.status.removeprefix("NVPA_STATUS_")


def identity(surface, function):
    """A function as the coverage proof counts it. NVPM's two generations use the same names."""
    return f"{function} ({surface.name})" if surface.name.startswith("nvpm") else function
