"""Making the older profiler's counter data images and their scratch buffers."""

from fakeperf.core.call import Call
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.status import Result
from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.images import ImageShape
from fakeperf.nvidia.structs import data_images
from fakeperf.nvidia.structs.params import Params, read_ignoring_header


def _shape_of_options(call: Call, p: Params) -> ImageShape:
    options = read_ignoring_header(call, "CUpti_Profiler_CounterDataImageOptions", p.pOptions)
    return data_images.shape_within(call, options, Family.COMPUTE)


@handles("cuptiProfilerCounterDataImageCalculateSize")
def calculate_image_size(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.require_initialized(call)
    p.counterDataImageSize = _shape_of_options(call, p).size


@handles("cuptiProfilerCounterDataImageInitialize")
def initialize_image(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.require_initialized(call)
    data_images.initialize(call, p, _shape_of_options(call, p), too_short=Result.INVALID_PARAMETER)


@handles("cuptiProfilerCounterDataImageCalculateScratchBufferSize")
def calculate_scratch_size(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.require_initialized(call)
    data_images.calculate_scratch_size(call, p)


@handles("cuptiProfilerCounterDataImageInitializeScratchBuffer")
def initialize_scratch(cupti: Cupti, call: Call, p: Params) -> None:
    cupti.require_initialized(call)
    data_images.initialize_scratch(call, p)
