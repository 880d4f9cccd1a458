"""`fakeperf run`: the command owns stdout, and fakeperf writes to stderr."""

import argparse
import json
import sys
import traceback
from contextlib import ExitStack
from itertools import combinations
from pathlib import Path

from fakeperf.cli.arguments import add_command_argument, add_machine_arguments, command_of, machine_options
from fakeperf.cli.child import execute
from fakeperf.core.call import Call
from fakeperf.core.errors import SettingError, quote
from fakeperf.core.output_file import OutputFile
from fakeperf.core.records import CallRecord
from fakeperf.core.rules import ERROR
from fakeperf.machine import Machine
from fakeperf.machine.machine import NO_CALLS
from fakeperf.machine.verdict import POLICIES

REPORT_FORMAT = 1
VIOLATED, INTERNAL_ERROR, CANNOT_WRITE, CANNOT_EXECUTE, NOT_FOUND = 3, 70, 74, 126, 127


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_machine_arguments(parser)
    parser.add_argument(
        "--violations", choices=POLICIES, default="fail",
        help="with `fail`, the default, exit with 3 if the command succeeds but breaks a rule",
    )  # fmt: skip
    parser.add_argument("--report", type=Path, metavar="FILE", help="write the calls and violations as JSON")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write each call as a line of JSON")
    parser.add_argument("--timeline", type=Path, metavar="FILE", help="write a timeline that Perfetto opens")
    add_command_argument(parser)


def run(args: argparse.Namespace) -> int:
    command = command_of(args)
    machine = Machine(**machine_options(args))
    with ExitStack() as stack:
        stack.callback(machine.close)
        report, trace = _open(stack, args.report, live=False), _open(stack, args.trace, live=True)
        timeline = _open(stack, args.timeline, live=False)
        files = {name: file for name, file in (("report", report), ("trace", trace), ("timeline", timeline)) if file}
        for (name, file), (other_name, other) in combinations(files.items(), 2):
            if file.replaces and file.replaces == other.replaces:
                raise SettingError(f"the {name} and the {other_name} cannot both be {file.path}")
        recorder = machine.record() if timeline else None
        if trace:
            machine.listen(lambda call, record: trace.write_line(_trace_line(call, record)))
        try:
            status = execute(command, machine.env)
        except OSError as error:
            print(f"fakeperf: cannot run {quote(command[0])}: {error.strerror}", file=sys.stderr)
            return NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_EXECUTE
        machine.close()
        if report:
            report.write_line(json.dumps(_report(machine), indent=1))
        if timeline and recorder and (shortfall := recorder.write(timeline)):
            print(f"fakeperf: warning: {shortfall}", file=sys.stderr)
        for file in files.values():
            file.finish()
    status = _judge(machine, args.violations, status)
    for cause in (file.error for file in files.values() if file.error):
        print(f"fakeperf: {cause}", file=sys.stderr)
        status = status or CANNOT_WRITE
    return status


def _open(stack: ExitStack, path: Path | None, *, live: bool) -> OutputFile | None:
    if path is None:
        return None
    file = OutputFile(path, live=live)
    stack.callback(file.discard)
    return file


def _trace_line(call: Call, record: CallRecord) -> str:
    rules = [violation.rule for violation in call.violations]
    fields = {name: getattr(record, name) for name in ("pid", "function", "arguments", "status")}
    return json.dumps({"call": record.number, **fields, "violations": rules})


def _report(machine: Machine) -> dict[str, object]:
    calls, fields = machine.calls, ("rule", "severity", "function", "message", "pid", "count", "allowed", "location")
    return {
        "format": REPORT_FORMAT,
        "calls": dict(sorted(calls.items())),
        "violations": [{name: getattr(violation, name) for name in fields} for violation in machine.violations],
        "never_called": machine.never_called,
    }


def _judge(machine: Machine, policy: str, status: int) -> int:
    violations = [violation for violation in machine.violations if not violation.allowed]
    for violation in violations if policy != "ignore" else ():
        print(violation, file=sys.stderr)
    if not machine.profiling_calls:
        print(f"fakeperf: warning: {NO_CALLS}", file=sys.stderr)
    if machine.crash:
        print("fakeperf: internal error while serving a call; please report this", file=sys.stderr)
        traceback.print_exception(machine.crash)
        return status or INTERNAL_ERROR
    violated = policy == "fail" and any(violation.severity is ERROR for violation in violations)
    return status or (VIOLATED if violated else 0)
