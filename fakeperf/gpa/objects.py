"""What a client creates: contexts, their sessions, and the passes, command lists and samples of those."""

from enum import IntEnum
from typing import TYPE_CHECKING

from fakeperf.core.records import Origin
from fakeperf.gpa.catalog import Catalog, Counter
from fakeperf.gpa.states import COMMAND_LIST, PASS, SESSION, TRACE, ContextState, ListState, SampleState, SessionState
from fakeperf.model.device import Gpu

if TYPE_CHECKING:
    from fakeperf.gpa.library import Library
    from fakeperf.gpa.values.results import Results


class SessionType(IntEnum):
    DISCRETE = 0
    STREAMING = 1
    SQTT = 2
    STREAMING_AND_SQTT = 3


class Context:
    def __init__(self, library: "Library", device_handle: int, gpu: Gpu, catalog: Catalog, flags: int) -> None:
        self.library = library
        self.device_handle = device_handle
        self.gpu = gpu
        self.catalog = catalog
        self.flags = flags
        self.sessions: dict[int, Session] = {}
        self.active: Session | None = None
        """Stays set when a running session is deleted, which blocks the context for good."""
        self.outlived_destroy = False
        self.lost = False
        self.wave_slots = gpu.device.units.get("wave_slots", 0)

    @property
    def state(self) -> ContextState:
        return ContextState.PROFILING if self.active else ContextState.IDLE


class Session:
    def __init__(self, context: Context, type_: SessionType) -> None:
        self.library = context.library
        self.context = context
        self.type = type_
        self.trace = TRACE.initial
        self.sqtt_settings = {"InstructionMask": 0, "ComputeUnitId": 0}
        self.reset()

    def reset(self) -> None:
        self.state = SESSION.initial
        self.enabled: dict[int, Counter] = {}
        self.pass_count: int | None = 0
        """None once the selection has changed, until it is planned again."""
        self.passes: list[Pass] = []
        self.collected: frozenset[Counter] = frozenset()
        """The counters whose results can be found, known once the session has ended."""
        self.polls_left: list[int] | None = None
        """For each pass, how many more polls find its results late. None before the first poll."""
        self.results: Results | None = None

    def enable(self, index: int, counter: Counter) -> None:
        self.enabled[index] = counter
        self.pass_count = self.results = None

    def disable(self, *indices: int) -> None:
        for index in indices:
            del self.enabled[index]
        self.pass_count = self.results = None

    @property
    def running(self) -> bool:
        return self.state in (SessionState.RUNNING, SessionState.ABORTED)

    @property
    def last_pass_begun(self) -> int:
        return max((pass_.index for pass_ in self.passes if pass_.lists), default=0)

    def abandon(self) -> None:
        self.state = SessionState.ABORTED
        self.context.gpu.release(self)
        if self.context.active is self:
            self.context.active = None


class Pass:
    def __init__(self, index: int) -> None:
        self.index = index
        self.state = PASS.initial
        self.lists: dict[int, CommandList] = {}
        self.samples: dict[int, Sample] = {}
        """By id. For a continued sample, its last part."""
        self.copied_ids: list[int] = []

    def open_list(self) -> "CommandList | None":
        return next((commands for commands in self.lists.values() if commands.state is not ListState.ENDED), None)

    def unfinished_sample(self) -> "Sample | None":
        return next((sample for sample in self.samples.values() if sample.state is not SampleState.ENDED), None)


class CommandList:
    def __init__(self, session: Session, pass_: Pass, origin: Origin, *, secondary: bool) -> None:
        self.library = session.library
        self.session = session
        self.pass_ = pass_
        self.origin = origin
        self.secondary = secondary
        self.state = COMMAND_LIST.initial
        self.sample_ids: set[int] = set()
        self.current: Sample | None = None

    def open_sample(self, sample: "Sample") -> None:
        self.current = self.pass_.samples[sample.id] = sample
        self.sample_ids.add(sample.id)


class Sample:
    """A sample, or one command list's part of a continued one."""

    __slots__ = ("id", "origin", "secondary", "state")

    def __init__(self, id_: int, origin: Origin, secondary: bool, state: SampleState = SampleState.OPEN) -> None:
        self.id = id_
        self.origin = origin
        self.secondary = secondary
        self.state = state
