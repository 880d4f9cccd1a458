"""The ways in which the profiler and the sampler refuse a call. Each spelling has its own statuses for them."""

from collections.abc import Mapping
from enum import Enum, auto


class Refusal(Enum):
    NO_SESSION = auto()
    DECODE_WITH_NO_SESSION = auto()
    END_WITH_NO_SESSION = auto()
    AFTER_SESSION = auto()
    """Only where a session that has ended answers otherwise than one that never was."""
    ALREADY_OPEN = auto()
    WRONG_ORDER = auto()
    RANGE_OUTSIDE_PASS = auto()
    """Only before the session's first config. From then on the call is accepted, and does nothing."""
    NO_TRACE_BUFFER = auto()
    RANGE_UNDECODED = auto()
    WRONG_IMAGE = auto()
    DEVICE_LOST = auto()


Dialect = Mapping[Refusal, int]
"""With 0, the call is accepted and does nothing."""
