"""Every setting of a machine. Markers, the ini file, scenario files and flags take theirs from here."""

from enum import Enum, auto
from typing import NamedTuple


class Form(Enum):
    TEXT = auto()
    NUMBER = auto()
    PATH = auto()
    LIST = auto()
    SWITCH = auto()
    TABLES = auto()
    """No flag or ini line can hold these."""


class Setting(NamedTuple):
    form: Form
    help: str
    in_scenarios: bool = True
    per_test: bool = False
    """Whether a test on a shared machine can have its own."""


SETTINGS = {
    "devices": Setting(Form.LIST, "the emulated GPUs; `none` for no driver (default: rtx3090 and rx6800xt)"),
    "seed": Setting(Form.NUMBER, "decides the values that nothing declares (default: 0)", per_test=True),
    "violations": Setting(Form.TEXT, "fail (the default), warn or ignore", in_scenarios=False, per_test=True),
    "allow": Setting(Form.LIST, "known mistakes that fail nothing, as globs of RULE or RULE:FUNCTION", per_test=True),
    "scenario": Setting(Form.PATH, "settings, work, pins and faults as TOML", in_scenarios=False, per_test=True),
    "nvpw": Setting(Form.TEXT, "NVPW's exports and version, such as cuda-12.4 (default: all)"),
    "gpa": Setting(Form.TEXT, "GPA's version: 3.7, 3.17 (the default) or 4.3"),
    "cupti": Setting(Form.SWITCH, "also stand in for libcupti"),
    "cuda": Setting(Form.SWITCH, "also stand in for libcuda, libcudart, NVML and libcupti"),
    "vulkan": Setting(Form.SWITCH, "show the GPUs to Vulkan programs, and see what they submit; needs Mesa's lavapipe"),
    "windows": Setting(Form.SWITCH, "on Linux, also replace the DLLs of Windows programs under Wine"),
    "catalogs": Setting(Form.PATH, "a folder made by `fakeperf capture`"),
    "cards": Setting(Form.TABLES, "cards of your own, on known chips", in_scenarios=False),
    "drop_ins": Setting(
        Form.SWITCH, "load the replacement libraries into this process (default: true)", in_scenarios=False
    ),
}
