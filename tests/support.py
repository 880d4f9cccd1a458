"""Helpers that several test modules share."""

import os
import sys
from pathlib import Path

import pytest

from fakeperf.driver.cards import DEVICES
from fakeperf.driver.device import Vendor

NVIDIA_DEVICES = [device for device in DEVICES.values() if device.vendor is Vendor.NVIDIA]
ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
FAKEPERF = [sys.executable, "-m", "fakeperf"]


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
