"""Which hardware generation a set of PCI ids belongs to."""

import json
from functools import cache

from fakeperf.gpa.tables import DATA

AMD, NVIDIA, INTEL = 0x1002, 0x10DE, 0x8086
ANY_REVISION = 0xFFFFFFFF
DISCRETE, STREAMING, SQTT = 1, 2, 4
"""The sample types that a context supports, as flags."""

_SAMPLE_TYPES_LACKING = {
    DISCRETE | STREAMING | SQTT: {0x1506, 0x164E, 0x13C0},
    STREAMING | SQTT: {0x15BF, 0x15C8},
    STREAMING: {
        0x163F, 0x164D, 0x1681, 0x1900, 0x1901, 0x73C0, 0x73C1, 0x73C3, 0x73DF, 0x7420, 0x7421, 0x7422, 0x7423, 0x743F,
    },
}  # fmt: skip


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


def sample_types(api: str, device: int) -> int:
    """What 4.3 supports on a card of a generation that it profiles."""
    lacking = next((types for types, devices in _SAMPLE_TYPES_LACKING.items() if device in devices), 0)
    return (DISCRETE | STREAMING | SQTT if api == "dx12" else DISCRETE) & ~lacking
