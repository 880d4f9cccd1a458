"""Whether a process may use a GPU's counters."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.seat import held_in
from fakeperf.nvidia.other_versions import note_unknown_chip
from fakeperf.nvidia.profiler.rules import SESSION_ALREADY_OPEN
from fakeperf.nvidia.state import Nvidia

_OBSTACLES = (
    Preset.OLD_DRIVER, Preset.UNSUPPORTED_GPU, Preset.VGPU, Preset.MIG, Preset.NO_PERMISSION, Preset.COUNTERS_BUSY,
)  # fmt: skip


def knows_chip(call: Call, gpu: Gpu) -> bool:
    """A library cannot profile a GPU that came out after it."""
    if call.process.state(Nvidia).catalogs.chip(gpu.device.chip):
        return True
    note_unknown_chip(call, gpu.device.chip)
    return False


def is_supported(call: Call, gpu: Gpu) -> bool:
    return knows_chip(call, gpu) and not call.preset(Preset.UNSUPPORTED_GPU, gpu.index)


def obstacle(call: Call, gpu: Gpu) -> Preset | None:
    """What keeps this call from taking the counters: a preset, or another session that holds them."""
    if not knows_chip(call, gpu):
        return Preset.UNSUPPORTED_GPU
    for preset in _OBSTACLES:
        if call.preset(preset, gpu.index):
            return preset
    return None if gpu.lease.is_free() else Preset.COUNTERS_BUSY


def obstacle_to_session(call: Call, gpu: Gpu) -> Preset | None:
    """Counters held by another process are an ordinary "no"; held by this one, a mistake."""
    if held_in(call.process, gpu):
        call.flag(SESSION_ALREADY_OPEN, f"found a session of this process on the {gpu.device.name} already")
    return obstacle(call, gpu)
