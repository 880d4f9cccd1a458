"""The `schedule` part of a catalog: what keeps raw counters out of one pass, found by asking the library."""

import random
from collections import Counter

from fakeperf.contract.capture.banks import BankSearch
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.contract.capture.realtime import measure_realtime
from fakeperf.contract.capture.weights import BankFit
from fakeperf.nvidia.catalog import PLACEHOLDER, Activity, RawCounters
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import mask_of, members

_FINGERPRINT_FILLS = range(1, 40, 3)
_LODGERS = 12
_SIBLING_TOLERANCE = 0.001


def capture_constraints(probe: PassProbe, raw: RawCounters, needs: dict[str, list[int]]) -> Document:
    """`needs` has the raw counters of each metric."""
    spans = measure_spans(probe)
    conflicts = measure_conflicts(probe, spans)
    rows = _shared_rows(conflicts)
    distinct = {row: at for at, row in enumerate(dict.fromkeys(rows))}
    banks = BankSearch(probe, conflicts, set(spans)).run()
    # Only sampling reaches enough SM counters at once for their sizes to matter.
    sampled = probe.activity is Activity.REALTIME_SAMPLED
    fitted = BankFit(probe, conflicts, spans, list(needs.values())).run(banks) if sampled else banks
    stricter = {counter: measure_stricter_row(probe, conflicts, spans, counter) for counter in spans}
    if PLACEHOLDER in raw:
        spans = spans | {raw.position(PLACEHOLDER): 0}
    traits = [(row, raw.pipelined[c], *(bank.counters >> c & 1 for bank in banks)) for c, row in enumerate(rows)]
    return {
        "conflict_rows": [f"{row:x}" for row in distinct],
        "conflict_row": [distinct[row] for row in rows],
        "spans": spans,
        "stricter": {counter: f"{row:x}" for counter, row in stricter.items() if row},
        "banks": [[slots, f"{mask:x}", weights] for slots, mask, weights in fitted],
        **({"realtime": measure_realtime(probe, fitted, needs)} if sampled else {}),
        "engines": [f"{mask:x}" for mask in _measure_engines(probe, conflicts, traits, set(spans))],
    }


def fingerprint(probe: PassProbe) -> list[int]:
    """What each of some partly filled passes refuses: tens of thousands of answers in under a second."""
    draw = random.Random(0)
    answers = []
    for size in _FINGERPRINT_FILLS:
        with probe.group(1, draw.choices(probe.counters, k=size)) as group:
            answers.append(mask_of(group.refused(probe.counters)))
    return answers


def schedule_alike(first: list[int], second: list[int], counters: int) -> bool:
    """Whether two fingerprints over the same counters agree. Sibling chips differ in a handful of answers at most."""
    differing = sum((one ^ other).bit_count() for one, other in zip(first, second, strict=True))
    return differing <= _SIBLING_TOLERANCE * counters * len(first)


def measure_spans(probe: PassProbe) -> dict[int, int]:
    """The counters that need several passes even alone."""
    with probe.group(1) as group:
        return {counter: probe.passes([counter]) for counter in group.refused(probe.counters)}


def measure_conflicts(probe: PassProbe, spans: dict[int, int]) -> list[int]:
    """For each counter, those that cannot join it without another pass. Each pair is asked about once."""
    order = sorted(probe.counters, key=lambda counter: spans.get(counter, 1))
    conflicts = [0] * len(order)
    for at, counter in enumerate(order):
        with probe.group(spans.get(counter, 1), [counter]) as group:
            for other in group.refused(order[:at]):
                conflicts[counter] |= 1 << other
                conflicts[other] |= 1 << counter
    return conflicts


def measure_stricter_row(probe: PassProbe, conflicts: list[int], spans: dict[int, int], counter: int) -> int:
    """Of the counters that can join one that spans passes, those for which only one of its passes will do.

    Two of them that conflict with each other do not both fit.
    """
    allowed = mask_of(probe.counters) & ~conflicts[counter] & ~mask_of(spans)
    lodgers = sorted(members(allowed), key=lambda other: -(conflicts[other] & conflicts[counter]).bit_count())
    row = 0
    for lodger in lodgers[: 10 * _LODGERS : 10]:
        with probe.group(spans[counter], [counter, lodger]) as group:
            row |= mask_of(group.refused(members(conflicts[lodger] & allowed)))
    return row


def _shared_rows(conflicts: list[int]) -> list[int]:
    """A counter's own bit means nothing in its row, so set it where that makes the row equal to others."""
    with_own = [row | 1 << counter for counter, row in enumerate(conflicts)]
    uses = Counter(conflicts + with_own)
    return [max(pair, key=uses.__getitem__) for pair in zip(conflicts, with_own, strict=True)]


def _measure_engines(
    probe: PassProbe, conflicts: list[int], traits: list[tuple[int, ...]], skipped: set[int]
) -> list[int]:
    """Sets of counters whose pass groups never merge. Counters with equal traits are asked about once."""
    alike: dict[tuple[int, ...], list[int]] = {}
    for counter in probe.counters:
        if counter not in skipped:
            alike.setdefault(traits[counter], []).append(counter)
    engines: dict[int, int] = {}
    # Instrumented counters merge with nothing, and as a first sample would make all engines look like one.
    for counters in sorted(alike.values(), key=lambda counters: conflicts[counters[0]].bit_count()):
        for sample in [*engines, counters[0]]:
            if probe.passes_of_groups([[sample], counters[:1]], merge=True) > 1:
                engines[sample] = engines.get(sample, 0) | mask_of(counters)
                break
    return list(engines.values())
