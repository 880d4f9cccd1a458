"""The room that a pass has for counters which were made to be sampled together, as triage presets use them.

Random passes hardly ever hold only such counters, so the banks that they show are too small for them.
"""

import random
import re
from collections.abc import Sequence
from itertools import chain

from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog.files import Document
from fakeperf.nvidia.catalog.scheduler import Bank, mask_of, members

_GROUP = re.compile(r"Triage\w*|_realtime")
_FILLS_PER_GROUP = 150


def measure_realtime(probe: PassProbe, banks: Sequence[Bank], needs: dict[str, list[int]]) -> Document:
    """`needs` has the raw counters of each metric. Gives those counters, and the most that each bank took of them."""
    groups: dict[str, list[list[int]]] = {}
    for metric, counters in needs.items():
        if found := _GROUP.search(metric):
            groups.setdefault(found[0], []).append(counters)
    every = list(dict.fromkeys(counter for group in groups.values() for counters in group for counter in counters))
    weights = [
        dict(zip(members(bank.counters), bank.weights or [1] * len(probe.counters), strict=False)) for bank in banks
    ]
    draw, slots = random.Random(0), [bank.slots for bank in banks]
    for metrics in [*groups.values()] * _FILLS_PER_GROUP:
        order = dict.fromkeys(
            [*chain.from_iterable(draw.sample(metrics, len(metrics))), *draw.sample(every, len(every))]
        )
        with probe.group(1) as group:
            held = [counter for counter in order if group.add(counter)]
        loads = (sum(weight.get(counter, 0) for counter in held) for weight in weights)
        slots = list(map(max, slots, loads))
    return {"counters": f"{mask_of(every):x}", "slots": slots}
