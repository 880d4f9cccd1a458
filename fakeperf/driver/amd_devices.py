"""AMD's GPUs, one for each generation that GPA profiles.

Clocks and bandwidths are those of AMD's public specifications. Ids, names and unit counts are from
github.com/GPUOpen-Tools/device_info.
"""

from fakeperf.driver.device import Device, Vendor

AMD_DEVICES = (
    Device(
        "rx480", "Radeon (TM) RX 480 Graphics", Vendor.AMD, "gfx8", 0x67DF, 0xC7, {"se": 4, "cu": 36},
        core_mhz=1266, memory_mhz=2000, bytes_per_ns=256,
        instructions_per_cycle=36, vertices_per_cycle=4, pixels_per_cycle=32,
    ),
    Device(
        "vega64", "Radeon RX Vega", Vendor.AMD, "gfx9", 0x687F, 0xC1, {"se": 4, "cu": 64},
        core_mhz=1546, memory_mhz=945, bytes_per_ns=484,
        instructions_per_cycle=64, vertices_per_cycle=4, pixels_per_cycle=64,
    ),
    Device(
        "rx5700xt", "AMD Radeon RX 5700 XT", Vendor.AMD, "gfx10", 0x731F, 0xC1,
        {"se": 2, "cu": 40, "wave_slots": 80 * 20, "vgprs": 80 * 1024},
        core_mhz=1905, memory_mhz=1750, bytes_per_ns=448,
        instructions_per_cycle=80, vertices_per_cycle=4, pixels_per_cycle=64,
    ),
    Device(
        "rx6800xt", "AMD Radeon RX 6800 XT", Vendor.AMD, "gfx103", 0x73BF, 0xC1,
        {"se": 4, "cu": 72, "wave_slots": 144 * 16, "vgprs": 144 * 1024},
        core_mhz=2250, memory_mhz=2000, bytes_per_ns=512,
        instructions_per_cycle=144, vertices_per_cycle=4, pixels_per_cycle=128,
    ),
    Device(
        "rx7900xtx", "AMD Radeon RX 7900 XTX", Vendor.AMD, "gfx11", 0x744C, 0xC8,
        {"se": 6, "cu": 96, "wave_slots": 192 * 16, "vgprs": 192 * 1536},
        core_mhz=2500, memory_mhz=2500, bytes_per_ns=960,
        instructions_per_cycle=192, vertices_per_cycle=12, pixels_per_cycle=192,
    ),
    Device(
        "rx9070xt", "AMD Radeon RX 9070 XT", Vendor.AMD, "gfx12", 0x7550, 0xC0,
        {"se": 4, "cu": 64, "wave_slots": 128 * 16, "vgprs": 128 * 1536},
        core_mhz=2970, memory_mhz=2500, bytes_per_ns=640,
        instructions_per_cycle=128, vertices_per_cycle=8, pixels_per_cycle=128,
    ),
)  # fmt: skip
