"""One queue's or context's range profiler. Every change of its state happens here."""

from collections import deque
from typing import NamedTuple

from fakeperf.core.call import Answer, Call
from fakeperf.core.errors import quote
from fakeperf.core.presets import Preset
from fakeperf.model.device import Gpu
from fakeperf.model.ranges import spell
from fakeperf.model.recording import Recording
from fakeperf.model.submission import Submissions
from fakeperf.nvpw import rules as shared_rules
from fakeperf.nvpw import values
from fakeperf.nvpw.catalog import Family
from fakeperf.nvpw.images import Config, CounterData, Mode, read_description
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.params import Params
from fakeperf.nvpw.profiler import rules
from fakeperf.nvpw.profiler.decode import decode_pass
from fakeperf.nvpw.profiler.rounds import Position, Rounds
from fakeperf.nvpw.profiler.states import RANGE_PROFILER, Dialect, Event, State, mistake
from fakeperf.nvpw.profiler.trace_buffer import EndedPass, Room, keep_ranges


class Progress(NamedTuple):
    next: Position
    all_submitted: bool


class RangeProfiler:
    gpu: Gpu
    _room: Room

    def __init__(self, nvpw: Nvpw, submissions: Submissions, queue: int, family: Family, dialect: Dialect) -> None:
        self._nvpw = nvpw
        self._submissions = submissions
        self._queue = queue
        self._family = family
        self._dialect = dialect
        self.state = RANGE_PROFILER.initial
        self.sessions_ended = 0
        self._reset()

    def _reset(self) -> None:
        self.undecoded: deque[EndedPass] = deque()
        self.unserviced_operations = 0
        self._rounds: Rounds | None = None
        self._ever_configured = False
        self._device_lost = False
        self._decoded: set[tuple[int, int, tuple[str, ...]]] = set()

    def admit(self, call: Call, event: Event) -> State:
        """The state that `event` leads to. An illegal one is a violation, and ends the call."""
        following = RANGE_PROFILER.transitions[self.state].get(event)
        return following or call.step(
            RANGE_PROFILER, self.state, event, mistake(self.state, event), self._refusal(event)
        )

    def _refusal(self, event: Event) -> int:
        dialect = self._dialect
        if self.state is State.NO_SESSION:
            if self.sessions_ended and dialect.after_session is not None:
                return dialect.after_session
            return dialect.no_session_exceptions.get(event, dialect.no_session)
        if event in (Event.PUSH, Event.POP):
            return 0 if self._ever_configured else dialect.range_before_any_config
        return dialect.already_open if event is Event.BEGIN_SESSION else dialect.wrong_order

    def begin_session(self, call: Call, gpu: Gpu, room: Room) -> None:
        """The caller has checked that the GPU's counters can be had."""
        self.state = self.admit(call, Event.BEGIN_SESSION)
        self.gpu, self._room, gpu.owner = gpu, room, self
        call.begin_session(self, rules.SESSION_LEFT_OPEN, f"a session on the {gpu.device.name}")

    def end_session(self, call: Call) -> None:
        self._abandon_pass(call)
        self.admit(call, Event.END_SESSION)
        if self.undecoded:
            call.flag(rules.PASSES_NOT_DECODED, f"discarded {len(self.undecoded)} passes that were never decoded")
        call.end_session(self)
        self.abandon()

    def abandon(self) -> None:
        self.gpu.release(self)
        self._submissions.drop_pass(self._queue)
        self.state = State.NO_SESSION
        self.sessions_ended += 1
        self._reset()

    def _abandon_pass(self, call: Call) -> None:
        if self.state is State.IN_PASS:
            call.flag(rules.PASS_ABANDONED, "came inside a pass", self.state.value, RANGE_PROFILER.legal(self.state))
            self._submissions.drop_pass(self._queue)
            self.state = State.READY

    def set_config(self, call: Call, p: Params, *, resumable: bool) -> None:
        following = self.admit(call, Event.SET_CONFIG)
        config = read_description(call, Config, p.pConfig, p.configSize)
        self._suits(call, "config", config.chip, config.family)
        earlier, self._rounds = self._rounds, Rounds(call, p, config, resumable)
        if earlier and earlier.under_way and earlier.position != self._rounds.position:
            call.flag(rules.ROUND_RESTARTED, f"left a round before its pass {earlier.position.pass_index}")
        self.state, self._ever_configured = following, True

    def clear_config(self, call: Call) -> None:
        self._abandon_pass(call)
        self.state, self._rounds = self.admit(call, Event.CLEAR_CONFIG), None

    def begin_pass(self, call: Call, out_of_buffers: int) -> None:
        following = self.admit(call, Event.BEGIN_PASS)
        self._need_device(call)
        if len(self.undecoded) >= self._room.trace_buffers:
            message = f"found all {self._room.trace_buffers} trace buffers waiting to be decoded"
            raise call.refuse(rules.NO_TRACE_BUFFER, out_of_buffers, message)
        self._submissions.begin_pass(self._queue)
        self.state = following
        self.unserviced_operations += 1

    def push(self, call: Call, name: str) -> None:
        self.admit(call, Event.PUSH)
        self._submissions.push(self._queue, name, call.origin)

    def pop(self, call: Call) -> None:
        self.admit(call, Event.POP)
        self._submissions.pop(self._queue, call.origin)

    def end_pass(self, call: Call) -> Progress:
        following = self.admit(call, Event.END_PASS)
        self._need_device(call)
        self.state = following
        self.unserviced_operations += 1
        rounds, recording = self._rounds, self._submissions.end_pass(self._queue)
        assert rounds is not None
        position, pushes = rounds.position, recording.pushes()
        call.detail = f"pass {position.pass_index}, level {position.level}"
        _check_balance(call, recording, position)
        resumed = position != rounds.start and not rounds.under_way
        ends_round = rounds.finish_pass(call, pushes)
        kept = keep_ranges(call, self.gpu, self._room, pushes, position.level)

        computer, chip = self._nvpw.computer, self._nvpw.catalogs.chip(self.gpu.device.chip)
        assert chip is not None
        computer.last_pass = pushes
        suited = (rounds.config.chip, rounds.config.family) == (chip.name, self._family)
        counters = rounds.config.passes[position.pass_index] if suited else ()
        rows = {path: row for row, path in enumerate(pushes)}
        cells = values.collect(computer.workload, self.gpu.device, chip, self._family, counters, pushes)[
            [rows[path] for path in kept.paths]
        ]
        self.undecoded.append(EndedPass(position, rounds.config_address, ends_round, resumed, kept, counters, cells))
        return Progress(rounds.position, ends_round)

    def next_result_is_late(self, call: Call) -> bool:
        """Count a poll for the oldest pass."""
        faults, oldest = self._nvpw.computer.faults, self.undecoded[0]
        if not oldest.polls and faults.presets and (fault := call.preset(Preset.RESULTS_LATE, self.gpu.index)):
            oldest.late_by = fault.options["polls"]
        oldest.polls += 1
        return oldest.polls <= oldest.late_by

    def decode(self, call: Call, image: CounterData) -> EndedPass:
        """Add the oldest undecoded pass to `image`."""
        self._need_device(call)
        if not self.accepts(call, image):
            raise Answer(self._dialect.wrong_image)
        ended = self.undecoded[0]
        key = (image.address, ended.position.level, ended.counters)
        decode_pass(call, image, ended, self.gpu, first_time=key not in self._decoded)
        self._decoded.add(key)
        return self.undecoded.popleft()

    def accepts(self, call: Call, image: CounterData) -> bool:
        if image.shape.mode is not Mode.RANGES:
            call.flag(shared_rules.IMAGE_WRONG_KIND, "was given the periodic sampler's image")
            return False
        return self._suits(call, "counter data image", image.shape.chip, image.shape.family)

    def _suits(self, call: Call, what: str, chip: str, family: Family) -> bool:
        if chip != self.gpu.device.chip:
            call.flag(shared_rules.WRONG_CHIP, f"was given a {what} for {quote(chip)} on a {self.gpu.device.chip}")
        elif family is not self._family:
            call.flag(shared_rules.WRONG_FAMILY, f"was given a {family} {what} in a {self._family} session")
        return (chip, family) == (self.gpu.device.chip, self._family)

    def _need_device(self, call: Call) -> None:
        self._device_lost = self._device_lost or call.preset(Preset.DEVICE_LOST, self.gpu.index) is not None
        if self._device_lost:
            raise Answer(self._dialect.device_lost)


