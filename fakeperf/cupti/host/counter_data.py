"""Reading a counter data image: the names of its ranges, and the values of metrics."""

from fakeperf.core.call import Answer, Call
from fakeperf.cupti.host import rules
from fakeperf.cupti.host.objects import host_of
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.metric_names import requests_for
from fakeperf.cupti.status import Result
from fakeperf.nvidia.images import CounterData, Mode, image_faults, open_counter_data
from fakeperf.nvidia.profiler.rules import NO_SUCH_RANGE
from fakeperf.nvidia.rules import BAD_VALUE
from fakeperf.nvidia.structs.params import EXACT_PARAMS, Params


def _require_image(call: Call, p: Params) -> None:
    call.memory.read(p.pCounterDataImage, 1)
    if not p.counterDataImageSize:
        raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, "was given counterDataImageSize 0")


def _open(call: Call, p: Params, if_unreadable: Result) -> CounterData:
    with image_faults(call, if_unreadable):
        image = open_counter_data(call, p.pCounterDataImage)
    if p.counterDataImageSize < image.size:
        call.flag(rules.SIZE_UNDERSTATED, f"was given {p.counterDataImageSize} bytes for an image of {image.size}")
    return image


def range_name(call: Call, image: CounterData, index: int, delimiter: int) -> bytes:
    """The path of a range. `delimiter` is the address of what joins its names."""
    if index >= image.num_ranges:
        message = f"was given rangeIndex {index}, and the image has {image.num_ranges} ranges"
        raise call.refuse(NO_SUCH_RANGE, Result.INVALID_PARAMETER, message)
    if not delimiter:
        raise call.refuse(rules.NULL_DELIMITER, Result.INVALID_PARAMETER, "was given a null delimiter")
    names = image.name_addresses(index) if image.shape.mode is Mode.RANGES else []
    return call.memory.string(delimiter).join(map(call.memory.string, names))


@handles("cuptiProfilerHostGetRangeName", takes=EXACT_PARAMS)
def get_range_name(cupti: Cupti, call: Call, p: Params) -> None:
    _require_image(call, p)
    name = range_name(call, _open(call, p, Result.UNKNOWN), p.rangeIndex, p.delimiter) + b"\0"
    if not (copy := call.memory.malloc(len(name))):
        raise Answer(Result.OUT_OF_MEMORY)
    call.memory.write(copy, name)
    p.pRangeName = copy


@handles("cuptiProfilerHostEvaluateToGpuValues", takes=EXACT_PARAMS)
def evaluate(cupti: Cupti, call: Call, p: Params) -> None:
    host = host_of(call, p)
    _require_image(call, p)
    if not p.numMetrics:
        raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, "was given no metrics")
    names = call.memory.texts(p.ppMetricNames, p.numMetrics)
    requests = requests_for(call, host.chip, host.family, names, Result.INVALID_METRIC_NAME)
    image = _open(call, p, Result.INVALID_PARAMETER)
    host.check_image(call, image)
    values = host.evaluate(call, host.select(call, image, p.rangeIndex), requests)
    call.memory.write_array(p.pMetricValues, "d", values)
