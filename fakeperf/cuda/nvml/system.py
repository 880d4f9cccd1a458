"""Starting and ending, versions, and finding devices."""

import re

from fakeperf.core.call import Answer, Call
from fakeperf.core.errors import quote
from fakeperf.core.presets import Preset
from fakeperf.cuda.nvml.library import Nvml, NvmlDevice, bad_value, handles
from fakeperf.cuda.nvml.outputs import answers
from fakeperf.cuda.nvml.status import Status, in_words
from fakeperf.nvidia.releases import installed_release

_HEX = "[0-9a-f]+"
_BUS_IDS = (
    re.compile(rf"(?P<domain>{_HEX}):(?P<bus>{_HEX}):(?P<device>{_HEX})(?:\.(?P<function>{_HEX}))?", re.IGNORECASE),
    re.compile(rf"(?P<bus>{_HEX}):(?P<device>{_HEX})\.(?P<function>{_HEX})", re.IGNORECASE),
)


@handles("nvmlInit", "nvmlInit_v2", "nvmlInitWithFlags", takes=())
def initialize(nvml: Nvml, call: Call, flags: int = 0) -> Status | None:
    if not nvml.gpus:
        return Status.DRIVER_NOT_LOADED
    nvml.add_user(call)
    return None


@handles("nvmlShutdown", takes=())
def shut_down(nvml: Nvml, call: Call) -> None:
    nvml.remove_user(call)


@handles("nvmlErrorString", takes=())
def error_string(nvml: Nvml, call: Call, status: int) -> int:
    return call.memory.constant_text(in_words(call.surface.status_names.get(status, "UNKNOWN")))


@answers("nvmlSystemGetDriverVersion", takes=())
def driver_version(nvml: Nvml, call: Call) -> str:
    nvml.require_initialized(call)
    return installed_release(call).driver


@answers("nvmlSystemGetNVMLVersion", takes=())
def own_version(nvml: Nvml, call: Call) -> str:
    release = installed_release(call)
    return f"{release.cuda // 1000}.{release.driver}"


@answers("nvmlSystemGetCudaDriverVersion", "nvmlSystemGetCudaDriverVersion_v2", takes=())
def cuda_version(nvml: Nvml, call: Call) -> int:
    return installed_release(call).cuda


@answers("nvmlDeviceGetCount", "nvmlDeviceGetCount_v2", takes=())
def count_devices(nvml: Nvml, call: Call) -> int:
    nvml.require_initialized(call)
    return len(nvml.gpus)


@answers("nvmlUnitGetCount", "nvmlGetExcludedDeviceCount", takes=())
def count_others(nvml: Nvml, call: Call) -> int:
    nvml.require_initialized(call)
    return 0


@answers("nvmlDeviceGetHandleByIndex", "nvmlDeviceGetHandleByIndex_v2", takes=())
def find_by_index(nvml: Nvml, call: Call, index: int) -> int:
    nvml.require_initialized(call)
    if index >= len(nvml.gpus):
        raise Answer(Status.INVALID_ARGUMENT)
    return nvml.handle_of(call, NvmlDevice(nvml.gpus[index]))


@answers("nvmlDeviceGetHandleByUUID", takes=())
def find_by_uuid(nvml: Nvml, call: Call, address: int) -> int:
    nvml.require_initialized(call)
    uuid = call.memory.text(address).casefold()
    for device in (NvmlDevice(gpu, is_partition) for gpu in nvml.gpus for is_partition in (False, True)):
        if device.uuid.casefold() == uuid and (not device.is_partition or call.preset(Preset.MIG, device.gpu.index)):
            return nvml.handle_of(call, device)
    raise Answer(Status.NOT_FOUND)


@answers("nvmlDeviceGetHandleByPciBusId", "nvmlDeviceGetHandleByPciBusId_v2", takes=())
def find_by_bus_id(nvml: Nvml, call: Call, address: int) -> int:
    nvml.require_initialized(call)
    bus_id = call.memory.text(address)
    match = next(filter(None, (form.fullmatch(bus_id) for form in _BUS_IDS)), None)
    if not match:
        raise bad_value(call, f"{quote(bus_id)}, which is no PCI bus id")
    parts = {name: int(digits, 16) for name, digits in match.groupdict("0").items()}
    bus = parts.pop("bus")
    for gpu in nvml.gpus:
        if gpu.pci_bus == bus and not any(parts.values()):
            return nvml.handle_of(call, NvmlDevice(gpu))
    raise Answer(Status.NOT_FOUND)
