"""The draws and dispatches that were seen in a range or sample."""

from collections import Counter
from collections.abc import Mapping
from typing import TypeVar

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver import rules
from fakeperf.driver.ranges import RangePath, spell

Counted = TypeVar("Counted")

Tally = Counter[str]
"""By the names of the quantities of work, and those below."""
TRANSFERS = "transfers"
"""Commands that copy or clear."""
MADE_UP = {"vertices": "draws of unknown size", "blocks": "dispatches of unknown size"}
"""For a quantity, the commands that added a made-up amount to it."""

Tallies = Mapping[RangePath, Tally]
"""Those of a pass, by the innermost range that was open."""


def first_difference(
    first: Mapping[RangePath, Counter[Counted]], later: Mapping[RangePath, Counter[Counted]]
) -> tuple[RangePath, Counted, int, int] | None:
    """A range, something that two passes had more or less of in it, and how much each had."""
    for path in {**first, **later}:
        before, now = first.get(path, Counter()), later.get(path, Counter())
        for odd in (before - now) + (now - before):
            return path, odd, before[odd], now[odd]
    return None


def compare_passes(call: Call, first: Tallies, later: Tallies) -> None:
    if difference := first_difference(first, later):
        path, what, before, now = difference
        call.flag(rules.WORK_DIFFERS, f"found {now} {what} in {quote(spell(path))}, where an earlier pass had {before}")
