"""The draws and dispatches that were seen in a range or sample."""

from collections import Counter
from collections.abc import Mapping

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver import rules
from fakeperf.driver.ranges import RangePath, spell

Tally = Counter[str]
"""By the names of the quantities of work, and those below."""
TRANSFERS = "transfers"
"""Commands that copy or clear."""
MADE_UP = {"vertices": "draws of unknown size", "blocks": "dispatches of unknown size"}
"""For a quantity, the commands that added a made-up amount to it."""

Tallies = Mapping[RangePath, Tally]
"""Those of a pass, by the innermost range that was open."""


def compare_passes(call: Call, first: Tallies, later: Tallies) -> None:
    for path in {**first, **later}:
        before, now = first.get(path, Tally()), later.get(path, Tally())
        if odd := next(iter((before - now) + (now - before)), None):
            message = f"found {now[odd]} {odd} in {quote(spell(path))}, where an earlier pass had {before[odd]}"
            call.flag(rules.WORK_DIFFERS, message)
            return
