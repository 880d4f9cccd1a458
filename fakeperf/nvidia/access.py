"""Whether a process may use a GPU's counters."""

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.seat import held_in
from fakeperf.nvidia.profiler.rules import SESSION_ALREADY_OPEN

_OBSTACLES = (
    Preset.OLD_DRIVER, Preset.UNSUPPORTED_GPU, Preset.VGPU, Preset.MIG, Preset.NO_PERMISSION, Preset.COUNTERS_BUSY,
)  # fmt: skip


def obstacle(call: Call, gpu: Gpu) -> Preset | None:
    """What keeps this call from taking the counters: a preset, or another session that holds them."""
    for preset in _OBSTACLES:
        if call.preset(preset, gpu.index):
            return preset
    return None if gpu.lease.is_free() else Preset.COUNTERS_BUSY


def obstacle_to_session(call: Call, gpu: Gpu) -> Preset | None:
    """Counters held by another process are an ordinary "no"; held by this one, a mistake."""
    if held_in(call.process, gpu):
        call.flag(SESSION_ALREADY_OPEN, f"found a session of this process on the {gpu.device.name} already")
    return obstacle(call, gpu)
