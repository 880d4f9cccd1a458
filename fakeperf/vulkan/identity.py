"""What Vulkan says of a GPU, by the names of the fields that hold it. Limits and features stay lavapipe's."""

import hashlib
from typing import Any

from fakeperf.core.call import Call
from fakeperf.driver.device import Device, Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.nvidia.releases import installed_release
from fakeperf.values.peaks import peaks_of

_DISCRETE_GPU = 2
_NVIDIA_PROPRIETARY, _AMD_OPEN_SOURCE = 4, 2
_AMD_VERSION = (2, 0, 310)
_AMD_EXTENSIONS = {"VK_AMD_gpa_interface": 1, "VK_AMD_shader_core_properties": 2, "VK_AMD_shader_core_properties2": 1}
_GCN = ("gfx8", "gfx9")
_REGISTERS = {
    "sgprsPerSimd": 800, "minSgprAllocation": 16, "maxSgprAllocation": 104, "sgprAllocationGranularity": 16,
    "minVgprAllocation": 4, "maxVgprAllocation": 256, "vgprAllocationGranularity": 4,
}  # fmt: skip
"""Typical, and not those of each card."""


def added_extensions(gpu: Gpu) -> dict[str, int]:
    """With their versions. GPA's clients must enable AMD's."""
    return {"VK_EXT_pci_bus_info": 2} | (_AMD_EXTENSIONS if gpu.device.vendor is Vendor.AMD else {})


def properties_of(call: Call, gpu: Gpu) -> dict[str, Any]:
    device = gpu.device
    driver: dict[str, Any] = (
        _nvidia_driver(call) if device.vendor is Vendor.NVIDIA else _amd_driver() | _shader_cores(device)
    )
    return driver | {
        "vendorID": device.vendor,
        "deviceID": device.device_id,
        "deviceType": _DISCRETE_GPU,
        "deviceName": device.product,
        "deviceUUID": gpu.uuid.bytes,
        "driverUUID": hashlib.blake2b(driver["driverInfo"].encode(), digest_size=16).digest(),
        "pciDomain": 0,
        "pciBus": gpu.pci_bus,
        "pciDevice": 0,
        "pciFunction": 0,
    }


def _nvidia_driver(call: Call) -> dict[str, Any]:
    version = installed_release(call).driver
    major, minor, patch = map(int, version.split("."))
    packed = major << 22 | minor << 14 | patch << 6
    return {"driverID": _NVIDIA_PROPRIETARY, "driverName": "NVIDIA", "driverInfo": version, "driverVersion": packed}


def _amd_driver() -> dict[str, Any]:
    major, minor, patch = _AMD_VERSION
    return {
        "driverID": _AMD_OPEN_SOURCE,
        "driverName": "AMD open-source driver",
        "driverInfo": f"{major}.{minor}.{patch}",
        "driverVersion": major << 22 | minor << 12 | patch,
    }


def _shader_cores(device: Device) -> dict[str, int]:
    units, simds, arrays = device.units, device.instructions_per_cycle, 1 if device.chip in _GCN else 2
    return _REGISTERS | {
        "shaderEngineCount": units["se"],
        "shaderArraysPerEngineCount": arrays,
        "computeUnitsPerShaderArray": -(-units["cu"] // (units["se"] * arrays)),
        "simdPerComputeUnit": simds // units["cu"],
        "wavefrontsPerSimd": units.get("wave_slots", 0) // simds,
        "wavefrontSize": peaks_of(device).lanes,
        "vgprsPerSimd": units.get("vgprs", 0) // simds,
        "shaderCoreFeatures": 0,
        "activeComputeUnitCount": units["cu"],
    }
