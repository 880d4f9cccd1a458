"""`fakeperf metrics`."""

import argparse
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase

from fakeperf.cli.arguments import add_library_arguments, add_settings, machine_options
from fakeperf.cli.output import add_json_argument, print_json, print_table
from fakeperf.core.errors import SettingError, unknown
from fakeperf.machine.apis import catalogs
from fakeperf.machine.machine import read_options
from fakeperf.model.api import MetricView
from fakeperf.model.computer import Computer

NO_MATCH = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "patterns", nargs="*", metavar="TEXT", help="a full name, part of one, or a glob (default: all)"
    )
    parser.add_argument(
        "--catalog", metavar="NAME", help="such as nvpw-compute or gpa-gl (default: the first that has each metric)"
    )
    add_settings(parser, "devices", "catalogs")
    add_library_arguments(parser)
    add_json_argument(parser)


def _matches(catalog: MetricView, patterns: Sequence[str]) -> list[str]:
    globs = [f"*{pattern.casefold()}*" for pattern in patterns or [""] if not catalog.knows(pattern)]
    found = [name for name in catalog.names() if any(fnmatchcase(name.casefold(), glob) for glob in globs)]
    return list(dict.fromkeys([*filter(catalog.knows, patterns), *found]))


def run(args: argparse.Namespace) -> int:
    computer = Computer(read_options(**machine_options(args))[0].settings, seed=0)
    every = [(gpu.device.name, catalog) for gpu in computer.gpus for catalog in catalogs(computer, [gpu])]
    if not every:
        raise SettingError("no library of these versions profiles these devices; see `fakeperf devices`")
    chosen = [(device, catalog) for device, catalog in every if args.catalog in (None, catalog.label)]
    if not chosen:
        raise unknown("catalog of these devices", args.catalog, [catalog.label for _, catalog in every])
    rows: dict[tuple[str, str], dict[str, object]] = {}
    together = []
    for device, catalog in chosen:
        for name in _matches(catalog, args.patterns):
            if (device, name) not in rows:
                rows[device, name] = {"device": device, "catalog": catalog.label, **catalog.describe(name)._asdict()}
        if len(args.patterns) > 1 and all(map(catalog.knows, args.patterns)):
            together.append({"device": device, "catalog": catalog.label, "passes": catalog.passes(args.patterns)})
    if args.json:
        print_json({"metrics": list(rows.values()), "together": together})
    elif rows:
        columns = ("device", "catalog", "name", "unit", "passes")
        print_table(columns, [[row[column] for column in columns] for row in rows.values()])
        for total in together:
            print("passes together: {passes} ({device}, {catalog})".format_map(total))
    if not rows:
        names = {name for _, catalog in chosen for name in catalog.names()}
        print(f"fakeperf: {unknown('metric', args.patterns[0], names)}", file=sys.stderr)
    return 0 if rows else NO_MATCH
