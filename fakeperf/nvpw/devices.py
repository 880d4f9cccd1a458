"""Questions about devices, and the device behind a graphics handle."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.core.rules import DOCUMENTED, MEASURED, WARNING, Rule
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.placement import HandleKind
from fakeperf.nvidia import rules
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params, require_handles
from fakeperf.nvpw.library import CURRENT_CONTEXTS, Flavour, Nvpw, flavour_of
from fakeperf.nvpw.locating import ask_vulkan_driver, of_current_context
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

COUNT_TOO_EARLY = Rule(
    "NVPW-COUNT-BEFORE-LOAD-DRIVER", WARNING, MEASURED,
    "Devices were counted before any driver was loaded.",
    "The real library silently answers 0.",
    "Call a LoadDriver function first.",
)  # fmt: skip
CLOCKS_LEFT_LOCKED = Rule(
    "NVPW-CLOCKS-LEFT-LOCKED", WARNING, DOCUMENTED,
    "A GPU's clocks were locked and never put back.",
    "The real GPU keeps the setting for other programs.",
    "Set NVPW_DEVICE_CLOCK_SETTING_DEFAULT when done.",
    excused_by=("NVPW_Device_SetClockSetting",),
)  # fmt: skip

_NO_INSTANCE = 0xFFFF_FFFF
_DEFAULT_CLOCKS = 1
# For each NVPW_Device_ClockSetting: the NVPW_Device_ClockStatus and NVPW_Device_ClockLevel that follow.
_CLOCKS = {_DEFAULT_CLOCKS: (2, 0), 2: (4, 1), 3: (4, 2)}
_LOCKED, _LOCKED_TO_RATED_TDP = 4, 1


@handles("NVPW_GetDeviceCount", takes=OLDER_PARAMS)
def count_devices(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.numDevices = len(nvpw.gpus)
    if nvpw.installed_gpus and not nvpw.drivers:
        call.flag(COUNT_TOO_EARLY, "found no devices, since no LoadDriver had run")


@handles("NVPW_Device_GetNames", takes=OLDER_PARAMS)
def get_names(nvpw: Nvpw, call: Call, p: Params) -> None:
    device = nvpw.gpu(call, p.deviceIndex).device
    p.pDeviceName, p.pChipName = call.memory.text_addresses([device.product, device.chip])


@handles("NVPW_Device_GetPciBusIds", takes=OLDER_PARAMS)
def get_pci_bus_ids(nvpw: Nvpw, call: Call, p: Params) -> None:
    layout = call.layout("NVPW_PciBusId")
    call.memory.write(p.pBusIds, b"".join(layout.pack(bus=gpu.pci_bus) for gpu in nvpw.gpus[: p.numDevices]))


@handles("NVPW_Device_GetMigAttributes")
def get_mig_attributes(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.isMigPartition = call.preset(Preset.MIG, nvpw.gpu(call, p.deviceIndex).index) is not None
    p.gpuInstanceId, p.computeInstanceId = (1, 0) if p.isMigPartition else (_NO_INSTANCE, _NO_INSTANCE)


@handles("NVPW_Device_GetUUID")
def get_uuid(nvpw: Nvpw, call: Call, p: Params) -> None:
    gpu = nvpw.gpu(call, p.deviceIndex)
    p.isMigInstance = call.preset(Preset.MIG, gpu.index) is not None
    p.uuid = gpu.uuid.bytes
    p.uuidString = f"{'MIG' if p.isMigInstance else 'GPU'}-{gpu.uuid}".encode()


@handles("NVPW_{}_GetLUID")
def get_luid(nvpw: Nvpw, call: Call, p: Params) -> None:
    nvpw.require_driver(call, flavour_of(call.function))
    call.memory.write(p.luid, nvpw.gpu(call, p.deviceIndex).uuid.bytes[:8])


class ClockLock:
    """This process's part in locking clocks."""

    def __init__(self, process: object) -> None:
        self.locked: set[int] = set()

    def abandon(self) -> None:
        self.locked.clear()


