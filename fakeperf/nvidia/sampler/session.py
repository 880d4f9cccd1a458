"""A sampling session: the samples that triggers and virtual time make."""

from enum import IntEnum
from typing import NamedTuple

from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.states import StateMachine
from fakeperf.driver.clock import Stopwatch
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.launches import Launch
from fakeperf.driver.seat import Seat
from fakeperf.model.computer import Computer
from fakeperf.nvidia.dialect import Dialect, Refusal
from fakeperf.nvidia.images import Config
from fakeperf.nvidia.profiler.rules import SESSION_LEFT_OPEN
from fakeperf.nvidia.sampler import rules
from fakeperf.nvidia.sampler.kernels import KernelSpans
from fakeperf.nvidia.sampler.record_buffer import RecordBuffer, Run
from fakeperf.nvidia.sampler.states import SAMPLER, Event, State
from fakeperf.values.launches import Ran
from fakeperf.values.workload import Moment

_SHORTEST_SAMPLE_NS = 1024
"""Between two CPU triggers while time stands still."""


class Source(IntEnum):
    """In the order in which the real library lists them."""

    CPU = 1
    ENGINE = 4
    SYSCLK = 2
    TIME = 3


class Setup(NamedTuple):
    sources: frozenset[int] = frozenset()
    interval_ns: int = 0
    """0 with no timer."""
    buffer_size: int = 1
    keep_latest: bool = False
    lead_ns: int = 0
    """How long before the start of sampling the first sample begins."""


