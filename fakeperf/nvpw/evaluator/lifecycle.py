"""MetricsEvaluator: making one, giving it a device, and evaluating."""

from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import NULL_POINTER
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.availability import check_availability
from fakeperf.nvidia.catalog import Chip, Family
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.evaluator.evaluation import Evaluation
from fakeperf.nvidia.images import Availability, open_counter_data, read_description
from fakeperf.nvidia.other_versions import note_unknown_chip
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvidia.values.formulas import UserData
from fakeperf.nvpw.evaluator.requests import read_requests
from fakeperf.nvpw.evaluator.states import UserMetrics
from fakeperf.nvpw.library import Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status

SCRATCH_SIZE = 564_400
"""About what the real library asks for."""
_SCRATCH_MARK = b"FAKEEVAL"


class MetricsEvaluator(Evaluation):
    def __init__(self, chip: Chip, family: Family, scratch: int) -> None:
        super().__init__(chip, family)
        self.scratch = scratch
        self.knows_device = False
        self.user_metrics = UserMetrics()


def evaluator_of(call: Call, p: Params) -> MetricsEvaluator:
    evaluator = call.resolve(p.pMetricsEvaluator, MetricsEvaluator, Status.INVALID_ARGUMENT)
    if call.memory.read_up_to(evaluator.scratch, len(_SCRATCH_MARK)) != _SCRATCH_MARK:
        call.flag(rules.SCRATCH_LOST, "was given an evaluator whose scratch buffer no longer holds it")
    return evaluator


def _chip(nvpw: Nvpw, call: Call, p: Params) -> Chip:
    """From whichever the client gave of a name, an availability image and a counter data image."""
    availability = getattr(p, "pCounterAvailabilityImage", 0)
    if getattr(p, "pCounterDataImage", 0):
        name = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize).shape.chip
    elif p.pChipName:
        name = call.memory.text(p.pChipName)
    elif availability:
        name = read_description(call, Availability, availability).chip
    else:
        raise call.refuse(NULL_POINTER, Status.INVALID_ARGUMENT, "was given neither a chip's name nor an image")
    call.detail = name
    chip = nvpw.catalogs.chip(name)
    if chip is None:
        note_unknown_chip(call, name)
    if chip is None or not chip.has_evaluator(flavour_of(call.function).family):
        raise Answer(Status.UNSUPPORTED_GPU)
    if availability:
        check_availability(call, chip, availability)
    return chip


@handles("NVPW_{}_MetricsEvaluator_CalculateScratchBufferSize")
def calculate_scratch_size(nvpw: Nvpw, call: Call, p: Params) -> None:
    _chip(nvpw, call, p)
    p.scratchBufferSize = SCRATCH_SIZE


@handles("NVPW_{}_MetricsEvaluator_Initialize")
def initialize(nvpw: Nvpw, call: Call, p: Params) -> None:
    call.memory.read(p.pScratchBuffer, 1)
    # The real library refuses a size of 0 before it looks at the chip, and any other short size after.
    chip = _chip(nvpw, call, p) if p.scratchBufferSize else None
    if chip is None or p.scratchBufferSize < SCRATCH_SIZE:
        message = f"was given {p.scratchBufferSize} bytes for a scratch buffer of {SCRATCH_SIZE}"
        raise call.refuse(shared_rules.BUFFER_SHORT, Status.INVALID_ARGUMENT, message)
    evaluator = MetricsEvaluator(chip, flavour_of(call.function).family, p.pScratchBuffer)
    if p.pCounterDataImage:
        evaluator.knows_device = evaluator.check_image(call, open_counter_data(call, p.pCounterDataImage))
    call.memory.read(p.pScratchBuffer + SCRATCH_SIZE - 1, 1)
    call.memory.write(p.pScratchBuffer, _SCRATCH_MARK)
    p.pMetricsEvaluator = call.new_handle(evaluator)


@handles("NVPW_MetricsEvaluator_Destroy")
def destroy(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p)
    call.destroy_handle(p.pMetricsEvaluator)


@handles("NVPW_MetricsEvaluator_SetDeviceAttributes")
def set_device_attributes(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator = evaluator_of(call, p)
    evaluator.knows_device = evaluator.check_image(
        call, open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    )


@handles("NVPW_MetricsEvaluator_SetUserData")
def set_user_data(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator_of(call, p).user = UserData(p.frameDuration, p.regionDuration)


@handles("NVPW_MetricsEvaluator_EvaluateToGpuValues")
def evaluate(nvpw: Nvpw, call: Call, p: Params) -> None:
    evaluator = evaluator_of(call, p)
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    if not evaluator.knows_device:
        raise call.refuse(rules.NO_DEVICE_ATTRIBUTES, Status.INVALID_ARGUMENT, "came before SetDeviceAttributes")
    requests = read_requests(call, p, evaluator.metrics)
    values = evaluator.evaluate(call, evaluator.select(call, image, p.rangeIndex), requests)
    call.memory.write_array(p.pMetricValues, "d", values)
