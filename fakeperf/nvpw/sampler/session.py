"""A sampling session: its states, and the samples that triggers and virtual time make."""

from enum import Enum, IntEnum
from typing import NamedTuple

from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.states import StateTable
from fakeperf.model.computer import Computer
from fakeperf.model.device import Gpu
from fakeperf.nvpw.profiler.rules import NO_SESSION, SESSION_ALREADY_OPEN, SESSION_LEFT_OPEN
from fakeperf.nvpw.sampler import rules
from fakeperf.nvpw.sampler.record_buffer import RecordBuffer, Run
from fakeperf.nvpw.status import Status

_SHORTEST_SAMPLE_NS = 1024
"""Between two CPU triggers while time stands still."""


class Source(IntEnum):
    """In the order in which the real library lists them."""

    CPU = 1
    ENGINE = 4
    SYSCLK = 2
    TIME = 3


class State(Enum):
    NO_SESSION = "no session"
    NO_CONFIG = "no config"
    STOPPED = "stopped"
    SAMPLING = "sampling"


class Event(Enum):
    BEGIN = "begin the session"
    SET_CONFIG = "set a config"
    START = "start sampling"
    TRIGGER = "trigger"
    STOP = "stop sampling"
    READ = "read records"
    END = "end the session"


SAMPLER = StateTable(
    "periodic sampler",
    {
        State.NO_SESSION: {Event.BEGIN: State.NO_CONFIG},
        State.NO_CONFIG: {Event.SET_CONFIG: State.STOPPED, Event.READ: State.NO_CONFIG, Event.END: State.NO_SESSION},
        State.STOPPED: {
            Event.SET_CONFIG: State.STOPPED,
            Event.START: State.SAMPLING,
            Event.READ: State.STOPPED,
            Event.END: State.NO_SESSION,
        },
        State.SAMPLING: {
            Event.TRIGGER: State.SAMPLING,
            Event.STOP: State.STOPPED,
            Event.READ: State.SAMPLING,
            Event.END: State.NO_SESSION,
        },
    },
)


class Setup(NamedTuple):
    cpu_triggers: bool = False
    interval_ns: int = 0
    """0 with no timer."""
    buffer_size: int = 1
    keep_latest: bool = False


class Sampler:
    def __init__(self, computer: Computer, gpu: Gpu) -> None:
        self.gpu = gpu
        self.state = SAMPLER.initial
        self.setup = Setup()
        self._clock = computer.clock
        self._device_lost = False
        self.configure((), 1)

    def admit(self, call: Call, event: Event) -> State:
        """The state that `event` leads to. An illegal one is a violation, and ends the call."""
        if self.state is State.NO_SESSION:
            return call.step(SAMPLER, self.state, event, NO_SESSION, Status.INVALID_CONTEXT_STATE)
        rule = SESSION_ALREADY_OPEN if event is Event.BEGIN else rules.ORDER
        return call.step(SAMPLER, self.state, event, rule, Status.INVALID_OBJECT_STATE)

    def begin(self, call: Call, setup: Setup) -> None:
        self.state, self.setup, self._device_lost, self.gpu.owner = self.admit(call, Event.BEGIN), setup, False, self
        self.configure((), 1)
        call.begin_session(self, SESSION_LEFT_OPEN, f"a sampling session on the {self.gpu.device.name}")

    def abandon(self) -> None:
        self.gpu.release(self)
        self.state = State.NO_SESSION

    def configure(self, counters: tuple[str, ...], record_size: int) -> None:
        self.counters = counters
        self.buffer = RecordBuffer(self.setup.buffer_size, record_size, self.setup.keep_latest)
        self.range_undecoded = False
        self._triggers = self._last_end_ns = self._due_ns = 0
        self._last_poll: str | None = None

    def need_device(self, call: Call) -> None:
        self._device_lost = self._device_lost or call.preset(Preset.DEVICE_LOST, self.gpu.index) is not None
        if self._device_lost:
            raise Answer(Status.ERROR)

    def start(self, call: Call) -> None:
        following = self.admit(call, Event.START)
        if self.range_undecoded:
            why = "is not decoded" if self.buffer.read < self.buffer.written else "had no records left when it stopped"
            raise call.refuse(rules.RANGE_UNDECODED, Status.ERROR, f"came while the last sampling range {why}")
        self.need_device(call)
        now = self._clock.now_ns
        self.state, self._due_ns, self._last_end_ns = following, now + self.setup.interval_ns, self._last_end_ns or now

    def stop(self, call: Call) -> None:
        following = self.admit(call, Event.STOP)
        self.poll(call, None)
        self.state, self.range_undecoded = following, True

    def trigger(self, call: Call) -> None:
        self.admit(call, Event.TRIGGER)
        if not self.setup.cpu_triggers:
            raise call.refuse(rules.ORDER, Status.INVALID_OBJECT_STATE, "came in a session with no CPU trigger source")
        self.need_device(call)
        self._clock.idle()
        self._catch_up(call)
        self._record(call, max(self._clock.now_ns, self._last_end_ns + _SHORTEST_SAMPLE_NS), 1)

    def poll(self, call: Call, kind: str | None) -> None:
        """Let time pass for a client that waits for the timer.

        None passes between asking for the status and decoding, either way round, so a loop that drains the buffer ends.
        """
        if self.state is State.SAMPLING and self.setup.interval_ns:
            if kind is None or self._last_poll in (None, kind):
                self._clock.idle()
            self._last_poll = kind
            self._catch_up(call)

    def _catch_up(self, call: Call) -> None:
        now, interval = self._clock.now_ns, self.setup.interval_ns
        if interval and now < self._due_ns - interval:
            # A freeze began or ended, and took the time back.
            self._due_ns, self._last_end_ns = now + interval, now
        if interval and now >= self._due_ns:
            due = (now - self._due_ns) // interval + 1
            self._record(call, max(self._due_ns, self._last_end_ns), due)
            self._due_ns += due * interval

    def _record(self, call: Call, first_end_ns: int, samples: int) -> None:
        run = Run(self._triggers + 1, self._last_end_ns, first_end_ns, self.setup.interval_ns, samples)
        if stall := call.preset(Preset.STALLED_SAMPLER, self.gpu.index):
            recorded = run.part(0, int(stall.options["samples"]) - self._triggers)
        else:
            recorded = run
        self.buffer.overflow |= call.preset(Preset.BUFFER_OVERFLOW, self.gpu.index) is not None
        self.buffer.append(recorded)
        self._triggers, self._last_end_ns = self._triggers + samples, run.end_ns(samples - 1)


class Samplers:
    """A process's sampler for each GPU."""

    def __init__(self, computer: Computer) -> None:
        self._by_gpu = {gpu.index: Sampler(computer, gpu) for gpu in computer.gpus}

    def of(self, gpu: Gpu) -> Sampler:
        return self._by_gpu[gpu.index]