class Sampler(StateMachine[State, Event]):
    table = SAMPLER
    left_open = SESSION_LEFT_OPEN
    _seat: Seat
    _moment: Moment
    """When the timer's samples were last recorded."""

    def __init__(self, computer: Computer, gpu: Gpu, dialect: Dialect) -> None:
        super().__init__()
        self.gpu = gpu
        self.setup = Setup()
        self._computer = computer
        self._clock = computer.clock
        self._dialect = dialect
        self._stopwatch = Stopwatch()
        self._unsampled: dict[Config, set[int]] = {}
        """The passes of each config that the session has not been set to."""
        self._clear((), 1)

    def refuse(self, call: Call, refusal: Refusal) -> Answer:
        return Answer(self._dialect[refusal])

    def begin(self, call: Call, setup: Setup) -> None:
        """The caller has checked that the GPU's counters can be had."""
        self.fire(call, Event.BEGIN)
        self.setup, self._seat = setup, Seat(call, self.gpu)
        self._seat.take()
        self._seat.watch_launch = self._watch_launch
        self._unsampled = {}
        self._clear((), 1)
        call.begin_session(self, self.left_open, f"a sampling session on the {self.gpu.device.name}")

    def end(self, call: Call) -> None:
        self.fire(call, Event.END)
        for config, passes in self._unsampled.items():
            if passes:
                call.flag(rules.SEVERAL_PASSES, f"came with pass {min(passes)} of {len(config.passes)} never sampled")
        call.end_session(self)
        self._seat.release()

    def abandon(self) -> None:
        self.undergo(Event.ABANDON)
        self._seat.release()

    def configure(self, call: Call, config: Config, pass_index: int, record_size: int) -> None:
        self.fire(call, Event.SET_CONFIG)
        self._unsampled.setdefault(config, set(range(len(config.passes)))).discard(pass_index)
        self._clear(config.passes[pass_index], record_size)

    def _clear(self, counters: tuple[str, ...], record_size: int) -> None:
        self.counters = counters
        self.buffer = RecordBuffer(self.setup.buffer_size, record_size, self.setup.keep_latest)
        self.kernels = KernelSpans()
        self.range_undecoded = False
        self._triggers = self._last_end_ns = self._due_ns = 0
        self._last_poll: str | None = None
        self._era = self._clock.era

    def need_device(self, call: Call) -> None:
        if self._seat.fails(call):
            raise self.refuse(call, Refusal.DEVICE_LOST)

    def start(self, call: Call) -> None:
        self.check(call, Event.START)
        if self.range_undecoded:
            why = "is not decoded" if self.buffer.read < self.buffer.written else "had no records left when it stopped"
            call.flag(rules.RANGE_UNDECODED, f"came while the last sampling range {why}")
            raise self.refuse(call, Refusal.RANGE_UNDECODED)
        self.need_device(call)
        self.fire(call, Event.START)
        self._follow_era()
        self._stopwatch, self._moment = Stopwatch(), self._computer.workload.now(self.gpu)
        now = self._clock.now_ns
        self._due_ns, self._last_end_ns = now + self.setup.interval_ns, self._last_end_ns or now - self.setup.lead_ns

    def stop(self, call: Call) -> None:
        self.check(call, Event.STOP)
        self.poll(call, None)
        self.fire(call, Event.STOP)
        self.range_undecoded = True

    def trigger(self, call: Call) -> None:
        self.fire(call, Event.TRIGGER)
        if Source.CPU not in self.setup.sources:
            call.flag(rules.ORDER, "came in a session with no CPU trigger source")
            raise self.refuse(call, Refusal.WRONG_ORDER)
        self.need_device(call)
        self.end_sample(call)

    def end_sample(self, call: Call) -> None:
        """For a trigger that has arrived while sampling."""
        self._clock.idle()
        self._catch_up(call)
        self._record(call, max(self._clock.now_ns, self._last_end_ns + _SHORTEST_SAMPLE_NS), 1, self._moment)

    def poll(self, call: Call, kind: str | None) -> None:
        """Let time pass for a client that waits for the timer.

        None passes between asking for the status and decoding, either way round, so a loop that drains the buffer ends.
        """
        if self.state is State.SAMPLING and self.setup.interval_ns:
            self._follow_era()
            if (waited_ns := self._stopwatch.lap()) or kind is None or self._waits_for_samples(kind):
                self._clock.idle(waited_ns)
            self._last_poll = kind
            self._catch_up(call)

    def _waits_for_samples(self, kind: str) -> bool:
        return self._last_poll in (None, kind)

    def _watch_launch(self, launch: Launch, nanoseconds: int) -> None:
        if self.state is State.SAMPLING:
            self.kernels.forget_before(self.buffer.oldest_ns or self._last_end_ns)
            self.kernels.add(Ran(launch, self._computer.workload.now(self.gpu)), self._clock.now_ns, nanoseconds)

    def _follow_era(self) -> None:
        """A session that outlives a test carries on from where the clock was put back to."""
        if self._era != self._clock.era:
            self._era, self._last_end_ns = self._clock.era, self._last_end_ns and self._clock.era_began_ns
            self._due_ns, self._last_poll = self._last_end_ns + self.setup.interval_ns, None

    def _catch_up(self, call: Call) -> None:
        self._follow_era()
        now, interval = self._clock.now_ns, self.setup.interval_ns
        if interval and now < self._due_ns - interval:
            # A freeze began or ended, and took the time back.
            self._due_ns, self._last_end_ns = now + interval, now
        workload = self._computer.workload
        earlier, self._moment = self._moment, workload.now(self.gpu)
        # Each of the timer's samples has the work that held when it ended.
        for moment, end_ns in (*workload.moments_since(earlier, self.gpu), (self._moment, now)) if interval else ():
            if (due := (min(end_ns, now) - self._due_ns) // interval + 1) > 0:
                self._record(call, max(self._due_ns, self._last_end_ns), due, moment)
                self._due_ns += due * interval

    def _record(self, call: Call, first_end_ns: int, samples: int, moment: Moment) -> None:
        run = Run(self._triggers + 1, self._last_end_ns, first_end_ns, self.setup.interval_ns, samples, moment)
        if stall := call.preset(Preset.STALLED_SAMPLER, self.gpu.index):
            recorded = run.part(0, int(stall.options["samples"]) - self._triggers)
        else:
            recorded = run
        self.buffer.overflow |= call.preset(Preset.BUFFER_OVERFLOW, self.gpu.index) is not None
        self.buffer.append(recorded)
        self._triggers, self._last_end_ns = self._triggers + samples, run.end_ns(samples - 1)
