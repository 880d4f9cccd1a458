"""The Vulkan driver, as a machine loads it."""

from functools import cache
from pathlib import Path

from fakeperf.abi.table import AbiTable
from fakeperf.core.surface import Fallbacks, Surface
from fakeperf.vulkan import buffers, devices, lavapipe, pipelines, work  # noqa: F401 (they register handlers)
from fakeperf.vulkan.library import Vulkan, handles

VULKAN_TABLE = AbiTable(Path(__file__).parent / "data" / "abi.json")


@cache
def vulkan_surface() -> Surface:
    abi = VULKAN_TABLE.merged
    unknown, lost = (abi.enums["VkResult"][f"VK_ERROR_{name}"] for name in ("UNKNOWN", "DEVICE_LOST"))
    return Surface(
        "vulkan",
        ("libvulkan_fakeperf.so",),
        abi,
        handles.functions(abi),
        Vulkan,
        "VkResult",
        Fallbacks(null_pointer=unknown, bad_argument=unknown, unavailable=lost, internal=unknown),
        wide_only=True,
        own_source=(Path(__file__).parent / "driver.c").read_text("utf-8"),
        variables=lavapipe.variables,
        profiles=False,
    )
