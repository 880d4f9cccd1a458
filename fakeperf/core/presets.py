"""Named faults: the conditions that users meet. Each API's handlers decide how one shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from fakeperf.core.rules import DOCUMENTED, INFERRED, MEASURED, Evidence


class Preset(StrEnum):
    NO_PERMISSION = "no-permission"
    COUNTERS_BUSY = "counters-busy"
    OLD_DRIVER = "old-driver"
    UNSUPPORTED_GPU = "unsupported-gpu"
    MIG = "mig"
    VGPU = "vgpu"
    MISSING_SYMBOL = "missing-symbol"
    UNSCHEDULABLE_METRIC = "unschedulable-metric"
    RESULTS_LATE = "results-late"
    DROPPED_RANGES = "dropped-ranges"
    BUFFER_OVERFLOW = "buffer-overflow"
    STALLED_SAMPLER = "stalled-sampler"
    DEVICE_LOST = "device-lost"


@dataclass(frozen=True)
class PresetInfo:
    effect: str
    evidence: Evidence
    source: str
    options: Mapping[str, int | str] = field(default_factory=dict)
    """Each option's default. An empty text must be given."""


PRESETS = {
    Preset.NO_PERMISSION: PresetInfo(
        "GPUs are listed, but no session may begin.",
        DOCUMENTED,
        "RRZE-HPC/likwid#347 for CUPTI; NvPerfUtility's error handling for NVPW",
    ),
    Preset.COUNTERS_BUSY: PresetInfo(
        "Another process, such as DCGM, holds the counters.",
        DOCUMENTED,
        "pytorch/pytorch#125272 and a second context on an H100 for CUPTI; NvPerfUtility's error handling for NVPW",
    ),
    Preset.OLD_DRIVER: PresetInfo(
        "The driver is too old for the library.",
        DOCUMENTED,
        "NvPerfUtility's error handling; GPUOpen-Tools/gpu_performance_api#62",
    ),
    Preset.UNSUPPORTED_GPU: PresetInfo(
        "The library does not support the GPU.",
        MEASURED,
        "NVPW's graphics profilers on an H100; GPUOpen-Tools/gpu_performance_api#57",
    ),
    Preset.MIG: PresetInfo(
        "The GPU is a MIG partition, which refuses sessions.", INFERRED, "the status names in the headers"
    ),
    Preset.VGPU: PresetInfo(
        "The GPU is virtual, with profiling disallowed.", INFERRED, "the status names in the headers"
    ),
    Preset.MISSING_SYMBOL: PresetInfo(
        "The library does not export `function`, which may be a glob.",
        MEASURED,
        "CUDA 13.0 lacks MetricsContext, which 12.4 has; icl-utk-edu/papi#225",
        {"function": ""},
    ),
    Preset.UNSCHEDULABLE_METRIC: PresetInfo(
        "`metric` is listed, but adding it to a config fails.",
        DOCUMENTED,
        "icl-utk-edu/papi#542",
        {"metric": ""},
    ),
    Preset.RESULTS_LATE: PresetInfo(
        "Each result is ready only after `polls` attempts to get it.",
        DOCUMENTED,
        "onePassCollected in NVPW's headers; kGpaStatusResultNotReady in GPA's",
        {"polls": 1},
    ),
    Preset.DROPPED_RANGES: PresetInfo(
        "A pass loses its last `ranges` ranges, and decoding says so.",
        DOCUMENTED,
        "numRangesDropped in NVPW's headers",
        {"ranges": 1},
    ),
    Preset.BUFFER_OVERFLOW: PresetInfo(
        "The sampler's record buffer, or a pass's trace buffer, overflows.",
        MEASURED,
        "the periodic sampler on an H100; numTraceBytesDropped in NVPW's headers",
    ),
    Preset.STALLED_SAMPLER: PresetInfo(
        "Sampling succeeds but yields nothing after the first `samples` samples.",
        DOCUMENTED,
        "NVIDIA/DCGM#303",
        {"samples": 0},
    ),
    Preset.DEVICE_LOST: PresetInfo(
        "Calls that need the GPU fail in the middle of a session, which can still be ended.",
        INFERRED,
        "rapidsai/cugraph#4797; failures after a page fault on an H100",
    ),
}
