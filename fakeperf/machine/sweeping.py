"""Reruns a client once for each call site, with that call failing."""

import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import EmulatorError, SettingError, quote, unknown
from fakeperf.core.exits import crash_of
from fakeperf.core.records import CallRecord, Violation
from fakeperf.core.rules import ERROR
from fakeperf.core.sites import Site
from fakeperf.machine.control import CONTROL
from fakeperf.machine.machine import NO_CALLS, Machine, PathLike
from fakeperf.machine.verdict import LEFT_OPEN

_SHELL_CRASHES = {128 + signal.Signals[f"SIG{name}"] for name in ("SEGV", "ABRT", "ILL", "FPE")}
_LAST_WORDS = ("Traceback (most recent call last):", "wine: Unhandled")
_KEPT_OUTPUT = 1 << 16


class Outcome(StrEnum):
    CRASHED = "crashed"
    """Ended by a signal, or by an exception that Python or Windows had to catch."""
    HUNG = "hung"
    LEAKED = "leaked"
    """Left a session open."""
    MISUSED = "misused"
    """Went on to break another rule."""
    FAILED = "failed"
    """Exited with an error status, having tidied up."""
    SURVIVED = "survived"
    UNREACHED = "unreached"
    """Did not make the call this time."""


class CallSite(NamedTuple):
    function: str
    nth: int
    """Which call of the function was the first from here."""
    location: str
    """The calling file and the offset in it."""
    status: str
    """What the call is made to answer."""


class SweepResult(NamedTuple):
    site: CallSite
    outcome: Outcome
    returncode: int | None
    violations: list[Violation]
    output: str
    """The end of what the client printed."""

    @property
    def is_problem(self) -> bool:
        return self.outcome in (Outcome.CRASHED, Outcome.HUNG, Outcome.LEAKED)


def sweep(
    command: Sequence[PathLike],
    *,
    calls: str = "*",
    status: str | None = None,
    timeout: float = 10,
    prepare: Callable[[Machine], object] | None = None,
    **settings: Any,
) -> list[SweepResult]:
    """Run `command` untouched, then once for each of its call sites, each time on a new `Machine(**settings)`.

    `calls` is a glob of functions. `status` defaults to each API's internal error. `prepare` may declare work, pins
    and faults on each machine. A run that lasts over `timeout` seconds has hung.
    """

    settings.update(drop_ins=False, violations="ignore")

    def new_machine() -> Machine:
        machine = Machine(**settings)
        if prepare:
            prepare(machine)
        return machine

    if isinstance(timeout, bool) or not timeout > 0:
        raise SettingError(f"timeout must be a number of seconds above 0, not {timeout!r}")
    results = []
    for site in _call_sites(new_machine(), command, calls, status, timeout):
        machine = new_machine()
        machine.fail(site.function, site.status, nth=site.nth)
        returncode, output = _run(machine, command, timeout)
        reached = machine.calls[site.function] >= site.nth
        errors = [
            v for v in machine.violations if (v.severity is ERROR or v.rule.endswith(LEFT_OPEN)) and not v.allowed
        ]
        outcome = _judge(returncode, output, errors) if reached else Outcome.UNREACHED
        results.append(SweepResult(site, outcome, returncode, errors, output))
    return results


def _call_sites(
    machine: Machine, command: Sequence[PathLike], calls: str, status: str | None, timeout: float
) -> list[CallSite]:
    counts, seen, statuses = Counter[str](), set[object](), set[str]()
    sites: dict[tuple[str, str], CallSite] = {}

    def note(call: Call, record: CallRecord) -> None:
        surface, function = call.surface, record.function
        # A sweep is of the profiler's error paths, unless it asks for others by name.
        if not surface.profiles and calls == "*":
            return
        counts[function] += 1
        if surface is CONTROL or (function, record.pid, record.caller) in seen or not fnmatchcase(function, calls):
            return
        seen.add((function, record.pid, record.caller))
        statuses.update(surface.statuses)
        if status is None or status in surface.statuses:
            location, answer = (
                record.caller.in_module if isinstance(record.caller, Site) else "",
                status or surface.status_names[surface.fallbacks.internal],
            )
            sites.setdefault((function, location), CallSite(function, counts[function], location, answer))

    machine.listen(note)
    returncode, output = _run(machine, command, timeout)
    if returncode != 0:
        how = f"ran over {timeout} seconds" if returncode is None else f"exited with {returncode}"
        raise SettingError(f"the command {how} with no call failing, so there is nothing to compare with\n{output}")
    if not counts:
        raise SettingError(NO_CALLS)
    if not sites:
        raise unknown("status", str(status), statuses) if seen else unknown("call of this command", calls, counts)
    return list(sites.values())


def _run(machine: Machine, command: Sequence[PathLike], timeout: float) -> tuple[int | None, str]:
    """The return code, or None after a timeout, and the end of the output. Closes the machine."""
    with tempfile.TemporaryFile() as output:
        try:
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            with subprocess.Popen(command, env=machine.env(), start_new_session=True, **streams) as child:
                try:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(timeout)
                    returncode = child.returncode
                finally:
                    _kill_with_children(child)
        except OSError as error:
            raise SettingError(f"cannot run {quote(str(command[0]))}: {error.strerror}") from None
        finally:
            machine.close()
        if machine.crash:
            raise EmulatorError("fakeperf failed while serving a call; please report this") from machine.crash
        output.seek(max(output.seek(0, os.SEEK_END) - _KEPT_OUTPUT, 0))
        return returncode, output.read().decode(errors="replace")


def _kill_with_children(child: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        if child.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
            child.kill()
    else:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)


def _judge(returncode: int | None, output: str, errors: list[Violation]) -> Outcome:
    if returncode is None:
        return Outcome.HUNG
    if crash_of(returncode) or returncode in _SHELL_CRASHES or (returncode and any(map(output.count, _LAST_WORDS))):
        return Outcome.CRASHED
    if any(violation.rule.endswith(LEFT_OPEN) for violation in errors):
        return Outcome.LEAKED
    if errors:
        return Outcome.MISUSED
    return Outcome.FAILED if returncode else Outcome.SURVIVED
