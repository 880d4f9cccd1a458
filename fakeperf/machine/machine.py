"""The Machine: its life, its doors, and what it saw."""

import copy
import os
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

from fakeperf.binding import Binding
from fakeperf.core.dispatch import Listener
from fakeperf.core.errors import FakeperfWarning, SettingError
from fakeperf.core.forwarding import FORWARDED, forwarded
from fakeperf.core.process import Process
from fakeperf.core.records import CallRecord, Violation
from fakeperf.core.rules import UNMATCHED
from fakeperf.machine.allowance import Allowance
from fakeperf.machine.apis import surfaces
from fakeperf.machine.doors import Doors
from fakeperf.machine.injection import Injection
from fakeperf.machine.known_names import CallCounts
from fakeperf.machine.options import Options, merged
from fakeperf.machine.scenario import Scenario
from fakeperf.machine.verdict import Expectation, Verdict, is_early_exit
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.native.emulator import Emulator
from fakeperf.native.loader import RealLibraryError
from fakeperf.native.python_door import FakeCDLL

if TYPE_CHECKING:
    from fakeperf.timeline import Recorder

PathLike = str | os.PathLike[str]

NO_CALLS = (
    "the command made no call to fakeperf's profiling libraries. Check that it profiles at all, that it loads the "
    "library dynamically, and that it keeps the environment that it was given. A CUDA program needs `--cuda`, and "
    "one under Wine needs `--windows`"
)


def read_options(scenario: PathLike | None = None, **given: Any) -> tuple[Options, Scenario | None]:
    """The options of a scenario file, overridden by those given."""
    file = None if scenario is None else Scenario(scenario)
    return Options.of(**merged(file.options() if file else {}, given)), file