def _check_balance(call: Call, recording: Recording, position: Position) -> None:
    if recording.first_stray_pop:
        message = f"ended pass {position.pass_index}, in which {recording.first_stray_pop} popped with no range open"
        call.flag(rules.POP_WITHOUT_PUSH, message)
    if recording.open:
        path, origin = recording.open[-1]
        message = f"ended pass {position.pass_index} with {quote(spell(path))} still open, pushed by {origin}"
        call.flag(rules.RANGE_OPEN_AT_END_PASS, message)


def read_range_name(call: Call, p: Params, refusal: int | None) -> str:
    """A wrong rangeNameLength ends the call with `refusal`, unless that is None."""
    name = call.detail = call.memory.text(p.pRangeName)
    if p.rangeNameLength and p.rangeNameLength != len(name.encode()):
        call.flag(rules.NAME_LENGTH, f"was given rangeNameLength {p.rangeNameLength} for {quote(name)}")
        if refusal is not None:
            raise Answer(refusal)
    return name


def check_own_session(call: Call, gpu: Gpu) -> None:
    """Counters held by another process are an ordinary "no"; held by this one, a mistake."""
    if gpu.owner in call.process.sessions:
        call.flag(rules.SESSION_ALREADY_OPEN, f"found a session of this process on the {gpu.device.name} already")
