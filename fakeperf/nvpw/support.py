"""How NVPW says whether a GPU can be profiled: shared by the range profiler and the sampler."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.driver.gpu import Gpu
from fakeperf.nvidia import access
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.status import Status

REFUSALS = {
    Preset.OLD_DRIVER: Status.INSUFFICIENT_DRIVER_VERSION,
    Preset.UNSUPPORTED_GPU: Status.UNSUPPORTED_GPU,
    Preset.VGPU: Status.VIRTUALIZED_DEVICE_NOT_SUPPORTED,
    Preset.MIG: Status.VIRTUALIZED_DEVICE_NOT_SUPPORTED,
    Preset.NO_PERMISSION: Status.INSUFFICIENT_PRIVILEGE,
    Preset.COUNTERS_BUSY: Status.RESOURCE_UNAVAILABLE,
}
_UNSUPPORTED, SUPPORTED = 1, 2
_VGPU_DISALLOWED, _NOT_VGPU, _NOT_WSL = 2, 4, 3


def report_support(call: Call, p: Params, gpu: Gpu, architecture_supported: bool) -> int:
    """Fill in the outputs of an IsGpuSupported function, and give the vGPU level, which only the sampler's has."""
    architecture = architecture_supported and access.is_supported(call, gpu)
    virtual = call.preset(Preset.VGPU, gpu.index) is not None
    p.isSupported = architecture and not virtual
    p.gpuArchitectureSupportLevel = SUPPORTED if architecture else _UNSUPPORTED
    p.sliSupportLevel = p.cmpSupportLevel = p.skuSupportLevel = SUPPORTED
    p.wslSupportLevel = _NOT_WSL
    return _VGPU_DISALLOWED if virtual else _NOT_VGPU
