"""`fakeperf sweep`."""

import argparse
from collections import Counter

from fakeperf.cli.arguments import add_command_argument, add_machine_arguments, command_of, machine_options
from fakeperf.cli.output import add_json_argument, print_json, print_table
from fakeperf.machine.sweeping import sweep

FOUND_PROBLEMS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_machine_arguments(parser)
    parser.add_argument("--calls", default="*", metavar="GLOB", help="the functions to fail (default: all)")
    parser.add_argument("--status", metavar="NAME", help="what they answer (default: each API's internal error)")
    parser.add_argument(
        "--timeout", type=float, default=10, metavar="SECONDS", help="after which a run has hung (default: 10)"
    )
    add_json_argument(parser)
    add_command_argument(parser)


def run(args: argparse.Namespace) -> int:
    results = sweep(
        command_of(args), calls=args.calls, status=args.status, timeout=args.timeout, **machine_options(args)
    )
    rows = [
        {
            **result.site._asdict(),
            "outcome": result.outcome,
            "returncode": result.returncode,
            "violations": sorted({violation.rule for violation in result.violations}),
        }
        for result in results
    ]
    if args.json:
        print_json(rows)
    else:
        columns = ("outcome", "function", "nth", "location")
        lines = [(*(row[column] for column in columns), " ".join(row["violations"])) for row in rows]
        print_table((*columns, "violations"), lines)
        counts = Counter(result.outcome for result in results)
        print(f"\n{len(results)} call sites:", ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return FOUND_PROBLEMS if any(result.is_problem for result in results) else 0
