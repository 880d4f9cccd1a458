"""One queue's or context's range profiler."""

from collections import deque
from typing import NamedTuple

from fakeperf.core.call import Answer, Call
from fakeperf.core.errors import quote
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.states import StateMachine
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.guess import Reading
from fakeperf.driver.placement import PLACE_ADVICE
from fakeperf.driver.queues import Api, Queue, QueueId
from fakeperf.driver.ranges import Pushes, RangePath, spell
from fakeperf.driver.seat import Seat
from fakeperf.driver.tallies import Tallies
from fakeperf.driver.work import Queues
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.dialect import Dialect, Refusal
from fakeperf.nvidia.images import CounterData, Mode, open_counter_data
from fakeperf.nvidia.profiler import rules
from fakeperf.nvidia.profiler.decode import Decoder
from fakeperf.nvidia.profiler.rounds import Plan, Position, Rounds, caveat
from fakeperf.nvidia.profiler.states import RANGE_PROFILER, Event, State
from fakeperf.nvidia.profiler.trace_buffer import EndedPass, Room, Trace
from fakeperf.nvidia.state import Nvidia
from fakeperf.nvidia.values.column_values import ColumnValues
from fakeperf.nvidia.values.columns import meters_shown
from fakeperf.nvidia.values.meters import NvpwMeters, meters_of
from fakeperf.values.launches import Ran, sheet_of_pass
from fakeperf.values.tallied import warn_of_made_up_work
from fakeperf.values.workload import Moment


class Progress(NamedTuple):
    next: Position
    all_submitted: bool


