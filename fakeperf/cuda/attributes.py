"""A GPU's attributes: those of an H100, changed for its compute capability and by the figures of its card."""

import math
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from fakeperf.cuda.nvml.boards import is_geforce, memory_bus_bits
from fakeperf.cuda.tables import DATA, DRIVER_TABLE
from fakeperf.driver.device import Device
from fakeperf.driver.gpu import Gpu

_PERSISTING_SHARE_OF_L2 = 5 / 8
_LARGEST = 2**31 - 1


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads((DATA / "attributes.toml").read_text("utf-8"))


@cache
def enum_names(enum: str, prefix: str) -> Mapping[int, str]:
    """One of the driver's enums by number, without the prefix. The runtime numbers its own alike."""
    members = DRIVER_TABLE.merged.enums[enum]
    return {number: name.removeprefix(prefix) for name, number in reversed(members.items())}


def property_sources() -> Mapping[str, list[str]]:
    """The attributes behind each field of a struct of properties."""
    return {field: names.split() for field, names in _data()["properties"].items()}


def attributes_of(gpu: Gpu) -> Mapping[str, int]:
    return _attributes(gpu.device, gpu.pci_bus, gpu.index)


@cache
def _attributes(device: Device, pci_bus: int, index: int) -> Mapping[str, int]:
    assert device.compute_capability
    major, minor = device.compute_capability
    values: dict[str, int] = dict(_data()["h100"])
    for layer in _data()["layer"]:
        if layer.get("from", 0) <= 10 * major + minor < layer.get("below", math.inf):
            values |= layer["values"]
    if is_geforce(device):
        values |= _data()["geforce"]
    l2_bytes = device.units["lts"] * values.pop("l2_slice_bytes")
    pci_id = device.device_id << 16 | device.vendor
    if pci_id != values["GPU_PCI_DEVICE_ID"]:
        values["GPU_PCI_DEVICE_ID"] = values["GPU_PCI_SUBSYSTEM_ID"] = pci_id
    can_persist = bool(values["MAX_ACCESS_POLICY_WINDOW_SIZE"])
    values |= {
        "COMPUTE_CAPABILITY_MAJOR": major,
        "COMPUTE_CAPABILITY_MINOR": minor,
        "MULTIPROCESSOR_COUNT": device.units["sm"],
        "CLOCK_RATE": 1000 * device.core_mhz,
        "MEMORY_CLOCK_RATE": 1000 * device.memory_mhz,
        "GLOBAL_MEMORY_BUS_WIDTH": memory_bus_bits(device),
        "L2_CACHE_SIZE": l2_bytes,
        "MAX_PERSISTING_L2_CACHE_SIZE": int(l2_bytes * _PERSISTING_SHARE_OF_L2) * can_persist,
        "PCI_DOMAIN_ID": 0,
        "PCI_BUS_ID": pci_bus,
        "PCI_DEVICE_ID": 0,
        "MULTI_GPU_BOARD_GROUP_ID": index,
    }
    return {name: min(value, _LARGEST) for name, value in values.items()}
