"""NVIDIA's GPUs, with the unit counts and boost clocks of its public specifications."""

from fakeperf.driver.device import Device, Vendor


def _nvidia(
    name: str,
    product: str,
    chip: str,
    device_id: int,
    *,
    gpcs: int,
    sms: int,
    l2_slices: int,
    memory_partitions: int,
    dram_channels: int,
    rops: int,
    core_mhz: int,
    memory_mhz: int,
    gb_per_second: int,
    graphics_profiling: bool = True,
) -> Device:
    units = {
        "gpc": gpcs,
        "tpc": sms // 2,
        "sm": sms,
        "smsp": 4 * sms,
        "l1tex": sms,
        "lts": l2_slices,
        "fbpa": memory_partitions,
        "dram": dram_channels,
    }
    return Device(
        name,
        product,
        Vendor.NVIDIA,
        chip,
        device_id,
        revision=0xA1,
        units=units,
        core_mhz=core_mhz,
        memory_mhz=memory_mhz,
        bytes_per_ns=gb_per_second,
        instructions_per_cycle=4 * sms,
        vertices_per_cycle=gpcs,
        pixels_per_cycle=rops,
        graphics_profiling=graphics_profiling,
    )


NVIDIA_DEVICES = (
    _nvidia(
        "rtx2080", "NVIDIA GeForce RTX 2080", "TU104", 0x1E82,
        gpcs=6, sms=46, l2_slices=32, memory_partitions=4, dram_channels=8, rops=64,
        core_mhz=1710, memory_mhz=7000, gb_per_second=448,
    ),
    _nvidia(
        "rtx3090", "NVIDIA GeForce RTX 3090", "GA102", 0x2204,
        gpcs=7, sms=82, l2_slices=48, memory_partitions=6, dram_channels=12, rops=112,
        core_mhz=1695, memory_mhz=9751, gb_per_second=936,
    ),
    _nvidia(
        "rtx4090", "NVIDIA GeForce RTX 4090", "AD102", 0x2684,
        gpcs=11, sms=128, l2_slices=36, memory_partitions=6, dram_channels=12, rops=176,
        core_mhz=2520, memory_mhz=10501, gb_per_second=1008,
    ),
    _nvidia(
        "a100", "NVIDIA A100-SXM4-40GB", "GA100", 0x20B0,
        gpcs=7, sms=108, l2_slices=80, memory_partitions=20, dram_channels=40, rops=160,
        core_mhz=1410, memory_mhz=1215, gb_per_second=1555,
    ),
    _nvidia(
        "h100", "NVIDIA H100 80GB HBM3", "GH100", 0x2330,
        gpcs=8, sms=132, l2_slices=80, memory_partitions=20, dram_channels=40, rops=24,
        core_mhz=1980, memory_mhz=2619, gb_per_second=3352, graphics_profiling=False,
    ),
)  # fmt: skip