class RangeProfiler(StateMachine[State, Event]):
    table = RANGE_PROFILER
    image_full = rules.IMAGE_FULL
    seat: Seat
    queue: Queue
    room: Room

    def __init__(self, process: Process, queue_id: QueueId, dialect: Dialect) -> None:
        super().__init__()
        self.queue_id = queue_id
        self.sessions_ended = 0
        self._nvidia = process.state(Nvidia)
        self._queues = process.state(Queues)
        self._family = Family.COMPUTE if queue_id.api is Api.CUDA else Family.GRAPHICS
        self._dialect = dialect
        self._shown_chip = ""
        self._reset()

    def _reset(self) -> None:
        self.undecoded: deque[EndedPass] = deque()
        self._last_values: tuple[object, ColumnValues] | None = None
        self.unserviced_operations = 0
        self._rounds: Rounds | None = None
        self._launches: dict[RangePath, list[Ran]] | None = None
        """Those of the latest pass, where launches are seen."""
        self._ever_configured = False
        self._trace = Trace({})
        self._decoder = Decoder()

    @property
    def in_session(self) -> bool:
        return self.state is not State.NO_SESSION

    @property
    def last_gpu(self) -> Gpu | None:
        """That of the latest session."""
        return self.seat.gpu if self.sessions_ended or self.in_session else None

    def refuse(self, call: Call, refusal: Refusal) -> Answer:
        if refusal is Refusal.RANGE_OUTSIDE_PASS and self._ever_configured:
            return Answer(0)
        if self.sessions_ended and not self.in_session and Refusal.AFTER_SESSION in self._dialect:
            refusal = Refusal.AFTER_SESSION
        return Answer(self._dialect[refusal])

    def begin_session(self, call: Call, seat: Seat, room: Room) -> None:
        """The caller has checked that the GPU's counters can be had."""
        self.fire(call, Event.BEGIN_SESSION)
        self.seat, self.room = seat, room
        self.queue = self._queues.begin_session(call, self.queue_id, seat)
        seat.take()
        call.begin_session(self, rules.SESSION_LEFT_OPEN, f"a session on {seat.description}")

    def end_session(self, call: Call) -> None:
        self.fire(call, Event.END_SESSION)
        if self.undecoded:
            call.flag(rules.PASSES_NOT_DECODED, f"discarded {len(self.undecoded)} passes that were never decoded")
        self._leave_round(call)
        if self.queue.strays:
            self.queue.strays.end_session(call)
        call.end_session(self)
        self._close()

    def abandon(self) -> None:
        self.undergo(Event.ABANDON)
        self._close()

    def _close(self) -> None:
        self.seat.release()
        self._queues.end_session(self.queue)
        self.sessions_ended += 1
        self._reset()

    def set_config(self, call: Call, plan: Plan) -> None:
        self.fire(call, Event.SET_CONFIG)
        self._suits(call, "config", plan.config.chip, plan.config.family)
        if self._rounds and self._rounds.is_resumed_by(plan):
            return
        earlier, rounds = self._rounds, Rounds(call, plan)
        if earlier and earlier.under_way and earlier.position != rounds.position:
            call.flag(rules.ROUND_RESTARTED, f"came before pass {earlier.position.pass_index} of the last config")
        self._leave_round(call)
        self._queues.end_frames(call, self.queue)
        self._rounds, self._ever_configured = rounds, True

    def clear_config(self, call: Call) -> None:
        self.fire(call, Event.CLEAR_CONFIG)
        self._leave_round(call)

    def _leave_round(self, call: Call) -> None:
        if self._rounds:
            self._rounds.report_doubt(call)
        self._queues.drop_pass(self.queue)
        self._rounds = None

    def begin_pass(self, call: Call) -> None:
        self.check(call, Event.BEGIN_PASS)
        self._need_gpu(call)
        if len(self.undecoded) >= self.room.trace_buffers:
            message = f"found all {self.room.trace_buffers} trace buffers waiting to be decoded"
            raise call.refuse(rules.NO_TRACE_BUFFER, self._dialect[Refusal.NO_TRACE_BUFFER], message)
        self.fire(call, Event.BEGIN_PASS)
        self._queues.begin_pass(call, self.queue)
        self.unserviced_operations += 1

    def push(self, call: Call, name: str) -> None:
        self.fire(call, Event.PUSH)
        self._queues.push(call, self.queue, name)

    def pop(self, call: Call) -> None:
        self.fire(call, Event.POP)
        self._queues.pop(call, self.queue)

    def end_pass(self, call: Call) -> Progress:
        self.check(call, Event.END_PASS)
        self._need_gpu(call)
        rounds, computer, gpu = self._rounds, self._nvidia.computer, self.seat.gpu
        assert rounds is not None
        reading = self._queues.read_pass(self.queue, mid_round=rounds.under_way)
        position, pushes, chip = rounds.position, reading.pushes, self._nvidia.chip_of(gpu, rounds.config.catalog)
        call.detail = f"pass {position.pass_index}, level {position.level}"
        suited = (rounds.config.chip, rounds.config.family) == (chip.name, self._family)
        counters = rounds.config.passes[position.pass_index] if suited else ()
        # First, since pins that conflict refuse the call.
        meters = meters_of(chip.metrics(self._family), gpu.running, self._family)
        values = self._values_of(computer.workload.now(gpu), meters, pushes, reading.tallies)
        if counters:
            values.sheet.check()
            values.sheet.mark_used(meters_shown(meters, counters))

        self.fire(call, Event.END_PASS)
        self._queues.end_pass(call, self.queue, reading)
        self.unserviced_operations += 1
        computer.script.note_pass(gpu, pushes, self._launches, reading.tallies)
        if reading.tallies:
            warn_of_made_up_work(call, computer.workload.glance(gpu), reading.tallies)
        _check_balance(call, reading, position)
        resumed, unsure = position != rounds.start and not rounds.under_way, caveat(reading.guess)
        ends_round = rounds.finish_pass(call, reading)
        self._trace = self._trace if self._trace.pushes is pushes else Trace(pushes)
        kept = self._trace.keep(call, gpu, self.room, position.level, unsure)
        if ends_round:
            computer.workload.end_round(gpu, pushes)
        ended = EndedPass(position, rounds.config_address, ends_round, resumed, kept, counters, values, unsure)
        self.undecoded.append(ended)
        return Progress(rounds.position, ends_round)

    def _values_of(self, moment: Moment, meters: NvpwMeters, pushes: Pushes, tallies: Tallies | None) -> ColumnValues:
        """The passes of a round usually share them."""
        inputs = (moment, meters, pushes, self._launches, tallies)
        if self._last_values is None or self._last_values[0] != inputs:
            self._last_values = (inputs, ColumnValues(meters, sheet_of_pass(*inputs)))
        return self._last_values[1]

    def next_result_is_late(self, call: Call) -> bool:
        """Count a poll for the oldest pass."""
        oldest = self.undecoded[0]
        if not oldest.polls and (fault := call.preset(Preset.RESULTS_LATE, self.seat.gpu.index)):
            oldest.late_by = fault.options["polls"]
        oldest.polls += 1
        return oldest.polls <= oldest.late_by

    def decode(self, call: Call, image: CounterData) -> EndedPass:
        """Add the oldest undecoded pass to `image`."""
        self._need_gpu(call)
        if not self.accepts(call, image):
            raise Answer(self._dialect[Refusal.WRONG_IMAGE])
        self._decoder.decode(call, image, self.undecoded[0], self.image_full)
        return self.undecoded.popleft()

    def decode_all(self, call: Call, address: int, size: int) -> None:
        while self.undecoded:
            self.decode(call, open_counter_data(call, address, size))

    def accepts(self, call: Call, image: CounterData) -> bool:
        if image.shape.mode is not Mode.RANGES:
            call.flag(shared_rules.IMAGE_WRONG_KIND, "was given the periodic sampler's image")
            return False
        return self._suits(call, "counter data image", image.shape.chip, image.shape.family)

    def _suits(self, call: Call, what: str, chip: str, family: Family) -> bool:
        """The first config or image of a session decides its GPU, if that was a guess."""
        guessed, alone = self.seat.is_guess, self.seat.settle_on(chip)
        device = self.seat.gpu.device
        if not alone:
            call.flag(
                rules.SESSION_ALREADY_OPEN, f"was given a {what} for the {device.name}, which has another session"
            )
        if chip != device.chip:
            call.flag(shared_rules.WRONG_CHIP, f"was given a {what} for {quote(chip)} on a {device.chip}")
            return False
        if guessed and self.queue_id.handle > 0 and self._shown_chip not in ("", chip):
            message = f"was given a {what} for {quote(chip)} on a handle that was on a {self._shown_chip}"
            call.flag(shared_rules.WRONG_CHIP, message, guess=f"the handle may have been made anew; {PLACE_ADVICE}")
        self._shown_chip = chip
        if family is not self._family:
            call.flag(shared_rules.WRONG_FAMILY, f"was given a {family} {what} in a {self._family} session")
        return family is self._family

    def _need_gpu(self, call: Call) -> None:
        if self.seat.fails(call):
            raise Answer(self._dialect[Refusal.DEVICE_LOST])


def _check_balance(call: Call, reading: Reading, position: Position) -> None:
    # Any guess that balances is preferred, so this is the client's doing unless the ranges are another queue's.
    ranges, guess = reading.ranges, caveat(reading.guess) if reading.may_be_anothers else ""
    if ranges.first_stray_pop:
        message = f"ended pass {position.pass_index}, in which {ranges.first_stray_pop} popped with no range open"
        call.flag(rules.POP_WITHOUT_PUSH, message, guess=guess)
    if ranges.open:
        path, origin = ranges.open[-1]
        message = f"ended pass {position.pass_index} with {quote(spell(path))} still open, pushed by {origin}"
        call.flag(rules.RANGE_OPEN_AT_END_PASS, message, guess=guess)
