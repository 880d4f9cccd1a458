"""Finds what the driver needs of the system, and gives the variables that make Vulkan's loader choose it."""

import ctypes
import json
import os
import sys
from functools import cache
from pathlib import Path

from platformdirs import PlatformDirs

from fakeperf.core.errors import SettingError

MANIFEST = Path(__file__).parent / "data" / "manifest.json"
LOADER = "libvulkan.so.1"
_CHOSEN = "FAKEPERF_LAVAPIPE"
_PACKAGES = (
    "Install libvulkan1 and mesa-vulkan-drivers (Debian, Ubuntu), vulkan-loader and mesa-vulkan-drivers (Fedora), or "
    "vulkan-icd-loader and vulkan-swrast (Arch)"
)


@cache
def variables() -> dict[str, str]:
    if sys.platform != "linux":
        raise SettingError("`vulkan` needs Linux")
    try:
        ctypes.CDLL(LOADER)
    except OSError:
        raise SettingError(f"`vulkan` needs Vulkan's loader, and {LOADER} was not found. {_PACKAGES}") from None
    return {
        _CHOSEN: _lavapipe(),
        "VK_DRIVER_FILES": str(MANIFEST),
        "VK_ICD_FILENAMES": str(MANIFEST),
        # Mesa's layer of that name would change the order of the GPUs.
        "NODEVICE_SELECT": "1",
    }


def _lavapipe() -> str:
    if chosen := os.environ.get(_CHOSEN):
        if not _is_usable(chosen):
            raise SettingError(f"{_CHOSEN} must be the path of libvulkan_lvp.so, and {chosen} is no such library")
        return str(Path(chosen).absolute()) if "/" in chosen else chosen
    folders = PlatformDirs("vulkan", multipath=True)
    for folder in (*folders.iter_config_dirs(), "/etc/vulkan", *folders.iter_data_dirs()):
        for manifest in sorted(Path(folder, "icd.d").glob("lvp_icd*.json")):
            if _is_usable(library := _library_in(manifest)):
                return library
    raise SettingError(f"`vulkan` needs Mesa's lavapipe, and no lvp_icd*.json leads to it. {_PACKAGES}")


def _library_in(manifest: Path) -> str:
    try:
        library = str(json.loads(manifest.read_bytes())["ICD"]["library_path"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SettingError(f"{manifest} is no driver's manifest: {error!r}") from None
    return str(manifest.parent / library) if "/" in library else library


def _is_usable(library: str) -> bool:
    """Without loading it, which is slow. A bare name is left to the system's search."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with Path(library).open("rb") as stream:
            return bool(ELFFile(stream).elfclass == 64)
    except (OSError, ELFError):
        return "/" not in library
