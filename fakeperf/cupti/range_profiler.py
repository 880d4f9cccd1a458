"""The cuptiRangeProfiler calls. Start and Stop are a pass, and nothing is decoded until the client asks."""

import math

from fakeperf.abi.memory import bounded
from fakeperf.core.call import Answer, Call
from fakeperf.cupti import rules
from fakeperf.cupti.host.counter_data import range_name
from fakeperf.cupti.library import Cupti, handles
from fakeperf.cupti.metric_names import prefix_for
from fakeperf.cupti.modes import Ranges, Replay, check_modes, seat_on
from fakeperf.cupti.range_object import RangeProfilerObject
from fakeperf.cupti.status import Result
from fakeperf.driver.seat import first_free
from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.images import Mode, open_counter_data
from fakeperf.nvidia.profiler import rules as shared_rules
from fakeperf.nvidia.profiler.rounds import Position
from fakeperf.nvidia.profiler.states import Event
from fakeperf.nvidia.profiler.trace_buffer import Room
from fakeperf.nvidia.rules import BAD_VALUE
from fakeperf.nvidia.stored import with_columns
from fakeperf.nvidia.structs import data_images, sessions
from fakeperf.nvidia.structs.params import EXACT_PARAMS, Params

_NAME_LENGTH = 512
"""The client has no say in it."""


def _profiler(call: Call, p: Params) -> RangeProfilerObject:
    return call.resolve(p.pRangeProfilerObject, RangeProfilerObject, Result.INVALID_PARAMETER)


@handles("cuptiRangeProfilerEnable", takes=EXACT_PARAMS)
def enable(cupti: Cupti, call: Call, p: Params) -> Result | None:
    if not cupti.nvidia.gpus:
        return Result.UNKNOWN
    if p.cacheControlMode not in range(3):
        raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, f"was given cacheControlMode {p.cacheControlMode}")
    of_context = cupti.contexts.of(call, p.ctx)
    possible = cupti.contexts.possible_gpus(call, of_context)
    seat = seat_on(call, first_free(possible), possible)
    profiler = RangeProfilerObject(call, of_context.context)
    profiler.begin_session(call, seat, Room(math.inf, math.inf, math.inf))
    p.pRangeProfilerObject = profiler.handle
    return None


@handles("cuptiRangeProfilerDisable", takes=EXACT_PARAMS)
def disable(cupti: Cupti, call: Call, p: Params) -> None:
    _profiler(call, p).end_session(call)
    call.destroy_handle(p.pRangeProfilerObject)


@handles("cuptiRangeProfilerGetCounterDataSize", takes=EXACT_PARAMS)
def get_counter_data_size(cupti: Cupti, call: Call, p: Params) -> None:
    profiler = _profiler(call, p)
    if (chip := cupti.nvidia.catalogs.newest.chip(profiler.seat.gpu.device.chip)) is None:
        raise Answer(Result.NOT_SUPPORTED)
    prefix = prefix_for(call, chip, Family.COMPUTE, call.memory.texts(p.pMetricNames, p.numMetrics))
    room = (p.maxNumOfRanges, p.maxNumRangeTreeNodes, _NAME_LENGTH)
    profiler.shape = data_images.shape_of(call, prefix, Family.COMPUTE, Mode.RANGES, room)
    p.counterDataSize = profiler.shape.size


@handles("cuptiRangeProfilerCounterDataImageInitialize", takes=EXACT_PARAMS)
def initialize_image(cupti: Cupti, call: Call, p: Params) -> None:
    if (shape := _profiler(call, p).shape) is None:
        raise call.refuse(rules.ORDER, Result.INVALID_OPERATION, "came before GetCounterDataSize had named the metrics")
    shape = with_columns(call, shape)
    data_images.initialize_at(call, p.pCounterData, p.counterDataSize, shape, too_short=Result.INVALID_PARAMETER)


@handles("cuptiRangeProfilerSetConfig", takes=EXACT_PARAMS)
def set_config(cupti: Cupti, call: Call, p: Params) -> None:
    profiler = _profiler(call, p)
    profiler.check(call, Event.SET_CONFIG)
    check_modes(call, p)
    # It may be initialized later, so only its address can be checked now.
    call.memory.read(p.pCounterDataImage, 1)
    plan, ranges = sessions.read_plan(call, p, resumable=True), bounded("maxRangesPerPass", p.maxRangesPerPass)
    profiler.auto_ranges, profiler.kernel_replay = p.range == Ranges.AUTO, p.replayMode == Replay.KERNEL
    if not p.targetNestingLevel and not profiler.auto_ranges:
        call.flag(shared_rules.TARGET_LEVEL_UNSET, "was given targetNestingLevel 0")
        plan = plan._replace(asked=Position(p.passIndex, p.minNestingLevel))
    profiler.room = profiler.room._replace(ranges_per_pass=math.inf if profiler.kernel_replay else ranges)
    profiler.set_config(call, plan)
    profiler.image = (p.pCounterDataImage, p.counterDataImageSize)


@handles("cuptiRangeProfilerStart", takes=EXACT_PARAMS)
def start(cupti: Cupti, call: Call, p: Params) -> None:
    _profiler(call, p).begin_pass(call)


@handles("cuptiRangeProfilerStop", takes=EXACT_PARAMS)
def stop(cupti: Cupti, call: Call, p: Params) -> None:
    (p.passIndex, p.targetNestingLevel), p.isAllPassSubmitted = _profiler(call, p).end_pass(call)


@handles("cuptiRangeProfilerPushRange", takes=EXACT_PARAMS)
def push_range(cupti: Cupti, call: Call, p: Params) -> None:
    profiler, call.detail = _profiler(call, p), call.memory.text(p.pRangeName)
    if profiler.auto_ranges:
        call.flag(rules.PUSH_IN_AUTO_RANGES, "came with auto ranges, and did nothing")
    else:
        profiler.push(call, call.detail)


@handles("cuptiRangeProfilerPopRange", takes=EXACT_PARAMS)
def pop_range(cupti: Cupti, call: Call, p: Params) -> None:
    if not (profiler := _profiler(call, p)).auto_ranges:
        profiler.pop(call)


@handles("cuptiRangeProfilerDecodeData", takes=EXACT_PARAMS)
def decode_data(cupti: Cupti, call: Call, p: Params) -> None:
    profiler = _profiler(call, p)
    profiler.fire(call, Event.DECODE)
    profiler.decode_all(call, *profiler.image)
    # As measured, the count stays 0 even when ranges were lost.
    p.numOfRangeDropped = 0


@handles("cuptiRangeProfilerGetCounterDataInfo", takes=EXACT_PARAMS)
def get_counter_data_info(cupti: Cupti, call: Call, p: Params) -> None:
    p.numTotalRanges = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize).num_ranges


@handles("cuptiRangeProfilerCounterDataGetRangeInfo", takes=EXACT_PARAMS)
def get_range_info(cupti: Cupti, call: Call, p: Params) -> None:
    image = open_counter_data(call, p.pCounterDataImage, p.counterDataImageSize)
    p.rangeName = call.memory.constant(range_name(call, image, p.rangeIndex, p.rangeDelimiter) + b"\0")


@handles(
    "cuptiRangeProfilerGetDevicePartitionInfo", takes=EXACT_PARAMS, note="No context is a green one, so it refuses."
)
def get_partition_info(cupti: Cupti, call: Call, p: Params) -> None:
    _profiler(call, p)
    raise call.refuse(BAD_VALUE, Result.INVALID_PARAMETER, "was given an object whose context is not a green context")
