"""The driver and the runtime as two spellings of one model. They differ in how CUDA starts and a context is found."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

from fakeperf.abi.memory import BadPointer
from fakeperf.core.call import Answer, Call
from fakeperf.core.lifetimes import Scoped
from fakeperf.core.presets import Preset
from fakeperf.core.process import Process
from fakeperf.core.registry import Kind, Registry
from fakeperf.core.rules import Rule
from fakeperf.cuda import rules
from fakeperf.cuda.objects import Kernel, Stream
from fakeperf.cuda.status import Status
from fakeperf.driver.allocations import Allocations
from fakeperf.driver.contexts import Context, Contexts
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.launches import Launch
from fakeperf.model.computer import Computer
from fakeperf.nvidia.releases import release_of

PER_THREAD_SUFFIXES = ("_ptsz", "_ptds")
DEFAULT_STREAMS = (0, 1, 2)
"""Null, the legacy stream and the thread's own."""
_OLD_VERSION = 11020


def _spellings(name: str) -> Iterator[str]:
    """`cuX(_v2)` stands for both. Each also stands for its forms with a default stream for each thread."""
    for versioned in {re.sub(r"\(.*\)", "", name), re.sub(r"[()]", "", name)}:
        yield from (versioned + suffix for suffix in ("", *PER_THREAD_SUFFIXES))


handles = Registry(_spellings)


def _screen_output(library: object, call: Call, address: int, name: str) -> None:
    if not address:
        raise BadPointer(0, "write")


OUTPUT = Kind(screen=_screen_output)
"""For a call that makes something, so that it makes nothing when it cannot hand it over."""


def check_flags(call: Call, flags: int, known: int) -> None:
    if flags & ~known:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_VALUE, f"was given the flags {flags:#x}")


def write_optional(call: Call, output: int, code: str, value: int) -> None:
    """For an output that the client may leave null."""
    if output:
        call.memory.write_value(output, code, value)


class InstalledDriver:
    """A process keeps the driver that it first saw."""

    def __init__(self, process: Process) -> None:
        computer: Computer = process.computer
        self._gpus = computer.gpus_of(Vendor.NVIDIA)
        self._is_old = Scoped[bool | None](computer.scopes, None)
        self.exists = bool(self._gpus)
        self.release = release_of(computer.settings.nvpw).cuda

    def is_old(self, call: Call) -> bool:
        if self._is_old.value is None:
            self._is_old.value = self.exists and bool(call.preset(Preset.OLD_DRIVER, self._gpus[0].index))
        return bool(self._is_old.value)

    def version(self, call: Call) -> int:
        return _OLD_VERSION if self.is_old(call) else self.release


class Library(ABC):
    bad_launch: Status
    """For a grid or block of a size that cannot be."""
    launch_rule: Rule
    last_launch: tuple[Context, Launch]
    """For the timeline, which looks once the call has returned."""

    def __init__(self, process: Process) -> None:
        self.installed = process.state(InstalledDriver)
        self.contexts = process.state(Contexts)
        self.allocations = process.state(Allocations)

    @abstractmethod
    def ask(self, call: Call) -> None:
        """Begins a call that only asks, and so may be a test of whether CUDA has started."""

    @abstractmethod
    def _thread_context(self, call: Call) -> Context: ...

    def start(self, call: Call) -> None:
        self.contexts.start(call)
        if not self.contexts.started:
            raise Answer(Status.NOT_INITIALIZED if self.contexts.forked else Status.NO_DEVICE)

    def act(self, call: Call) -> None:
        """Begins a call that does more than ask."""
        if self.contexts.forked:
            raise call.refuse(rules.FORKED, Status.NOT_INITIALIZED, "came in a fork of a process that had started CUDA")
        self.ask(call)

    def gpu(self, call: Call, ordinal: int) -> Gpu:
        self.ask(call)
        gpus = self.contexts.visible_gpus(call)
        if not 0 <= ordinal < len(gpus):
            raise Answer(Status.INVALID_DEVICE)
        return gpus[ordinal]

    def ordinal(self, call: Call, context: Context) -> int:
        return self.contexts.visible_gpus(call).index(context.gpu)

    def context(self, call: Call, *, works: bool = False) -> Context:
        """The thread's."""
        self.act(call)
        return self.usable(call, self._thread_context(call), works=works)

    def usable(self, call: Call, context: Context, *, works: bool = False) -> Context:
        """The GPU can be lost in a call that `works` on it or waits for it. From then on the context only fails."""
        if not context.active:
            raise call.refuse(rules.CONTEXT_DESTROYED, Status.CONTEXT_IS_DESTROYED, "used a context that has ended")
        gpu, since = context.gpu, context.active_since
        if (works or gpu.lost_since(since)) and gpu.fails(call, since):
            raise Answer(Status.LAUNCH_FAILED)
        return context

    def stream(self, call: Call, handle: int) -> Stream | None:
        """None for a default stream."""
        self.act(call)
        return None if handle in DEFAULT_STREAMS else call.resolve(handle, Stream, Status.INVALID_HANDLE)

    def stream_context(self, call: Call, handle: int, *, works: bool = False) -> Context:
        stream = self.stream(call, handle)
        return self.usable(call, stream.context, works=works) if stream else self.context(call, works=works)

    def launch_context(self, call: Call, stream: int) -> Context:
        return self.stream_context(call, stream)

    def kernel(self, call: Call, handle: int) -> Kernel:
        self.act(call)
        return call.resolve(handle, Kernel, Status.INVALID_HANDLE)


class Driver(Library):
    """libcuda, whose client starts CUDA and chooses contexts by itself."""

    bad_launch, launch_rule = Status.INVALID_VALUE, rules.BAD_LAUNCH

    def __init__(self, process: Process) -> None:
        super().__init__(process)
        self.refused_export_table = Scoped(process.computer.scopes, False)

    def ask(self, call: Call) -> None:
        if not self.contexts.started:
            raise Answer(Status.NOT_INITIALIZED)

    def act(self, call: Call) -> None:
        if not (self.contexts.started or self.contexts.forked):
            raise call.refuse(rules.NOT_INITIALIZED, Status.NOT_INITIALIZED, "came before cuInit had succeeded")
        super().act(call)

    def _thread_context(self, call: Call) -> Context:
        context = self.contexts.top(call.thread)
        if context is None:
            raise call.refuse(rules.NO_CONTEXT, Status.INVALID_CONTEXT, "came on a thread with no current context")
        return context
