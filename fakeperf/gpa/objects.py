"""What a client creates: contexts, their sessions, and the passes, command lists and samples of those."""

from enum import IntEnum

from fakeperf.core.call import Answer, Call
from fakeperf.core.records import Origin
from fakeperf.core.states import StateMachine
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.tallies import Tallies, Tally
from fakeperf.gpa import states
from fakeperf.gpa.arguments import Unlogged
from fakeperf.gpa.catalog import Catalog, Counter
from fakeperf.gpa.states import ContextState, Event, ListState, PassState, SampleState, SessionState, TraceState
from fakeperf.gpa.submissions import SeenList, Vigil
from fakeperf.gpa.values.results import Results, path_of
from fakeperf.values.workload import Moment


class SessionType(IntEnum):
    DISCRETE = 0
    STREAMING = 1
    SQTT = 2
    STREAMING_AND_SQTT = 3


class Context(StateMachine[ContextState, Event]):
    table = states.CONTEXT

    def __init__(self, call: Call, device_handle: int, gpu: Gpu, catalog: Catalog, flags: int) -> None:
        super().__init__()
        self.api = catalog.api
        self.device_handle = device_handle
        self.gpu = gpu
        self.catalog = catalog
        self.flags = flags
        self.sessions: dict[int, Session] = {}
        self.active: Session | None = None
        """The session that holds or blocks it."""
        self.outlived_destroy = False
        self._opened_in = call.number
        self.wave_slots = gpu.device.units.get("wave_slots", 0)

    def refuse(self, call: Call, refusal: int) -> Answer:
        return Unlogged(refusal)

    @property
    def lost(self) -> bool:
        return self.gpu.lost_since(self._opened_in)

    def need_gpu(self, call: Call, status: int) -> None:
        if self.gpu.fails(call, self._opened_in):
            raise Answer(status)


class Trace(StateMachine[TraceState, Event]):
    table = states.TRACE


class Session(StateMachine[SessionState, Event]):
    table = states.SESSION

    def __init__(self, context: Context, type_: SessionType) -> None:
        super().__init__()
        self.api = context.api
        self.context = context
        self.type = type_
        self.trace = Trace()
        self.sqtt_settings = {"InstructionMask": 0, "ComputeUnitId": 0}
        self.clear()

    def clear(self) -> None:
        self.enabled: dict[int, Counter] = {}
        self.pass_count: int | None = 0
        """None once the selection has changed, until it is planned again."""
        self.passes: list[Pass] = []
        self.collected: frozenset[Counter] = frozenset()
        """The counters whose results can be found, known once the session has ended."""
        self.polls_left: list[int] | None = None
        """For each pass, how many more polls find its results late. None before the first poll."""
        self.moment: Moment | None = None
        """The work, pins and clock of the time when it ended."""
        self.tallies: Tallies | None = None
        """What the driver had seen in each sample by then."""
        self.results: Results | None = None
        self.vigil = Vigil()

    def enable(self, index: int, counter: Counter) -> None:
        self.enabled[index] = counter
        self.pass_count = self.results = None

    def disable(self, *indices: int) -> None:
        for index in indices:
            del self.enabled[index]
        self.pass_count = self.results = None

    @property
    def last_pass_begun(self) -> int:
        return max((pass_.index for pass_ in self.passes if pass_.lists), default=0)

    @property
    def seen_lists(self) -> list[SeenList]:
        return [commands.seen for pass_ in self.passes for commands in pass_.lists.values() if commands.seen]

    def abandon(self) -> None:
        self.undergo(Event.ABANDON)
        self.context.gpu.lease.release(self)
        if self.context.active is self:
            self.context.undergo(Event.ABANDON)
            self.context.active = None


class Pass(StateMachine[PassState, Event]):
    table = states.PASS

    def __init__(self, index: int) -> None:
        super().__init__()
        self.index = index
        self.lists: dict[int, CommandList] = {}
        self.samples: dict[int, Sample] = {}
        """By id. For a continued sample, its last part."""
        self.copied_ids: list[int] = []

    def open_list(self) -> "CommandList | None":
        return next((commands for commands in self.lists.values() if commands.state is not ListState.ENDED), None)

    def unsubmitted_list(self) -> SeenList | None:
        """Results do not wait for a secondary list."""
        primaries = (commands.seen for commands in self.lists.values() if not commands.secondary)
        return next((seen for seen in primaries if seen and seen.awaited), None)

    def tallies(self) -> Tallies | None:
        """None unless the driver has seen all of its lists."""
        if self.lists and all(commands.seen for commands in self.lists.values()):
            return {
                path_of(id_): Tally() if sample.work is None else sample.work for id_, sample in self.samples.items()
            }
        return None

    def unfinished_sample(self) -> "Sample | None":
        return next((sample for sample in self.samples.values() if sample.state is not SampleState.ENDED), None)


class CommandList(StateMachine[ListState, Event]):
    table = states.COMMAND_LIST

    def __init__(self, session: Session, pass_: Pass, origin: Origin, *, secondary: bool) -> None:
        super().__init__()
        self.api = session.api
        self.session = session
        self.pass_ = pass_
        self.origin = origin
        self.secondary = secondary
        self.seen: SeenList | None = None
        self.samples: dict[int, Sample] = {}
        self.current: Sample | None = None

    def open_sample(self, call: Call, sample: "Sample") -> None:
        self.current = self.pass_.samples[sample.id] = self.samples[sample.id] = sample
        if self.seen:
            sample.work = Tally() if sample.work is None else sample.work
            self.seen.begin_sample(call, sample.work)

    def close_sample(self, call: Call) -> None:
        self.current = None
        if self.seen:
            self.seen.end_sample(call)


class Sample(StateMachine[SampleState, Event]):
    """A sample, or one command list's part of a continued one."""

    __slots__ = ("id", "origin", "secondary", "work")
    table = states.SAMPLE

    def __init__(self, id_: int, origin: Origin, secondary: bool, work: Tally | None = None) -> None:
        super().__init__()
        self.id = id_
        self.work = work
        """Where the driver sees it. The parts of a continued sample share theirs."""
        self.origin = origin
        self.secondary = secondary
