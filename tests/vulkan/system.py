"""The system packages that the Vulkan tests need."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from fakeperf.core.errors import SettingError
from fakeperf.vulkan import lavapipe
from tests.support import need, skip_on_windows

SYSTEM_PYTHON = "/usr/bin/python3"


def has_lavapipe():
    try:
        return bool(lavapipe.variables())
    except SettingError:
        return False


def need_lavapipe():
    skip_on_windows("the Vulkan driver")
    need(has_lavapipe(), "libvulkan1 and mesa-vulkan-drivers")


def need_headers():
    skip_on_windows("the Vulkan driver")
    need(Path("/usr/include/vulkan/vulkan.h").exists(), "libvulkan-dev")


def need_programs(packages, *programs):
    need_lavapipe()
    need(all(map(shutil.which, programs)), packages)


@cache
def _has_renderdoc_module():
    return not subprocess.run([SYSTEM_PYTHON, "-c", "import renderdoc"], capture_output=True).returncode


def need_renderdoc():
    programs = ("renderdoccmd", "vkcube", "xvfb-run", "xauth", SYSTEM_PYTHON)
    need_programs("renderdoccmd, vulkan-tools, xvfb and xauth", *programs)
    need(_has_renderdoc_module(), "python3-renderdoc")


def build_frames(build_client):
    need_lavapipe()
    need_headers()
    return build_client("vulkan_frames", "-g", "-lvulkan")
