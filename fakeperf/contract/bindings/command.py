"""`fakeperf check-binding`."""

import argparse
import json
import sys
from contextlib import redirect_stdout

from fakeperf.contract.bindings.check import examine
from fakeperf.machine import Machine

HAS_MISTAKES = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("module", metavar="MODULE", help="the binding, as a module's name or a file")
    parser.add_argument("--nvpw", metavar="VERSION", help="such as cuda-12.4 (default: any version's layouts pass)")
    parser.add_argument("--gpa", metavar="VERSION", help="3.7, 3.17 (the default) or 4.3")
    parser.add_argument("--nvpm", metavar="GENERATION", help="flat or table (default: the one that fits better)")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    # For a binding that loads its library at import. NVPW exports everything, so that a missing name gets reported.
    machine = Machine(gpa=args.gpa, cupti=True).__enter__()
    try:
        with redirect_stdout(sys.stderr):
            findings = examine(args.module, nvpw=args.nvpw, gpa=args.gpa, nvpm=args.nvpm)
    finally:
        machine.close()
    document = {"matched": findings.matched, "mistakes": [mistake._asdict() for mistake in findings.mistakes]}
    print(json.dumps(document, indent=1) if args.json else findings)
    return HAS_MISTAKES if findings.mistakes else 0
