"""One graphics API's library in one process: its contexts, what they share, and its logging callback."""

from typing import TypeVar

from fakeperf.core import rules as core_rules
from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.core.records import Origin
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.placement import HandleKind, Placements
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import require
from fakeperf.gpa.catalog import Counter
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.dialect import GpaDialect
from fakeperf.gpa.flags import exposed_counters
from fakeperf.gpa.logger import Logger
from fakeperf.gpa.objects import CommandList, Context, Session
from fakeperf.gpa.splitter import split
from fakeperf.gpa.status import Status
from fakeperf.model.computer import Computer

Owned = TypeVar("Owned", Context, Session, CommandList)

_DEVICE_KINDS = {
    "vk": HandleKind.VULKAN_PHYSICAL_DEVICE,
    "gl": HandleKind.GL_CONTEXT,
    "dx11": HandleKind.DIRECT3D_DEVICE,
    "dx12": HandleKind.DIRECT3D_DEVICE,
}
_NOT_FOUND = {
    Context: Status.CONTEXT_NOT_FOUND,
    Session: Status.SESSION_NOT_FOUND,
    CommandList: Status.COMMAND_LIST_NOT_FOUND,
}


class GpaLibrary:
    def __init__(self, process: Process, dialect: GpaDialect, api: str) -> None:
        self.computer: Computer = process.computer
        self.dialect = dialect
        self.api = api
        self.has_command_lists = api in ("vk", "dx12")
        self._placements = process.state(Placements)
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
        if target.api != self.api:
            message = f"was given a {kind.__name__} of GPA's {target.api} library, not of its {self.api} library"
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

    def gpu_of(self, instance: int, physical_device: int, device: int) -> Gpu | None:
        """Only Vulkan has an instance, and more than one handle for a device."""
        series = (self.api, instance if self.api == "vk" else 0)
        return self._placements.ask(Vendor.AMD, _DEVICE_KINDS[self.api], physical_device, series, alias=device)
