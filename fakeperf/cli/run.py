"""`fakeperf run`: the command owns stdout, and fakeperf writes to stderr."""

import argparse
import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import TextIO

from fakeperf.cli.arguments import add_command_argument, add_machine_arguments, command_of, machine_options
from fakeperf.core.errors import SettingError, quote
from fakeperf.core.rules import ERROR
from fakeperf.machine import Machine
from fakeperf.machine.machine import NO_CALLS
from fakeperf.machine.trace_file import TraceFile
from fakeperf.machine.verdict import POLICIES

REPORT_FORMAT = 1
VIOLATED, INTERNAL_ERROR, CANNOT_EXECUTE, NOT_FOUND = 3, 70, 126, 127
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_machine_arguments(parser)
    parser.add_argument(
        "--violations", choices=POLICIES, default="fail",
        help="with `fail`, the default, exit with 3 if the command succeeds but breaks a rule",
    )  # fmt: skip
    parser.add_argument("--report", type=Path, metavar="FILE", help="write the calls and violations as JSON")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write each call as a line of JSON")
    add_command_argument(parser)


def run(args: argparse.Namespace) -> int:
    command = command_of(args)
    machine = Machine(**machine_options(args))
    with ExitStack() as stack:
        stack.callback(machine.close)
        # Opened before the command starts, so that a bad path loses no run; emptied only once it has started.
        report, trace = (path and stack.enter_context(_open(path)) for path in (args.report, args.trace))
        if trace:
            _empty(trace)
            machine.listen(TraceFile(trace))
        try:
            status = _execute(command, machine)
        except OSError as error:
            print(f"fakeperf: cannot run {quote(command[0])}: {error.strerror}", file=sys.stderr)
            return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE
        machine.close()
        if report:
            _empty(report)
            json.dump(_report(machine), report, indent=1)
            report.write("\n")
    return _judge(machine, args.violations, status)


def _open(path: Path) -> TextIO:
    try:
        return path.open("a", encoding="utf-8")
    except OSError as error:
        raise SettingError(f"cannot write {path}: {error.strerror}") from None


def _empty(file: TextIO) -> None:
    with suppress(OSError):  # A pipe or terminal holds nothing.
        file.truncate(0)


def _execute(command: list[str], machine: Machine) -> int:
    """The command's exit status, as a shell gives it."""
    children: list[subprocess.Popen[bytes]] = []

    def forward(number: int, frame: FrameType | None) -> None:
        if not children:
            raise SystemExit(128 + number)
        # The terminal has sent its keys to the whole foreground group already.
        if not (number in (signal.SIGINT, signal.SIGQUIT) and _in_foreground()):
            children[0].send_signal(number)

    with ExitStack() as stack:
        for number in _FORWARDED:
            if signal.getsignal(number) is not signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, forward))
        children.append(subprocess.Popen(command, env=machine.env(), close_fds=False))
        status = children[0].wait()
    if status < 0 and -status not in (*_FORWARDED, signal.SIGPIPE):
        # A shell would have said so, had it started the command itself.
        print(f"fakeperf: {quote(command[0])} was killed: {signal.strsignal(-status)}", file=sys.stderr)
    return 128 - status if status < 0 else status


def _in_foreground() -> bool:
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _report(machine: Machine) -> dict[str, object]:
    calls, fields = machine.calls, ("rule", "severity", "function", "message", "pid", "count")
    return {
        "format": REPORT_FORMAT,
        "calls": dict(sorted(calls.items())),
        "violations": [{name: getattr(violation, name) for name in fields} for violation in machine.violations],
        "never_called": machine.never_called,
    }


def _judge(machine: Machine, policy: str, status: int) -> int:
    if policy != "ignore":
        for violation in machine.violations:
            print(violation, file=sys.stderr)
    if not machine.calls:
        print(f"fakeperf: warning: {NO_CALLS}", file=sys.stderr)
    if machine.crash:
        print("fakeperf: internal error while serving a call; please report this", file=sys.stderr)
        traceback.print_exception(machine.crash)
        return status or INTERNAL_ERROR
    violated = policy == "fail" and any(violation.severity is ERROR for violation in machine.violations)
    return status or (VIOLATED if violated else 0)
