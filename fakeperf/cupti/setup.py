"""CUPTI's calls from before a session: starting up, and asking about devices."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.status import Result
from fakeperf.driver.contexts import Contexts
from fakeperf.driver.queues import Api
from fakeperf.driver.seat import first_free, held_in
from fakeperf.nvidia import access
from fakeperf.nvidia.profiler.rules import AVAILABILITY_IN_SESSION
from fakeperf.nvidia.rules import DEVICE_INDEX
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvidia.structs.sessions import AVAILABILITY_SIZE, copy_availability

_UNSUPPORTED, _DISABLED, _SUPPORTED = 1, 2, 3
_API_VERSIONS = {"cuda-11.7": 17, "cuda-12.4": 22}
_NEWEST_API_VERSION = 130001


@handles("cuptiGetVersion", takes=(), constant=True)
def get_version(cupti: Cupti, call: Call, version: int) -> None:
    call.memory.write_value(version, "I", _API_VERSIONS.get(cupti.nvidia.computer.settings.nvpw, _NEWEST_API_VERSION))


@handles("cuptiGetTimestamp", takes=())
def get_timestamp(cupti: Cupti, call: Call, timestamp: int) -> None:
    call.memory.write_value(timestamp, "Q", max(cupti.nvidia.computer.clock.read_ns(), 0))


@handles("cuptiDeviceGetChipName")
def get_chip_name(cupti: Cupti, call: Call, p: Params) -> Result | None:
    if not cupti.nvidia.gpus:
        return Result.NOT_INITIALIZED
    gpus = call.process.state(Contexts).visible_gpus(call)
    if p.deviceIndex < len(gpus):
        cupti.nvidia.asked_about.add(gpu := gpus[p.deviceIndex])
        p.pChipName = call.memory.constant_text(gpu.device.chip)
    else:
        call.flag(DEVICE_INDEX, f'was given device index {p.deviceIndex} of {len(gpus)}, and answered "Unknown"')
        p.pChipName = call.memory.constant_text("Unknown")
    return None


@handles("cuptiProfilerInitialize")
def initialize(cupti: Cupti, call: Call, p: Params) -> Result | None:
    if not cupti.nvidia.gpus:
        return Result.UNKNOWN
    cupti.initialized = cupti.nvidia.target_initialized = True
    cupti.nvidia.drivers.add(Api.CUDA)
    return None


@handles("cuptiProfilerDeInitialize")
def deinitialize(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.initialized = False


@handles("cuptiFinalize", takes=())
def finalize(cupti: Cupti, call: Call) -> None:
    cupti.initialized = False


@handles("cuptiProfilerDeviceSupported")
def device_supported(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.require_initialized(call)
    gpus = call.process.state(Contexts).visible_gpus(call)
    if not 0 <= p.cuDevice < len(gpus):
        raise call.refuse(DEVICE_INDEX, Result.INVALID_DEVICE, f"was given cuDevice {p.cuDevice}")
    gpu = gpus[p.cuDevice]
    cupti.nvidia.asked_about.add(gpu)
    p.architecture = _SUPPORTED if access.is_supported(call, gpu) else _UNSUPPORTED
    p.vGpu = _DISABLED if call.preset(Preset.VGPU, gpu.index) else _SUPPORTED
    p.sli = p.confidentialCompute = p.cmp = p.wsl = p.sku = _SUPPORTED
    p.isSupported = min(p.architecture, p.vGpu)


@handles("cuptiProfilerGetCounterAvailability")
def get_counter_availability(cupti: Cupti, call: Call, p: Params) -> Result | None:
    cupti.require_initialized(call)
    context = cupti.contexts.of(call, p.ctx)
    if not p.pCounterAvailabilityImage:
        p.counterAvailabilityImageSize = AVAILABILITY_SIZE
        return None
    possible = cupti.contexts.possible_gpus(call, context, is_named=bool(p.ctx))
    gpu = first_free(possible)
    if held_in(call.process, gpu):
        raise call.refuse(AVAILABILITY_IN_SESSION, Result.INVALID_PARAMETER, "came during a session")
    if not gpu.lease.is_free():
        return Result.HARDWARE_BUSY
    copy_availability(call, p, gpu, possible)
    return None
