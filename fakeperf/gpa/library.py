"""One graphics API's library in one process: its contexts, what they share, and its logging callback."""

from dataclasses import dataclass
from typing import TypeVar

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Answer, Call
from fakeperf.core.presets import Preset
from fakeperf.core.records import Origin
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import require
from fakeperf.gpa.catalog import Counter
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.dialect import Dialect
from fakeperf.gpa.generator import exposed_counters
from fakeperf.gpa.logger import Logger
from fakeperf.gpa.objects import CommandList, Context, Session
from fakeperf.gpa.splitter import split
from fakeperf.gpa.status import Status
from fakeperf.model.computer import Computer, GpuAssignment
from fakeperf.model.device import Vendor

Owned = TypeVar("Owned", Context, Session, CommandList)

_NOT_FOUND = {
    Context: Status.CONTEXT_NOT_FOUND,
    Session: Status.SESSION_NOT_FOUND,
    CommandList: Status.COMMAND_LIST_NOT_FOUND,
}


class Library:
    def __init__(self, computer: Computer, dialect: Dialect, api: str) -> None:
        self.computer = computer
        self.dialect = dialect
        self.api = api
        self.has_command_lists = api in ("vk", "dx12")
        self.gpus = GpuAssignment(computer.gpus_of(Vendor.AMD))
        self.logger = Logger()
        self.initialization = 0
        """A handle that the client never sees, so that a missing Destroy is reported like any leak."""
        self.contexts: dict[int, Context] = {}
        self.shown: CounterList | None = None
        self.planned: tuple[Counter, ...] = ()
        """What the one scheduler split last, whichever session asked."""
        self.planned_by: Origin | None = None

    def check_initialized(self, call: Call) -> None:
        """Only version 4 refuses."""
        if not self.initialization and self.dialect.major >= 4:
            raise call.refuse(rules.NOT_INITIALIZED, Status.GPA_NOT_INITIALIZED, "needs Initialize first")

    def require_early(self, call: Call, **pointers: int) -> None:
        """Version 3 checks these pointers before any handle. Version 4 checks them where they are used."""
        if self.dialect.major < 4:
            require(call, **pointers)

    def get(self, call: Call, handle: int, kind: type[Owned]) -> Owned:
        if not self.initialization:
            self.check_initialized(call)
        target = call.find(handle, kind) or call.resolve(
            handle, kind, _NOT_FOUND[kind] if handle else Status.NULL_POINTER
        )
        if target.library is not self:
            message = (
                f"was given a {kind.__name__} of GPA's {target.library.api} library, not of its {self.api} library"
            )
            raise call.refuse(core_rules.HANDLE_WRONG_KIND, _NOT_FOUND[kind], message)
        return target

    def show_counters(self, call: Call, context: Context) -> None:
        """Make this context's counters those of every context."""
        shown = CounterList(context.catalog, exposed_counters(context.catalog, context.flags))
        if any(other is not context for other in self.contexts.values()):
            shown.warn_if_replacing(call, self.shown)
        self.shown = shown

    def counters(self, call: Call, context: Context) -> CounterList:
        if context.outlived_destroy:
            raise call.refuse(rules.NOT_INITIALIZED, Status.FAILED, "used a context that was opened before Destroy")
        if not (self.shown and self.shown.counters):
            raise call.refuse(rules.NO_COUNTERS_SHOWN, Status.FAILED, "used a context that shows no counters")
        return self.shown

    def plan(self, call: Call, session: Session) -> int:
        """Split a session's counters into passes, and give their number."""
        self.planned, self.planned_by = tuple(session.enabled.values()), call.origin
        return len(split(session.context.catalog, self.planned))

    def pass_count(self, call: Call, session: Session) -> int:
        if session.pass_count is None:
            self.counters(call, session.context)
            session.pass_count = self.plan(call, session)
        return session.pass_count

    def need_gpu(self, call: Call, context: Context, status: Status) -> None:
        """Fail with `status` if the device is lost. It stays lost for as long as the context lives."""
        if context.lost or call.preset(Preset.DEVICE_LOST, context.gpu.index):
            context.lost = True
            call.process.faulted.add(call.function)
            raise Answer(status)


@dataclass(frozen=True)
class LibraryMaker:
    """Equal makers share their state, and every graphics API has its own."""

    dialect: Dialect
    api: str

    def __call__(self, computer: Computer) -> Library:
        return Library(computer, self.dialect, self.api)
