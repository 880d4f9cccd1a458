"""`fakeperf explain`."""

import argparse

from fakeperf.cli.output import add_json_argument, print_json, print_table
from fakeperf.core.errors import unknown
from fakeperf.core.presets import PRESETS
from fakeperf.machine.known_names import every_rule


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="RULE", help="a rule or a fault preset (default: list them)")
    add_json_argument(parser)


def _entries() -> dict[str, dict[str, object]]:
    entries: dict[str, dict[str, object]] = {
        name: {
            "rule": name,
            "severity": rule.severity,
            "mistake": rule.mistake,
            "real_library": rule.real,
            "evidence": rule.evidence,
            "fix": rule.fix,
        }
        for name, rule in sorted(every_rule().items())
    }
    for name, info in PRESETS.items():
        entries[name] = {"preset": name, **vars(info)}
    return entries


def run(args: argparse.Namespace) -> int:
    entries = _entries()
    if args.name is None:
        if args.json:
            print_json(list(entries.values()))
        else:
            rows = [(name, e.get("severity", "preset"), e.get("mistake") or e["effect"]) for name, e in entries.items()]
            print_table(("name", "kind", "meaning"), rows)
        return 0
    # A violation's line has a colon after the rule, which is easily copied along.
    wanted = args.name.strip().removesuffix(":").casefold()
    entry = next((entry for name, entry in entries.items() if name.casefold() == wanted), None)
    if entry is None:
        raise unknown("rule or preset", args.name, entries)
    if args.json:
        print_json(entry)
    else:
        print(*(f"{key.replace('_', ' ') + ':':14}{value}" for key, value in entry.items() if value), sep="\n")
    return 0
