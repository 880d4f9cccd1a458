"""Whether a process may use a GPU's counters: shared by the range profiler, CUPTI and the sampler."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.model.device import Gpu
from fakeperf.nvpw import rules
from fakeperf.nvpw.images import Availability
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.status import Status

AVAILABILITY_SIZE = len(Availability("").to_bytes())

_REFUSALS = {
    Preset.OLD_DRIVER: Status.INSUFFICIENT_DRIVER_VERSION,
    Preset.UNSUPPORTED_GPU: Status.UNSUPPORTED_GPU,
    Preset.VGPU: Status.VIRTUALIZED_DEVICE_NOT_SUPPORTED,
    Preset.MIG: Status.VIRTUALIZED_DEVICE_NOT_SUPPORTED,
    Preset.NO_PERMISSION: Status.INSUFFICIENT_PRIVILEGE,
    Preset.COUNTERS_BUSY: Status.RESOURCE_UNAVAILABLE,
}
_UNSUPPORTED, _SUPPORTED = 1, 2
_VGPU_DISALLOWED, _NOT_VGPU, _NOT_WSL = 2, 4, 3


def obstacle(call: Call, gpu: Gpu) -> Preset | None:
    """What keeps this call from taking the counters: a preset, or another session that holds them."""
    for preset in _REFUSALS:
        if call.preset(preset, gpu.index):
            return preset
    return None if gpu.owner is None else Preset.COUNTERS_BUSY


def refusal(call: Call, gpu: Gpu) -> Status | None:
    """The obstacle as NVPW's status. It is an ordinary "no"."""
    found = obstacle(call, gpu)
    return None if found is None else _REFUSALS[found]


def report_support(call: Call, p: Params, gpu: Gpu, architecture_supported: bool) -> None:
    """Fill in the outputs of an IsGpuSupported function."""
    architecture = architecture_supported and not call.preset(Preset.UNSUPPORTED_GPU, gpu.index)
    virtual = call.preset(Preset.VGPU, gpu.index) is not None
    p.isSupported = architecture and not virtual
    p.gpuArchitectureSupportLevel = _SUPPORTED if architecture else _UNSUPPORTED
    p.vGpuSupportLevel = _VGPU_DISALLOWED if virtual else _NOT_VGPU
    p.sliSupportLevel = p.cmpSupportLevel = p.confidentialComputeSupportLevel = p.skuSupportLevel = _SUPPORTED
    p.wslSupportLevel = _NOT_WSL


def copy_availability(call: Call, p: Params, gpu: Gpu) -> None:
    """Fill pCounterAvailabilityImage. A null one asks for AVAILABILITY_SIZE, which needs no GPU."""
    if p.counterAvailabilityImageSize < AVAILABILITY_SIZE:
        message = f"was given {p.counterAvailabilityImageSize} bytes for an image of {AVAILABILITY_SIZE}"
        raise call.refuse(rules.BUFFER_SHORT, call.surface.fallbacks.bad_argument, message)
    call.memory.write(p.pCounterAvailabilityImage, Availability(gpu.device.chip).to_bytes())
    p.counterAvailabilityImageSize = AVAILABILITY_SIZE