class Machine(Injection):
    """One emulated computer. Inside `with`, the vendors' library names lead to it, in children too.

    Leaving checks the client. `violations` is "fail", "warn" or "ignore".
    `drop_ins=False` loads nothing into this process.
    """

    _verdict: Verdict
    _refused_in: Verdict | None = None

    def __init__(
        self,
        devices: str | Sequence[str] | None = None,
        *,
        seed: int | None = None,
        violations: str | None = None,
        allow: str | Sequence[str] | None = None,
        scenario: PathLike | None = None,
        nvpw: str | None = None,
        gpa: str | None = None,
        cupti: bool | None = None,
        cuda: bool | None = None,
        vulkan: bool | None = None,
        windows: bool | None = None,
        catalogs: PathLike | None = None,
        cards: Sequence[Mapping[str, Any]] | None = None,
        drop_ins: bool | None = None,
    ) -> None:
        self._options, file = read_options(
            scenario, devices=devices, seed=seed, violations=violations, nvpw=nvpw, gpa=gpa, cupti=cupti,
            cuda=cuda, vulkan=vulkan, windows=windows, catalogs=catalogs, cards=cards, allow=allow, drop_ins=drop_ins,
        )  # fmt: skip
        emulator = Emulator(Computer(self.settings, self._options.seed), surfaces(self.settings))
        self._doors = Doors(emulator, self._follow_link)
        super().__init__(emulator, self._doors.refresh)
        self._dispatcher, emulator.steer, self._entered = emulator.dispatcher, self._steer_for, False
        self._begin_verdict(self._options.violations, self._options.allow)
        if file:
            file.apply(self)

    @property
    def settings(self) -> Settings:
        return self._options.settings

    @property
    @forwarded
    def violations(self) -> list[Violation]:
        """Those so far, expected or not. What was left open shows once its process or the test has ended."""
        return self._verdict.violations()

    @property
    @forwarded
    def calls(self) -> CallCounts:
        """How often each function was called."""
        self._doors.settle()
        with self._dispatcher.lock:
            return CallCounts(self._verdict.log.counts)

    @property
    @forwarded
    def trace(self) -> list[CallRecord]:
        """The last thousand calls."""
        self._doors.settle()
        with self._dispatcher.lock:
            return self._verdict.log.trace()

    @property
    def profiling_calls(self) -> int:
        """How many calls show that a profiler is at work. Not a stable interface."""
        others = [surface.functions for surface in self._emulator.surfaces.values() if not surface.profiles]
        return sum(count for name, count in self.calls.items() if not any(name in some for some in others))

    @property
    def never_called(self) -> list[str]:
        """The functions that were not called, of the profiling libraries that were."""
        called, surfaces = self.calls.keys(), self._emulator.surfaces.values()
        used = [surface for surface in surfaces if surface.profiles and called & surface.functions.keys()]
        return sorted({function for surface in used for function in surface.emulated} - called)

    @property
    def crash(self) -> BaseException | None:
        """The first failure of fakeperf itself. Leaving `with` raises it."""
        return self._verdict.crash or self._verdict.log.crash

    @forwarded
    def left_open(self) -> list[Violation]:
        """What this process would be told about its sessions and objects if the test ended now."""
        process, after_call = self._process, self._verdict.after_call
        with self._dispatcher.lock:
            return [*process.open_sessions(after_call), *process.leaks(after_call)]

    def expect(self, rule: str) -> Expectation:
        """Require a violation of `rule` instead of failing on it: anywhere in the test, or in a `with` block."""
        return self._verdict.expect(rule)

    def listen(self, listener: Listener) -> None:
        """For fakeperf's own tools: be told of every call. Not a stable interface."""
        self._emulator.listen(listener)

    def timeline(self, path: PathLike) -> None:
        """Record from now on. The end of the test, or of the machine, writes Trace Event JSON to `path`."""
        self._timeline(str(Path(path).absolute()))

    @forwarded
    def _timeline(self, path: str) -> None:
        from fakeperf.timeline import record_into

        if self._dispatcher.closed:
            raise SettingError("this machine is closed")
        self._verdict.endings.enter_context(record_into(path, self._emulator))

    def record(self) -> "Recorder":
        """For fakeperf's own tools: begin a timeline that the caller writes. Not a stable interface."""
        from fakeperf.timeline import Recorder

        return Recorder(self._emulator)

    def cdll(self, name: str = "libnvperf_host.so") -> FakeCDLL:
        """A library of this machine that needs no compiler, in place of `ctypes.CDLL(name)`."""
        return self._doors.cdll(name)

    def binding(self, name: str = "libnvperf_host.so") -> Binding:
        """A ready binding over `cdll(name)`."""
        return Binding(self.cdll(name), self._doors.surface(name).abi)

    def env(self, base: Mapping[str, str] | None = None) -> dict[str, str]:
        """`base`, or os.environ, with what a child process needs to reach this machine."""
        if self._dispatcher.closed:
            raise SettingError("this machine is closed")
        return self._doors.environment(os.environ if base is None else base)

    def run(
        self, args: Any, *, env: Mapping[str, str] | None = None, **options: Any
    ) -> subprocess.CompletedProcess[Any]:
        """`subprocess.run`, with the command and its children served by this machine."""
        before = self.profiling_calls
        try:
            done = subprocess.run(args, env=self.env(env), **options)
        finally:
            self._doors.settle()
        if self.profiling_calls == before and self._verdict.policy != "ignore" and not self.forward:
            warnings.warn(NO_CALLS, FakeperfWarning, stacklevel=2)
        return done

    def __enter__(self) -> Self:
        if self._dispatcher.closed or self._entered:
            raise SettingError("a machine runs once; make a new one")
        self._doors.activate(drop_ins=self._options.drop_ins)
        self._entered = True
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        try:
            self._refuse_real_libraries(error)
        finally:
            self.close()
        if not self.forward:
            self._verdict.judge(error, final=True)

    def judge_so_far(self, error: BaseException | None = None, *, stopped: bool = False) -> None:
        """For test runners: what leaving `with` would do, but the machine runs on. Not a stable interface.

        `stopped`: `error` has cut the test short.
        """
        __tracebackhide__ = True
        if not self.forward:
            self._verdict.stopped = error if stopped else self._verdict.stopped
            self._refuse_real_libraries(error)
            self._verdict.judge(error, final=False)

    def _refuse_real_libraries(self, error: BaseException | None) -> None:
        """Once for each test. One that has failed anyway is only told, since this may be why."""
        try:
            if self._verdict is not self._refused_in:
                self._doors.refuse_real_libraries()
        except RealLibraryError as real:
            self._refused_in = self._verdict
            if error is None or is_early_exit(error):
                raise
            error.add_note(str(real))

    def close(self) -> None:
        """End every client and record what it left open. Unlike leaving `with`, this judges nothing."""
        if not (self._dispatcher.closed or self.forward):
            self._doors.close()
            self._dispatcher.end_process(self._emulator.own_process)
            self._report_unmatched(inherited=())
            self._verdict.endings.close()

    @contextmanager
    def scope(
        self,
        *,
        seed: int | None = None,
        violations: str | None = None,
        allow: str | Sequence[str] | None = None,
        scenario: PathLike | None = None,
    ) -> Iterator[Self]:
        """One test on a longer-lived machine. The libraries keep their state and the declarations made so far.

        Violations, calls, time, submissions and what is declared in the block belong to it, and end with it.
        """
        __tracebackhide__ = True
        if self.forward:
            # A runner that forks for each test reads the verdict in the fork.
            self._doors.take_over(drop_ins=self._options.drop_ins)
        file = None if scenario is None else Scenario(scenario)
        own = merged(
            {"seed": self._computer.workload.seed}, file.options() if file else {}, {"seed": seed, "allow": allow}
        )
        options, outer = Options.of(seed=own["seed"], allow=own["allow"]), self._verdict
        inherited = [item for item, _ in self._computer.script.items()]
        self._doors.settle()
        with ExitStack() as stack:
            stack.callback(self._doors.refresh)
            stack.enter_context(self._computer.scope(options.seed))
            self._begin_verdict(violations or outer.policy, (*outer.allow, *options.allow))
            outer.hand_over(self._verdict)
            verdict, failure = self._verdict, None
            try:
                if file:
                    file.apply(self)
                yield self
            except BaseException as error:
                failure = error
                raise
            finally:
                if not self.forward:
                    self._end_scope(verdict, outer, inherited, failure)

    def _end_scope(self, own: Verdict, outer: Verdict, inherited: list[object], failure: BaseException | None) -> None:
        __tracebackhide__ = True
        try:
            self._refuse_real_libraries(failure)
        finally:
            self._doors.settle()
            with self._dispatcher.lock:
                for process in (self._emulator.own_process, *self._emulator.children.processes):
                    self._dispatcher.end_sessions(process, after_call=own.after_call)
                    process.faulted.clear()
                self._report_unmatched(inherited)
                self._verdict, self._dispatcher.log = outer, outer.log
            own.endings.close()
        own.judge(failure, final=True)

    def _begin_verdict(self, policy: str, allow: Sequence[Allowance]) -> None:
        self._verdict = Verdict(policy, allow, self._doors.settle, self._dispatcher.last_call)
        self._dispatcher.log = self._verdict.log

    def _report_unmatched(self, inherited: Iterable[object]) -> None:
        ignored, script = set(map(id, inherited)), self._computer.script
        if unmatched := [str(item) for item, applied in script.items() if not applied and id(item) not in ignored]:
            self._dispatcher.report([Violation.of(UNMATCHED, f"{'; '.join(unmatched)} never applied", os.getpid())])

    def _follow_link(self) -> None:
        self.forward = self.clock.forward = self._emulator.link.steer if self._emulator.link else None

    def _steer_for(self, process: Process, method: str, arguments: list[Any], keywords: dict[str, Any]) -> object:
        as_that_process = copy.copy(self)
        as_that_process._process = process
        return FORWARDED[method](self.clock if method.startswith("Clock.") else as_that_process, *arguments, **keywords)
