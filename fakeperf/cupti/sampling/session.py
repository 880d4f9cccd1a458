"""The object that cuptiPmSamplingEnable makes."""

from fakeperf.core.call import Call
from fakeperf.core.states import Mistake, StateTable
from fakeperf.cupti.sampling import rules
from fakeperf.cupti.status import Result
from fakeperf.driver.gpu import Gpu
from fakeperf.model.computer import Computer
from fakeperf.nvidia.catalog import Chip
from fakeperf.nvidia.dialect import Refusal
from fakeperf.nvidia.images import ImageShape
from fakeperf.nvidia.profiler.rules import NO_SESSION
from fakeperf.nvidia.sampler.session import Sampler
from fakeperf.nvidia.sampler.states import Event, State
from fakeperf.nvidia.structs.params import Params

_DIALECT = {**dict.fromkeys(Refusal, Result.INVALID_OPERATION), Refusal.DEVICE_LOST: Result.UNKNOWN}
_ENDINGS = dict.fromkeys((Event.END, Event.ABANDON), State.NO_SESSION)


class PmSamplingObject(Sampler):
    table = StateTable(
        "CUPTI PM sampling",
        {
            State.NO_SESSION: {Event.BEGIN: State.NO_CONFIG},
            State.NO_CONFIG: {Event.SET_CONFIG: State.STOPPED, Event.READ: State.NO_CONFIG, **_ENDINGS},
            State.STOPPED: {
                Event.SET_CONFIG: State.STOPPED,
                Event.START: State.SAMPLING,
                Event.READ: State.STOPPED,
                **_ENDINGS,
            },
            State.SAMPLING: {Event.STOP: State.STOPPED, Event.READ: State.SAMPLING, **_ENDINGS},
        },
        [
            Mistake(NO_SESSION, states=[State.NO_SESSION], refusal=Refusal.NO_SESSION),
            Mistake(rules.SETUP_ORDER, [Event.START], [State.NO_CONFIG], Refusal.WRONG_ORDER),
            Mistake(rules.SETUP_ORDER, [Event.SET_CONFIG], refusal=Refusal.WRONG_ORDER),
            Mistake(rules.ORDER, refusal=Refusal.WRONG_ORDER),
        ],
        outcomes=[Event.BEGIN, Event.ABANDON],
        words={
            Event.BEGIN: "Enable",
            Event.SET_CONFIG: "SetConfig",
            Event.START: "Start",
            Event.STOP: "Stop",
            Event.READ: "DecodeData",
            Event.END: "Disable",
        },
    )
    left_open = rules.LEFT_ENABLED

    def __init__(self, computer: Computer, gpu: Gpu, chip: Chip) -> None:
        super().__init__(computer, gpu, _DIALECT)
        self.chip = chip
        self.shape: ImageShape | None = None
        """What GetCounterDataSize was asked for last."""

    def stop(self, call: Call) -> None:
        """Unlike NVPW's, the header lets sampling start again with nothing decoded."""
        super().stop(call)
        self.range_undecoded = False

    def _waits_for_samples(self, kind: str) -> bool:
        """Not while it drains the buffer through a small image, or that would never end."""
        return self.buffer.read == self.buffer.written


def sampler_of(call: Call, p: Params, if_not_enabled: Result = Result.INVALID_OPERATION) -> PmSamplingObject:
    status = if_not_enabled if p.pPmSamplingObject else Result.INVALID_PARAMETER
    return call.resolve(p.pPmSamplingObject, PmSamplingObject, status)