@handles("NVPW_Device_GetClockStatus", takes=OLDER_PARAMS)
def get_clock_status(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.clockStatus, p.clockLevel = _CLOCKS[nvpw.gpu(call, p.deviceIndex).clock_setting.value or _DEFAULT_CLOCKS]
    # A library or a client from before clock levels has one status for a lock.
    layout = call.layout("NVPW_Device_GetClockStatus_Params")
    if p.clockStatus == _LOCKED and ("clockLevel" not in layout.fields or p.structSize < layout.end):
        p.clockStatus = _LOCKED_TO_RATED_TDP


@handles("NVPW_Device_SetClockSetting", takes=OLDER_PARAMS)
def set_clock_setting(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    gpu = nvpw.gpu(call, p.deviceIndex)
    if p.clockSetting not in _CLOCKS:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_ARGUMENT, f"was given clockSetting {p.clockSetting}")
    if call.preset(Preset.NO_PERMISSION, gpu.index):
        return Status.INSUFFICIENT_PRIVILEGE
    gpu.clock_setting.value = p.clockSetting
    gpu.slowed.value = _CLOCKS[p.clockSetting] == (_LOCKED, _LOCKED_TO_RATED_TDP)
    lock = call.process.state(ClockLock)
    if p.clockSetting != _DEFAULT_CLOCKS:
        lock.locked.add(gpu.index)
        call.begin_session(lock, CLOCKS_LEFT_LOCKED, "a lock on the GPU's clocks")
    elif not (lock.locked - {gpu.index}):
        lock.abandon()
        call.end_session(lock)
    else:
        lock.locked.discard(gpu.index)
    return None


def _answer_index(nvpw: Nvpw, p: Params, gpu: Gpu | None) -> Status | None:
    if gpu is None or gpu not in nvpw.installed_gpus:
        return Status.UNSUPPORTED_GPU
    p.deviceIndex = nvpw.installed_gpus.index(gpu)
    return None


@handles("NVPW_VK_Device_GetDeviceIndex", "NVPW_VKSC_Device_GetDeviceIndex")
def vulkan_device_index(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    require_handles(call, p, "physicalDevice")
    nvpw.require_driver(call, Flavour.VK, Status.UNSUPPORTED_GPU)
    kind, series = HandleKind.VULKAN_PHYSICAL_DEVICE, (Flavour.VK, p.instance)
    device = getattr(p, "device", 0)
    if not nvpw.placements.stated(device) and (described := ask_vulkan_driver(call, p)):
        nvpw.placements.place(p.physicalDevice, described)
    gpu = nvpw.placements.ask(Vendor.NVIDIA, kind, p.physicalDevice, series, alias=device)
    if gpu and device:
        nvpw.placements.settle(HandleKind.VULKAN_DEVICE, device, gpu)
    return _answer_index(nvpw, p, gpu)


@handles("NVPW_D3D11_Device_GetDeviceIndex", "NVPW_D3D12_Device_GetDeviceIndex")
def direct3d_device_index(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    require_handles(call, p, "pDevice")
    nvpw.require_driver(call, flavour_of(call.function))
    return _answer_index(nvpw, p, nvpw.placements.ask(Vendor.NVIDIA, HandleKind.DIRECT3D_DEVICE, p.pDevice))


@handles("NVPW_Adapter_GetDeviceIndex", takes=OLDER_PARAMS)
def adapter_device_index(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    if "NVPW_D3D11_LoadDriver" not in call.surface.functions:
        return Status.NOT_SUPPORTED
    require_handles(call, p, "pAdapter")
    nvpw.require_driver(call, None)
    return _answer_index(nvpw, p, nvpw.placements.ask(Vendor.NVIDIA, HandleKind.DIRECT3D_ADAPTER, p.pAdapter))


@handles("NVPW_{}_GraphicsContext_GetDeviceIndex")
def context_device_index(nvpw: Nvpw, call: Call, p: Params) -> Status | None:
    flavour = flavour_of(call.function)
    gpu = of_current_context(nvpw, call, flavour, Status.INVALID_ARGUMENT).gpu
    if not nvpw.placements.stated(CURRENT_CONTEXTS[flavour]):
        nvpw.placements.settle(HandleKind.GL_CONTEXT, CURRENT_CONTEXTS[flavour], gpu)
    return _answer_index(nvpw, p, gpu)


@handles("NVPW_{}_GetCurrentGraphicsContext")
def current_context(nvpw: Nvpw, call: Call, p: Params) -> None:
    flavour = flavour_of(call.function)
    of_current_context(nvpw, call, flavour)
    p.pGraphicsContext = CURRENT_CONTEXTS[flavour]
