"""Questions about a finished config image."""

from fakeperf.core.call import Answer, Call
from fakeperf.nvidia.catalog import PLACEHOLDER, Chip
from fakeperf.nvidia.images import Config, image_faults, read_description
from fakeperf.nvidia.sampler.sizes import EVERY_SAMPLE, sample_size
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.config.listing import fill
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status


def _sized_image(nvpw: Nvpw, call: Call, p: Params) -> tuple[Config, Chip]:
    config = read_description(call, Config, p.pConfig, p.configSize)
    if (chip := nvpw.catalogs.chip_of_image(config.chip, config.catalog)) is None:
        raise Answer(Status.UNSUPPORTED_GPU)
    return config, chip


@handles("NVPW_Config_GetNumPasses", "NVPW_Config_GetNumPasses_V2", takes=OLDER_PARAMS)
def get_num_passes(nvpw: Nvpw, call: Call, p: Params) -> None:
    with image_faults(call, Status.ERROR):
        config = read_description(call, Config, p.pConfig)
    p.numPipelinedPasses = 0
    p.numPasses = p.numIsolatedPasses = len(config.passes)


@handles("NVPW_Config_GetRawCounterInfo")
def get_raw_counter_info(nvpw: Nvpw, call: Call, p: Params) -> None:
    config, chip = _sized_image(nvpw, call, p)
    name = call.memory.text(p.pRawCounterName)
    if name not in chip.raw_counters(config.family):
        raise Answer(Status.INVALID_ARGUMENT)
    indices = [index for index, counters in enumerate(config.passes) if name in counters]
    p.numPassIndices = fill(call, p.pPassIndices, p.numPassIndices, "P", indices)


@handles("NVPW_Config_GetRawCounters")
def get_raw_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    config, _ = _sized_image(nvpw, call, p)
    if p.passIndex >= len(config.passes):
        message = f"was given passIndex {p.passIndex}, and there are {len(config.passes)} passes"
        raise call.refuse(rules.INDEX_PAST_END, Status.INVALID_ARGUMENT, message)
    names = call.memory.text_addresses(config.passes[p.passIndex])
    p.numRawCounters = fill(call, p.ppRawCounterNames, p.numRawCounters, "P", names)


@handles("NVPW_PeriodicSampler_Config_GetGpuEstimatedSampleSize", note="Summed over the domains that a pass uses.")
def get_gpu_estimated_sample_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    config, chip = _sampled_image(nvpw, call, p)
    p.sampleSize = max(sample_size(chip, config, index) for index in range(len(config.passes)))


@handles("NVPW_PeriodicSampler_Config_GetSocEstimatedSampleSize", note="The fixed part alone: no SoC is emulated.")
def get_soc_estimated_sample_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.sampleSize = _sampled_image(nvpw, call, p)[1].sample_bytes[EVERY_SAMPLE]


def _sampled_image(nvpw: Nvpw, call: Call, p: Params) -> tuple[Config, Chip]:
    config, chip = _sized_image(nvpw, call, p)
    if not chip.sample_bytes:
        raise Answer(Status.UNSUPPORTED_GPU)
    if config.passes == ((PLACEHOLDER,),):
        raise Answer(Status.INVALID_ARGUMENT)
    return config, chip
