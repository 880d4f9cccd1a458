"""A schedule for a library that cannot be asked what fits a pass, as CUDA 11.7's cannot.

All that it shows is the pass count of a new config, which is too slow to ask of every pair. So each raw counter gets
the constraints of its twin in 12.4: the counter of the same name, or else the one that conflicts most like it.
"""

import random

from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog import RawCounters
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import Constraints, mask_of, members

_WITNESSES = 80


def tells_what_fits(probe: PassProbe) -> bool:
    with probe.group(1, probe.counters) as group:
        return group.passes() <= 1


def borrow_constraints(probe: PassProbe, raw: RawCounters, known: RawCounters, lender: Constraints) -> Document:
    twins, part = _twins(probe, raw, known, lender), lender.part

    def carried(mask: str) -> str:
        theirs = int(mask, 16)
        return f"{mask_of(counter for counter, twin in enumerate(twins) if theirs >> twin & 1):x}"

    def carried_bank(slots: int, mask: str, weights: tuple[int, ...] = ()) -> list[object]:
        by_twin = dict(zip(members(int(mask, 16)), weights, strict=False))
        return [slots, carried(mask), [by_twin[twin] for twin in twins if twin in by_twin]]

    def by_counter(table: Document) -> Document:
        return {str(counter): table[str(twin)] for counter, twin in enumerate(twins) if str(twin) in table}

    realtime = part.get("realtime")
    return {
        "conflict_rows": list(map(carried, part["conflict_rows"])),
        "conflict_row": [part["conflict_row"][twin] for twin in twins],
        "spans": by_counter(part["spans"]),
        "stricter": {counter: carried(row) for counter, row in by_counter(part.get("stricter", {})).items()},
        "banks": [carried_bank(*bank) for bank in part["banks"]],
        **({"realtime": realtime | {"counters": carried(realtime["counters"])}} if realtime else {}),
        "engines": list(map(carried, part["engines"])),
    }


def _twins(probe: PassProbe, raw: RawCounters, known: RawCounters, lender: Constraints) -> list[int]:
    same = {counter: known.position(name) for counter, name in enumerate(raw.names) if name in known}
    spans = {twin: lender.part["spans"].get(str(twin), 1) for twin in same.values()}
    unlike = list({lender.conflicts[twin]: counter for counter, twin in same.items() if spans[twin] == 1}.values())
    witnesses = random.Random(0).sample(unlike, min(len(unlike), _WITNESSES))
    asked = mask_of(same[witness] for witness in witnesses)

    def nearest(counter: int) -> int:
        span = probe.passes([counter])
        row = mask_of(same[witness] for witness in witnesses if probe.passes([counter, witness]) > span)
        return min(spans, key=lambda twin: (spans[twin] != span, (lender.conflicts[twin] & asked ^ row).bit_count()))

    return [same[counter] if counter in same else nearest(counter) for counter in probe.counters]
