"""The work of ranges and samples whose draws and dispatches were seen. What a test declares holds over it."""

from collections.abc import Mapping
from typing import Any

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver.ranges import Pushes, spell
from fakeperf.driver.rules import WORK_GUESSED
from fakeperf.driver.tallies import MADE_UP, TRANSFERS, Tallies, Tally
from fakeperf.values.meters import Meters
from fakeperf.values.sheet import OVERHEAD, Seen, Sheet
from fakeperf.values.work import ADDING, Work
from fakeperf.values.workload import Moment, Statements

_DRAWING = ("draws", "vertices")
_COMPUTING = ("dispatches", "blocks", "threads")
"""In both, each is at most the next, and all are 0 or none is."""


def sheet_of_tallies(moment: Moment, meters: Meters, pushes: Pushes, tallies: Tallies) -> Sheet:
    statements, entered = [], dict(pushes)
    for path, times in pushes.items():
        stated = moment.statements(path)
        if not stated.measurements:
            # A tally is of all the times together, which need not be alike.
            stated, entered[path] = _with_tally(stated, times, tallies.get(path, Tally())), 1
        statements.append(stated)
    return Sheet(moment, meters, entered, seen=Seen(statements, {}, None))


def warn_of_made_up_work(call: Call, moment: Moment, tallies: Tallies) -> None:
    for path, tally in tallies.items():
        for quantity, commands in MADE_UP.items():
            if tally[commands] and quantity not in moment.statements(path).work:
                message = f"made up the {quantity} of the {commands} in {quote(spell(path))}"
                call.flag(WORK_GUESSED, message)
                return


def _with_tally(stated: Statements, times: int, tally: Tally) -> Statements:
    declared = {name: amount * times if name in ADDING else amount for name, amount in stated.work.items()}
    drawing, computing = _reconciled(_DRAWING, tally, declared), _reconciled(_COMPUTING, tally, declared)
    if not tally["draws"] and declared.get("pixels"):
        drawing = {}
    if tally["dispatches"] and declared.keys().isdisjoint(_COMPUTING):
        computing["warps"] = tally["warps"]
    if declared and not (tally["draws"] or tally["dispatches"]):
        # What was declared needs some stage to run in.
        (drawing if declared.get("shape") == "draw" else computing).clear()
    counts: dict[str, Any] = drawing | computing
    if counts.get("vertices") == 0:
        counts["pixels"] = 0
    launched = {**_usual(counts | declared, tally, is_declared=bool(declared)), **counts}
    return stated._replace(work=declared, launched=launched, kept=tuple(name for name in counts if counts[name]))


def _reconciled(chain: tuple[str, ...], tally: Tally, declared: Mapping[str, Any]) -> dict[str, int]:
    """What was seen of a chain, as far as it fits what was declared of it."""
    counts = {name: tally[name] for name in chain if name not in declared}
    for place, name in enumerate(chain):
        if (amount := declared.get(name)) is None:
            continue
        if amount and not tally[chain[0]]:
            return {}
        for other in counts:
            is_smaller = chain.index(other) < place
            counts[other] = min(counts[other], amount) if is_smaller or not amount else max(counts[other], amount)
    return counts


def _usual(work: Work, tally: Tally, *, is_declared: bool) -> Work:
    """The shape that goes with such work."""
    draws = any(work.get(name) for name in (*_DRAWING, "pixels"))
    if any(work.get(name) for name in _COMPUTING):
        return {"shape": "mixed"} if draws else {}
    if draws or tally[TRANSFERS]:
        return {"shape": "draw" if draws else "copy"}
    return {"shape": "idle"} if is_declared else OVERHEAD
