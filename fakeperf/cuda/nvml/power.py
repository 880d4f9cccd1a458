"""Load, and the power, heat and fan speed that follow from it. All are steady."""

import hashlib

from fakeperf.abi.table import Declaration
from fakeperf.core.call import Answer, Call
from fakeperf.cuda.nvml import boards
from fakeperf.cuda.nvml.library import Nvml, handles, supported
from fakeperf.cuda.nvml.outputs import answers, check_member, read_versioned
from fakeperf.cuda.nvml.status import Status
from fakeperf.driver.clock import START
from fakeperf.driver.gpu import Gpu

_LOADS = range(40, 96)
_IDLE_POWER_PERCENT = 15
_IDLE_CELSIUS = 30
_THRESHOLD_CELSIUS = (95, 92, 95, 88)
"""Shutdown, slowdown, and the highest for the memory and for the GPU."""
_FANS = 2
_DRIVER_LOADED_NS = (int(START.timestamp()) - 3600) * 10**9


def load_percent(nvml: Nvml, gpu: Gpu) -> int:
    """It differs between GPUs, so that a client which mixes them up shows it."""
    digest = hashlib.blake2b(f"{nvml.computer.faults.seed} {gpu.uuid}".encode(), digest_size=8).digest()
    return _LOADS[int.from_bytes(digest) % len(_LOADS)]


@answers("nvmlDeviceGetPowerUsage")
def milliwatts(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    percent = _IDLE_POWER_PERCENT + (100 - _IDLE_POWER_PERCENT) * load_percent(nvml, gpu) // 100
    return boards.rated_milliwatts(gpu.device) * percent // 100


@answers("nvmlDeviceGetTotalEnergyConsumption", note="Reading it is a poll, with which virtual time passes.")
def millijoules(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    clock = nvml.computer.clock
    clock.idle()
    # Time can be frozen before the driver was loaded.
    since_ns = _DRIVER_LOADED_NS if clock.now_ns >= _DRIVER_LOADED_NS else 0
    return milliwatts(nvml, call, gpu) * max(clock.now_ns - since_ns, 0) // 10**9


@answers(
    "nvmlDeviceGetPowerManagementLimit", "nvmlDeviceGetPowerManagementDefaultLimit", "nvmlDeviceGetEnforcedPowerLimit"
)
def power_limit(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    return boards.rated_milliwatts(gpu.device)


def lowest_power_limit(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    return power_limit(nvml, call, gpu) // 2


@answers("nvmlDeviceGetPowerManagementLimitConstraints")
def power_limits(nvml: Nvml, call: Call, gpu: Gpu) -> tuple[int, int]:
    return lowest_power_limit(nvml, call, gpu), power_limit(nvml, call, gpu)


@answers("nvmlDeviceGetPowerManagementMode")
def manages_power(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    return True


@answers("nvmlDeviceGetTemperature")
def celsius(nvml: Nvml, call: Call, gpu: Gpu, sensor: int) -> int:
    return _IDLE_CELSIUS + load_percent(nvml, gpu) // 2


@handles("nvmlDeviceGetTemperatureV")
def celsius_in_struct(nvml: Nvml, call: Call, gpu: Gpu, address: int) -> None:
    name = "nvmlTemperature_v1_t"
    fields = read_versioned(call, name, address)
    check_member(call, Declaration("nvmlTemperatureSensors_t", "sensorType"), fields["sensorType"])
    fields["temperature"] = celsius(nvml, call, gpu, fields["sensorType"])
    call.memory.write(address, call.layout(name).pack(**fields))


@answers("nvmlDeviceGetTemperatureThreshold")
def threshold(nvml: Nvml, call: Call, gpu: Gpu, kind: int) -> int:
    supported(kind < len(_THRESHOLD_CELSIUS))
    return _THRESHOLD_CELSIUS[kind]


@answers("nvmlDeviceGetNumFans")
def count_fans(nvml: Nvml, call: Call, gpu: Gpu) -> int:
    return _FANS if boards.is_geforce(gpu.device) else 0


@answers("nvmlDeviceGetFanSpeed", "nvmlDeviceGetFanSpeed_v2")
def fan_percent(nvml: Nvml, call: Call, gpu: Gpu, fan: int = 0) -> int:
    supported(fans := count_fans(nvml, call, gpu))
    if fan >= fans:
        # Clients from before nvmlDeviceGetNumFans count fans in this way.
        raise Answer(Status.INVALID_ARGUMENT)
    return load_percent(nvml, gpu) * 3 // 4
