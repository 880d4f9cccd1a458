"""How much of a GPU is in use: its engines, its memory, its bus and its processes."""

from typing import Any

from fakeperf.core.call import Answer, Call
from fakeperf.cuda.nvml import power
from fakeperf.cuda.nvml.library import DEVICE, Nvml, NvmlDevice, bad_value, handles, supported
from fakeperf.cuda.nvml.modes import is_partitioned
from fakeperf.cuda.nvml.outputs import answers, write_list
from fakeperf.cuda.nvml.status import Status
from fakeperf.driver.gpu import Gpu

_RESERVED_SHARE = 160
"""The driver keeps one part in so many of the memory."""
_VIDEO_PERIOD_US = 200_000
_PCIE_KB_PER_PERCENT = (1000, 4000)
"""From the GPU, and to it."""
_NO_PROCESSES = "The list is always empty."
_UNSIGNED_INT, _UNSIGNED_LONG_LONG = 1, 3
_FIELDS = {
    83: (_UNSIGNED_LONG_LONG, power.millijoules),
    **dict.fromkeys((185, 186), (_UNSIGNED_INT, power.milliwatts)),
    187: (_UNSIGNED_INT, power.lowest_power_limit),
    **dict.fromkeys((188, 189, 190, 192), (_UNSIGNED_INT, power.power_limit)),
}
"""By NVML_FI_DEV number: the energy, the average and present power, and the limits on it."""


@answers("nvmlDeviceGetUtilizationRates")
def utilization(nvml: Nvml, call: Call, gpu: Gpu) -> dict[str, Any]:
    supported(not is_partitioned(call, gpu))
    load = power.load_percent(nvml, gpu)
    return {"gpu": load, "memory": load // 2}


@answers("nvmlDeviceGetEncoderUtilization", "nvmlDeviceGetDecoderUtilization")
def video_utilization(nvml: Nvml, call: Call, gpu: Gpu) -> tuple[int, int]:
    supported(not is_partitioned(call, gpu))
    return 0, _VIDEO_PERIOD_US


@answers("nvmlDeviceGetPcieThroughput")
def pcie_throughput(nvml: Nvml, call: Call, gpu: Gpu, direction: int) -> int:
    return _PCIE_KB_PER_PERCENT[direction] * power.load_percent(nvml, gpu)


@answers("nvmlDeviceGetPcieReplayCounter")
def pcie_replays(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    return 0


@answers("nvmlDeviceGetMemoryInfo_v2", takes=(DEVICE,))
def memory(nvml: Nvml, call: Call, device: NvmlDevice) -> dict[str, Any]:
    mib = device.gpu.device.memory_mib
    total, reserved = mib << 20, mib // _RESERVED_SHARE << 20
    return {"total": total, "reserved": reserved, "used": 0, "free": total - reserved}


@answers("nvmlDeviceGetMemoryInfo", takes=(DEVICE,))
def older_memory(nvml: Nvml, call: Call, device: NvmlDevice) -> dict[str, Any]:
    """Here the driver's own part counts as used."""
    fields = memory(nvml, call, device)
    fields["used"] += fields.pop("reserved")
    return fields


@handles(
    *(
        f"nvmlDeviceGet{kind}RunningProcesses{version}"
        for kind in ("Compute", "Graphics", "MPSCompute")
        for version in ("", "_v2", "_v3")
    ),
    takes=(DEVICE,),
    note=_NO_PROCESSES,
)
def processes(nvml: Nvml, call: Call, device: NvmlDevice, count: int, infos: int) -> Status | None:
    return write_list(call, count, infos, [])


@answers("nvmlDeviceGetProcessUtilization", note=_NO_PROCESSES)
def process_utilization(nvml: Nvml, call: Call, gpu: Gpu) -> None:
    supported(not is_partitioned(call, gpu))
    raise Answer(Status.NOT_FOUND)


@handles("nvmlDeviceGetFieldValues", note="Fields other than those of power and energy are NOT_SUPPORTED.")
def field_values(nvml: Nvml, call: Call, gpu: Gpu, count: int, address: int) -> None:
    if count < 0:
        raise bad_value(call, f"valuesCount {count}")
    layout = call.layout("nvmlFieldValue_t")
    answered = []
    for asked in call.memory.read_structs(address, layout, count):
        fields = {"fieldId": asked["fieldId"], "scopeId": asked["scopeId"]}
        if asked["fieldId"] in _FIELDS and not asked["scopeId"]:
            value_type, read = _FIELDS[asked["fieldId"]]
            fields |= {"valueType": value_type, "value": read(nvml, call, gpu)}
        else:
            fields["nvmlReturn"] = Status.NOT_SUPPORTED
        answered.append(layout.pack(**fields, timestamp=nvml.computer.clock.now_ns // 1000))
    call.memory.write(address, b"".join(answered))
