"""The object that cuptiRangeProfilerEnable makes."""

from fakeperf.core.call import Call
from fakeperf.core.states import Mistake, StateTable
from fakeperf.cupti import rules
from fakeperf.cupti.status import Result
from fakeperf.driver.contexts import Context
from fakeperf.nvidia.dialect import Refusal
from fakeperf.nvidia.images import ImageShape
from fakeperf.nvidia.profiler import rules as shared_rules
from fakeperf.nvidia.profiler.cuda import CudaProfiler
from fakeperf.nvidia.profiler.states import Event, State

_DIALECT = {
    **dict.fromkeys(Refusal, Result.INVALID_OPERATION),
    Refusal.WRONG_IMAGE: Result.INVALID_PARAMETER,
    Refusal.DEVICE_LOST: Result.UNKNOWN,
}
_ENDINGS = dict.fromkeys((Event.END_SESSION, Event.ABANDON), State.NO_SESSION)


class RangeProfilerObject(CudaProfiler):
    table = StateTable(
        "CUPTI range profiler",
        {
            State.NO_SESSION: {Event.BEGIN_SESSION: State.NO_CONFIG},
            State.NO_CONFIG: {Event.SET_CONFIG: State.READY, **_ENDINGS},
            State.READY: {
                Event.SET_CONFIG: State.READY,
                Event.BEGIN_PASS: State.IN_PASS,
                Event.DECODE: State.READY,
                **_ENDINGS,
            },
            State.IN_PASS: {
                Event.PUSH: State.IN_PASS,
                Event.POP: State.IN_PASS,
                Event.END_PASS: State.READY,
                Event.ABANDON: State.NO_SESSION,
            },
        },
        [
            Mistake(shared_rules.NO_SESSION, states=[State.NO_SESSION], refusal=Refusal.NO_SESSION),
            Mistake(shared_rules.PASS_ABANDONED, [Event.END_SESSION], then=State.NO_SESSION),
            Mistake(shared_rules.RANGE_OUTSIDE_PASS, [Event.PUSH, Event.POP], refusal=Refusal.RANGE_OUTSIDE_PASS),
            Mistake(rules.ORDER, refusal=Refusal.WRONG_ORDER),
        ],
        outcomes=[Event.BEGIN_SESSION, Event.ABANDON],
        words={
            Event.BEGIN_SESSION: "Enable",
            Event.BEGIN_PASS: "Start",
            Event.END_PASS: "Stop",
            Event.DECODE: "DecodeData",
            Event.END_SESSION: "Disable",
        },
    )
    image_full = rules.RANGES_DROPPED
    image: tuple[int, int]
    """The address and size of the image that SetConfig was given."""
    shape: ImageShape | None = None
    """What GetCounterDataSize was asked for last."""

    def __init__(self, call: Call, context: Context | None) -> None:
        # An object that is never disabled is reported as an open session.
        self.handle = call.new_handle(self, must_destroy=False)
        super().__init__(call.process, self.handle, _DIALECT, context)
