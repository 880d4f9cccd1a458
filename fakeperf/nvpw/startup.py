"""Initialisation, versions, load paths and drivers."""

import json
from functools import cache

from fakeperf.core.call import Call
from fakeperf.core.rules import NULL_POINTER
from fakeperf.driver.queues import Api
from fakeperf.nvidia import rules
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params, read_struct, require_handles
from fakeperf.nvpw.library import Flavour, Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.tables import DATA

_API_SET_VERSION = (0, 1, 0)
_VULKAN_1_1, _VULKAN_1_4 = 1 << 22 | 1 << 12, 1 << 22 | 4 << 12


@handles("NVPA_GetProcAddress", takes=())
def get_proc_address(nvpw: Nvpw, call: Call, name: int) -> int:
    call.detail = call.memory.text(name)
    return call.entry_point(call.detail)


@handles("NVPW_InitializeHost", "NVPW_InitializeTarget", takes=())
def initialize(nvpw: Nvpw, call: Call, params: int) -> None:
    """The host side works without it, and both accept null params."""
    if params:
        read_struct(call, f"{call.function}_Params", params)
    else:
        call.flag(NULL_POINTER, "was given null params")
    nvpw.nvidia.target_initialized |= call.function == "NVPW_InitializeTarget"


@handles("NVPW_SetLibraryLoadPaths", takes=OLDER_PARAMS)
def set_load_paths(nvpw: Nvpw, call: Call, p: Params) -> None:
    """Paths matter only to the loader in NVIDIA's headers. Once the library is loaded they are just checked."""
    call.detail = ":".join(
        call.memory.string(path).decode(errors="replace") for path in call.memory.read_array(p.ppPaths, "P", p.numPaths)
    )


@handles("NVPW_SetLibraryLoadPathsW", takes=OLDER_PARAMS)
def set_wide_load_paths(nvpw: Nvpw, call: Call, p: Params) -> None:
    call.detail = ":".join(map(call.memory.wide_text, call.memory.read_array(p.ppwPaths, "P", p.numPaths)))


@cache
def _version_numbers(version: str) -> dict[int, tuple[int, ...]]:
    table = json.loads((DATA / "versions.json").read_bytes())
    own = table["versions"][version]
    numbers: dict[int, tuple[int, ...]] = {
        int(api_set, 16): _API_SET_VERSION
        for name, api_set in table["api_sets"].items()
        if name not in own["lacks"].split()
    }
    if own["sdk"]:
        numbers[int(table["sdk_id"], 16)] = tuple(map(int, own["sdk"].split(".")))
    return numbers


@handles("NVPW_QueryVersionNumber")
def query_version(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    numbers = _version_numbers(nvpw.computer.settings.nvpw).get(p.apiSet)
    if numbers is None:
        return Status.INVALID_ARGUMENT
    p.major, p.minor, p.patch = p.relMajor, p.relMinor, p.relPatch = numbers
    return None


@handles("NVPW_{}_LoadDriver")
def load_driver(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    flavour = flavour_of(call.function)
    if flavour.api is Api.VK:
        require_handles(call, p, "instance")
    if not nvpw.nvidia.target_initialized:
        raise call.refuse(rules.NOT_INITIALIZED, Status.NOT_INITIALIZED, "came before NVPW_InitializeTarget")
    if not nvpw.installed_gpus:
        return Status.DRIVER_NOT_LOADED if flavour is Flavour.EGL else Status.ERROR
    nvpw.drivers.add(flavour.api)
    return None


def _vulkan_extensions(call: Call, p: Params, before_1_1: list[str]) -> tuple[int, int]:
    if not p.apiVersion:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given apiVersion 0")
    p.isOfficiallySupportedVersion = p.apiVersion < _VULKAN_1_4
    names = before_1_1 if p.apiVersion < _VULKAN_1_1 else []
    return call.memory.constant_texts(names) if names else 0, len(names)


@handles("NVPW_{}_Profiler_GetRequiredInstanceExtensions")
def instance_extensions(nvpw: Nvpw, call: Call, p: Params) -> None:
    needed = ["VK_KHR_get_physical_device_properties2"]
    p.ppInstanceExtensionNames, p.numInstanceExtensionNames = _vulkan_extensions(call, p, needed)


@handles("NVPW_{}_Profiler_GetRequiredDeviceExtensions")
def device_extensions(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.ppDeviceExtensionNames, p.numDeviceExtensionNames = _vulkan_extensions(call, p, [])
