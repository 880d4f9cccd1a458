"""Replays recordings of the real libraries on fakeperf, and prints how far they agree.

It exits with 1 if a figure is below the one in docs/agreement.md.
"""

import argparse
import sys
from collections.abc import Iterator

from recordings.h100 import replay
from recordings.scores import PAGE, Score, score_calls, score_values, stated_scores, total
from recordings.suites import SUITES, ProbeFailed

VALUES = "values"
NAMES = [*SUITES, VALUES]


def scores_of(names: list[str]) -> Iterator[tuple[str, Score]]:
    calls = []
    for name, suite in SUITES.items():
        if name in names:
            calls.append(score_calls(suite.recorded(), suite.on_fakeperf()))
            yield name, calls[-1]
    if len(calls) == len(SUITES):
        yield "all", total(calls)
    if VALUES in names:
        for name, comparisons in replay.comparisons().items():
            yield name, score_values(comparisons)


def report(names: list[str], verbose: bool) -> bool:
    """Prints the figures, and returns whether each reaches the stated one."""
    stated, holds = stated_scores(PAGE.read_text(encoding="utf-8")), True
    for name, score in scores_of(names):
        print(f"{name:<16}{score}", flush=True)
        if verbose or name in SUITES:
            for difference in score.differences:
                print(f"  {difference}")
        if name not in stated or score.falls_short_of(stated[name]):
            print(f"  FAILED: docs/{PAGE.name} states", *str(stated.get(name, "no figure")).split())
            holds = False
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m recordings", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(NAMES)} (default: all)")
    parser.add_argument("-v", "--verbose", action="store_true", help="also show each value that differs")
    parser.add_argument(
        "--record",
        metavar="ORIGIN",
        help="record one suite anew on the real library; ORIGIN names that library, its version and the hardware",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in NAMES]:
        parser.error(f"there is no suite {unknown[0]!r}; choose from {', '.join(NAMES)}")
    if arguments.record is None:
        return 0 if report(arguments.suites or NAMES, arguments.verbose) else 1
    if len(arguments.suites) != 1 or arguments.suites == [VALUES]:
        parser.error(f"--record takes an origin, and one suite of {', '.join(SUITES)}")
    suite = SUITES[arguments.suites[0]]
    print(f"recorded {suite.record(arguments.record)} cases in {suite.recording}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProbeFailed as error:
        sys.exit(f"error: {error}")
