"""Which hardware generation a set of PCI ids belongs to."""

import json
from functools import cache

from fakeperf.gpa.tables import DATA

AMD, NVIDIA, INTEL = 0x1002, 0x10DE, 0x8086
ANY_REVISION = 0xFFFFFFFF


@cache
def _cards() -> dict[int, tuple[str, frozenset[int]]]:
    generations = json.loads((DATA / "cards.json").read_bytes())["generations"]
    return {
        int(device, 16): (generation, frozenset(bytes.fromhex(revisions)))
        for generation, devices in generations.items()
        for device, revisions in devices.items()
    }


def amd_generation(device: int, revision: int) -> str | None:
    """A name such as "gfx103", or None for a card that no version of GPA profiles."""
    generation, revisions = _cards().get(device, (None, frozenset()))
    return generation if revision == ANY_REVISION or revision in revisions else None
