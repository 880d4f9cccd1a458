"""Where a version of the real library was measured to answer otherwise than 12.4."""

from typing import NamedTuple


class Quirks(NamedTuple):
    limit_checked_first: bool = False
    """maxPassCount refuses a batch only once the config is already past it."""
    fewest_passes: int = 1
    """Of a config with no counters."""
    builder_refuses_unknown: bool = False


_MEASURED = {
    "cuda-11.7": Quirks(limit_checked_first=True, fewest_passes=0),
    "cuda-13.0": Quirks(builder_refuses_unknown=True),
}


def quirks_of(version: str) -> Quirks:
    """Only the CUDA wheels were measured, so the others follow 12.4."""
    return _MEASURED.get(version, Quirks())
