"""The Machine: its life, its doors, and what it saw."""

import os
import subprocess
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import TracebackType
from typing import Any, Self

from fakeperf.binding import Binding
from fakeperf.core.dispatch import Listener
from fakeperf.core.errors import FakeperfWarning, SettingError
from fakeperf.core.records import CallRecord, Violation
from fakeperf.core.rules import UNMATCHED
from fakeperf.machine.apis import surfaces
from fakeperf.machine.doors import Doors
from fakeperf.machine.options import Options
from fakeperf.machine.scenario import Scenario
from fakeperf.machine.steering import Steering
from fakeperf.machine.verdict import Expectation, Verdict
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.native.emulator import Emulator
from fakeperf.native.python_door import FakeCDLL
from fakeperf.native.same_process import loader

PathLike = str | os.PathLike[str]

NO_CALLS = (
    "the command made no call to fakeperf. Check that it profiles at all, that it loads the library dynamically, "
    "and that it keeps LD_AUDIT and FAKEPERF_SOCKET in its environment"
)


def read_options(scenario: PathLike | None = None, **given: Any) -> tuple[Options, Scenario | None]:
    """The options of a scenario file, overridden by those given."""
    file = None if scenario is None else Scenario(scenario)
    from_file = file.options() if file else {}
    return Options.of(**from_file | {name: value for name, value in given.items() if value is not None}), file


class Machine(Steering):
    """One emulated computer. Inside `with`, the vendors' library names lead to it; leaving checks the client.

    `violations` is "fail", "warn" or "ignore". `drop_ins=False` loads nothing into this process.
    """

    _verdict: Verdict

    def __init__(
        self,
        devices: str | Sequence[str] | None = None,
        *,
        seed: int | None = None,
        violations: str | None = None,
        scenario: PathLike | None = None,
        nvpw: str | None = None,
        gpa: str | None = None,
        cupti: bool | None = None,
        catalogs: PathLike | None = None,
        drop_ins: bool | None = None,
    ) -> None:
        self._options, file = read_options(
            scenario, devices=devices, seed=seed, violations=violations, nvpw=nvpw, gpa=gpa, cupti=cupti,
            catalogs=catalogs, drop_ins=drop_ins,
        )  # fmt: skip
        super().__init__(Emulator(Computer(self.settings, self._options.seed), surfaces(self.settings)))
        self._dispatcher = self._emulator.dispatcher
        self._doors = Doors(self._emulator)
        self._begin_verdict(self._options.violations)
        if file:
            file.apply(self)

    @property
    def settings(self) -> Settings:
        return self._options.settings

    @property
    def violations(self) -> list[Violation]:
        """Those so far, expected or not. What was left open shows once its process or the test has ended."""
        return self._verdict.violations()

    @property
    def calls(self) -> Counter[str]:
        """How often each function was called."""
        self._doors.settle()
        with self._dispatcher.lock:
            return Counter(self._verdict.log.counts)

    @property
    def trace(self) -> list[CallRecord]:
        """The last thousand calls."""
        self._doors.settle()
        with self._dispatcher.lock:
            return self._verdict.log.trace()

    @property
    def never_called(self) -> list[str]:
        """The functions that were not called, of the libraries that were."""
        called = self.calls.keys()
        used = [surface for surface in self._emulator.surfaces.values() if called & surface.functions.keys()]
        return sorted({function for surface in used for function in surface.functions} - called)

    @property
    def crash(self) -> BaseException | None:
        """The first failure of fakeperf itself. Leaving `with` raises it."""
        return self._verdict.log.crash

    def left_open(self) -> list[Violation]:
        """What this process would be told about its sessions and objects if the test ended now."""
        process, after_call = self._emulator.own_process, self._verdict.after_call
        with self._dispatcher.lock:
            return [*process.open_sessions(after_call), *process.leaks(after_call)]

    def expect(self, rule: str) -> Expectation:
        """Require a violation of `rule` instead of failing on it: anywhere in the test, or in a `with` block."""
        return self._verdict.expect(rule)

    def listen(self, listener: Listener) -> None:
        """For fakeperf's own tools: be told of every call. Not a stable interface."""
        self._dispatcher.listeners.append(listener)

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
        before = self._dispatcher.last_call
        try:
            done = subprocess.run(args, env=self.env(env), **options)
        finally:
            self._doors.settle()
        if self._dispatcher.last_call == before and self._verdict.policy != "ignore":
            warnings.warn(NO_CALLS, FakeperfWarning, stacklevel=2)
        return done

    def __enter__(self) -> Self:
        if self._dispatcher.closed or self._doors.active:
            raise SettingError("a machine runs once; make a new one")
        if self._options.drop_ins:
            self._doors.activate()
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        __tracebackhide__ = True
        was_active = self._doors.active
        self.close()
        if was_active and error is None:
            loader.refuse_real_libraries()
        self._verdict.conclude(error)

    def close(self) -> None:
        """End every client and record what it left open. Unlike leaving `with`, this judges nothing."""
        if not self._dispatcher.closed:
            self._doors.close()
            self._dispatcher.end_process(self._emulator.own_process)
            self._report_unmatched(inherited=())

    @contextmanager
    def scope(
        self, *, seed: int | None = None, violations: str | None = None, scenario: PathLike | None = None
    ) -> Iterator[Self]:
        """One test on a longer-lived machine. The libraries keep their state and the declarations made so far.

        Violations, calls, time, submissions and what is declared in the block belong to it, and end with it.
        """
        __tracebackhide__ = True
        file = None if scenario is None else Scenario(scenario)
        if seed is None:
            seed = (file.options() if file else {}).get("seed", self._computer.workload.seed)
        self._doors.settle()
        outer, process = self._verdict, self._emulator.own_process
        inherited = [item for item, _ in self._computer.script.items()]
        with self._computer.scope(Options.of(seed=seed).seed):
            self._begin_verdict(violations or outer.policy)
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
                self._doors.settle()
                self._doors.forks.end_children()
                self._dispatcher.end_sessions(process, after_call=verdict.after_call)
                self._report_unmatched(inherited)
                process.faulted.clear()
                self._verdict, self._dispatcher.log = outer, outer.log
                verdict.conclude(failure)

    def _begin_verdict(self, policy: str) -> None:
        self._verdict = Verdict(policy, self._doors.settle, self._dispatcher.last_call)
        self._dispatcher.log = self._verdict.log

    def _report_unmatched(self, inherited: Iterable[object]) -> None:
        ignored = {*map(id, inherited), *self._doors.forks.applied}
        unmatched = [
            str(item) for item, applied in self._computer.script.items() if not applied and id(item) not in ignored
        ]
        if unmatched:
            message = f"{'; '.join(unmatched)} never applied"
            self._dispatcher.report([Violation(UNMATCHED.id, UNMATCHED.severity, "", message, os.getpid())])
