"""The command buffers of a driver that fakeperf stands in front of, where nothing needs guessing."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple, Protocol

from fakeperf.core.call import Call
from fakeperf.core.records import Origin
from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.driver import rules
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.tallies import Tally


class Mark(NamedTuple):
    """A push, or with no name a pop."""

    name: str | None
    origin: Origin


class Action(Protocol):
    """What a profiling library has put into a buffer, to happen at each submission."""

    def run(self, call: Call, queue: int) -> None: ...


class Submission(NamedTuple):
    queue: int
    origin: Origin
    in_pass: bool


class Commands:
    """What one buffer was given between two resets."""

    def __init__(self, buffer: int, gpu: Gpu, *, discarded: bool = False) -> None:
        self.buffer = buffer
        self.gpu = gpu
        self.steps: list[Mark | Tally | Commands] = []
        self.actions: list[Action] = []
        self.total: Tally = Counter()
        """With that of the secondary buffers that it executes."""
        self.first_pushes: dict[str, Origin] = {}
        self.submission: Submission | None = None
        """The latest."""
        self.discarded = discarded

    def mark(self, name: str | None, origin: Origin) -> None:
        self.steps.append(Mark(name, origin))
        if name is not None:
            self.first_pushes.setdefault(name, origin)

    def add(self, work: Tally) -> None:
        if not (self.steps and isinstance(last := self.steps[-1], Counter)):
            self.steps.append(last := Counter())
        last.update(work)
        self.total.update(work)

    def execute(self, secondary: "Commands") -> None:
        self.steps.append(secondary)
        self.total.update(secondary.total)

    def flattened(self) -> Iterator["Mark | Tally | Commands"]:
        """Itself, and then its steps, with those of each secondary buffer after that buffer."""
        yield self
        for step in self.steps:
            if isinstance(step, Commands):
                yield from step.flattened()
            else:
                yield step


class State(Enum):
    INITIAL = "not begun"
    RECORDING = "recording"
    EXECUTABLE = "ended"


class Event(Enum):
    BEGIN = "vkBeginCommandBuffer"
    END = "vkEndCommandBuffer"
    RESET = "a reset"
    PROFILE = "a profiler's command"


class CommandBuffer(StateMachine[State, Event]):
    # Mistakes in Vulkan's own calls are left to its validation layer.
    table = StateTable(
        "Vulkan command buffer",
        {
            State.INITIAL: {Event.BEGIN: State.RECORDING},
            State.RECORDING: {Event.PROFILE: State.RECORDING, Event.END: State.EXECUTABLE, Event.RESET: State.INITIAL},
            State.EXECUTABLE: {Event.BEGIN: State.RECORDING, Event.RESET: State.INITIAL},
        },
        [Mistake(rules.NOT_RECORDING)],
        outcomes=[Event.BEGIN, Event.END, Event.RESET],
    )

    def __init__(self, handle: int, gpu: Gpu) -> None:
        super().__init__()
        self.commands = Commands(handle, gpu)

    def start_afresh(self, event: Event) -> None:
        self.undergo(event)
        self.commands.discarded = True
        self.commands = Commands(self.commands.buffer, self.commands.gpu)

    def for_profiler(self, call: Call) -> Commands:
        """Where a profiling library's command goes. Unless the buffer is recording, that is nowhere that runs."""
        self.fire(call, Event.PROFILE)
        if self.state is State.RECORDING:
            return self.commands
        return Commands(self.commands.buffer, self.commands.gpu, discarded=True)
