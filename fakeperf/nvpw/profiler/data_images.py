"""Making, copying and reading the range profiler's counter data images. None of it needs a GPU."""

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.nvpw import rules as shared_rules
from fakeperf.nvpw.catalog import Family
from fakeperf.nvpw.images import (
    BadImage,
    CounterData,
    Mode,
    Prefix,
    Shape,
    image_faults,
    open_counter_data,
    read_description,
)
from fakeperf.nvpw.images.access import check_alignment
from fakeperf.nvpw.images.header import read_header
from fakeperf.nvpw.library import Nvpw, flavour_of
from fakeperf.nvpw.params import Params, read_struct
from fakeperf.nvpw.profiler import rules
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

_SCRATCH_MARK = b"FAKESCRT"


def _shape(call: Call, limits: Params, family: Family) -> Shape:
    prefix = read_description(call, Prefix, limits.pCounterDataPrefix, limits.counterDataPrefixSize)
    ranges, nodes = limits.maxNumRanges, limits.maxNumRangeTreeNodes
    if nodes < ranges:
        call.flag(rules.FEWER_NODES_THAN_RANGES, f"was given {nodes} nodes for {ranges} ranges")
    return Shape(prefix.chip, prefix.counters, family, Mode.RANGES, ranges, nodes, limits.maxRangeNameLength)


def _shape_of_options(call: Call, p: Params) -> Shape:
    flavour = flavour_of(call.function)
    name = "CUpti" if call.function.startswith("cupti") else f"NVPW_{flavour}"
    options = read_struct(call, f"{name}_Profiler_CounterDataImageOptions", p.pOptions, strict=True)
    return _shape(call, options, flavour.family)


@handles("NVPW_{}_Profiler_CounterDataImage_CalculateSize")
def calculate_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.counterDataImageSize = _shape_of_options(call, p).size


@handles("NVPW_{}_Profiler_CounterDataImage_Initialize")
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    shape = _shape_of_options(call, p)
    if p.counterDataImageSize < shape.size:
        message = f"was given {p.counterDataImageSize} bytes for an image of {shape.size}"
        raise call.refuse(shared_rules.BUFFER_SHORT, Status.ERROR, message)
    check_alignment(call, p.pCounterDataImage)
    CounterData.initialize(call.memory, p.pCounterDataImage, shape)


def _scratch_size(image: CounterData) -> int:
    return 256 + 8 * len(image.shape.counters)


def _check_scratch_size(call: Call, p: Params, image: CounterData) -> None:
    if p.counterDataScratchBufferSize < _scratch_size(image):
        message = f"was given {p.counterDataScratchBufferSize} bytes for a scratch buffer of {_scratch_size(image)}"
        call.flag(shared_rules.BUFFER_SHORT, message)


def check_scratch(call: Call, p: Params, image: CounterData) -> None:
    _check_scratch_size(call, p, image)
    if call.memory.read(p.pCounterDataScratchBuffer, len(_SCRATCH_MARK)) != _SCRATCH_MARK:
        call.flag(rules.SCRATCH_NOT_INITIALIZED, "was given a scratch buffer that is not initialized")


@handles("NVPW_{}_Profiler_CounterDataImage_CalculateScratchBufferSize")
def calculate_scratch_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.counterDataScratchBufferSize = _scratch_size(open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize))


@handles("NVPW_{}_Profiler_CounterDataImage_InitializeScratchBuffer")
def initialize_scratch(nvpw: Nvpw, call: Call, p: Params) -> None:
    _check_scratch_size(call, p, open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize))
    call.memory.write(p.pCounterDataScratchBuffer, _SCRATCH_MARK[: p.counterDataScratchBufferSize])


def _shape_of_copy(call: Call, p: Params) -> tuple[Shape, CounterData]:
    source = open_counter_data(call, p.pCounterDataSrc)
    shape = _shape(call, p, source.shape.family)
    if shape.chip != source.shape.chip:
        call.flag(
            shared_rules.WRONG_CHIP,
            f"was given a prefix for {quote(shape.chip)} and an image for {quote(source.shape.chip)}",
        )
    return shape, source


@handles("NVPW_CounterData_CalculateCounterDataImageCopySize", strict=False)
def calculate_copy_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.copyDataImageCounterSize = _shape_of_copy(call, p)[0].size


@handles("NVPW_CounterData_InitializeCounterDataImageCopy", strict=False)
def initialize_copy(nvpw: Nvpw, call: Call, p: Params) -> None:
    """The copy has the source's device, and no ranges."""
    shape, source = _shape_of_copy(call, p)
    check_alignment(call, p.pCounterDataDst)
    copy = CounterData.initialize(call.memory, p.pCounterDataDst, shape)
    copy.units = source.units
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


@handles("NVPW_CounterData_GetNumRanges", strict=False)
def get_num_ranges(nvpw: Nvpw, call: Call, p: Params) -> None:
    with image_faults(call, Status.ERROR):
        p.numRanges = open_counter_data(call, p.pCounterDataImage).num_ranges


@handles("NVPW_CounterData_GetRangeDescriptions", "NVPW_Profiler_CounterData_GetRangeDescriptions", strict=False)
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
