"""Making, copying and reading the range profiler's counter data images. None of it needs a GPU."""

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.images import (
    BadImage,
    CounterData,
    ImageShape,
    Mode,
    image_faults,
    open_counter_data,
)
from fakeperf.nvidia.images.access import check_alignment
from fakeperf.nvidia.images.header import read_header
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.structs import data_images
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params, read_struct
from fakeperf.nvpw.library import Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status


def _shape_of_options(call: Call, p: Params) -> ImageShape:
    flavour = flavour_of(call.function)
    options = read_struct(call, f"NVPW_{flavour}_Profiler_CounterDataImageOptions", p.pOptions, checks_header=True)
    return data_images.shape_within(call, options, flavour.family)


@handles("NVPW_{}_Profiler_CounterDataImage_CalculateSize")
def calculate_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.counterDataImageSize = _shape_of_options(call, p).size


@handles("NVPW_{}_Profiler_CounterDataImage_Initialize")
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    data_images.initialize(call, p, _shape_of_options(call, p), too_short=Status.ERROR)


@handles("NVPW_{}_Profiler_CounterDataImage_CalculateScratchBufferSize")
def calculate_scratch_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    data_images.calculate_scratch_size(call, p)


@handles("NVPW_{}_Profiler_CounterDataImage_InitializeScratchBuffer")
def initialize_scratch(nvpw: Nvpw, call: Call, p: Params) -> None:
    data_images.initialize_scratch(call, p)


def _shape_of_copy(call: Call, p: Params) -> tuple[ImageShape, CounterData]:
    source = open_counter_data(call, p.pCounterDataSrc)
    # Samples have no names, so a copy that they are summed into needs no nodes.
    unnamed = source.shape.mode is not Mode.RANGES and not p.maxNumRangeTreeNodes
    shape = data_images.shape_within(call, p, source.shape.family, Mode.LINEAR_SAMPLES if unnamed else Mode.RANGES)
    if shape.chip != source.shape.chip:
        call.flag(
            shared_rules.WRONG_CHIP,
            f"was given a prefix for {quote(shape.chip)} and an image for {quote(source.shape.chip)}",
        )
    return shape, source


@handles("NVPW_CounterData_CalculateCounterDataImageCopySize", takes=OLDER_PARAMS)
def calculate_copy_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.copyDataImageCounterSize = _shape_of_copy(call, p)[0].size


@handles("NVPW_CounterData_InitializeCounterDataImageCopy", takes=OLDER_PARAMS)
def initialize_copy(nvpw: Nvpw, call: Call, p: Params) -> None:
    """The copy has the source's device, and no ranges."""
    shape, source = _shape_of_copy(call, p)
    check_alignment(call, p.pCounterDataDst)
    copy = CounterData.initialize(call.memory, p.pCounterDataDst, shape)
    copy.gpu = source.gpu
    copy.save_state()


@handles("NVPW_CounterData_ExtractCounterDataPrefix")
def extract_prefix(nvpw: Nvpw, call: Call, p: Params) -> None:
    prefix = open_counter_data(call, p.pCounterDataSrc, p.counterDataSrcSize).shape.prefix.to_bytes()
    if p.pCounterDataPrefix:
        if p.counterDataPrefixSize < len(prefix):
            message = f"was given {p.counterDataPrefixSize} bytes for a prefix of {len(prefix)}"
            raise call.refuse(shared_rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, message)
        call.memory.write(p.pCounterDataPrefix, prefix)
    p.counterDataPrefixSize = len(prefix)


@handles("NVPW_CounterData_GetChipName")
def get_chip_name(nvpw: Nvpw, call: Call, p: Params) -> None:
    """The real library names the chip of a prefix too, and succeeds on what it cannot read."""
    try:
        chip = read_header(call.memory, p.pCounterDataImage, p.counterDataImageSize, None).chip
    except BadImage as error:
        call.flag(error.rule, f"was given {error}")
        chip = "Unknown"
    p.pChipName = call.memory.constant_text(chip)


@handles("NVPW_CounterData_GetNumRanges", takes=OLDER_PARAMS)
def get_num_ranges(nvpw: Nvpw, call: Call, p: Params) -> None:
    with image_faults(call, Status.ERROR):
        p.numRanges = open_counter_data(call, p.pCounterDataImage).num_ranges


@handles("NVPW_CounterData_GetRangeDescriptions", "NVPW_Profiler_CounterData_GetRangeDescriptions", takes=OLDER_PARAMS)
def get_range_descriptions(nvpw: Nvpw, call: Call, p: Params) -> None:
    image = open_counter_data(call, p.pCounterDataImage)
    if p.rangeIndex >= image.num_ranges:
        message = f"was given rangeIndex {p.rangeIndex}, and the image has {image.num_ranges} ranges"
        raise call.refuse(rules.NO_SUCH_RANGE, Status.INVALID_ARGUMENT, message)
    names = image.name_addresses(p.rangeIndex) if image.shape.mode is Mode.RANGES else []
    if p.ppDescriptions and p.numDescriptions:
        if p.numDescriptions < len(names):
            call.flag(rules.DESCRIPTIONS_CUT, f"had room for {p.numDescriptions} of a range's {len(names)} names")
        call.memory.write_array(p.ppDescriptions, "P", names[-p.numDescriptions :])
    p.numDescriptions = len(names)
