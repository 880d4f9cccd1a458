"""Whether a replayed case agrees with its recording."""

from typing import Any

PROBE_ERROR = "probe error"
"""The label under which a case reports that it broke off in Python."""
PASS_COUNT_SLACK = 0.15
_DID_NOT_END = ("crash", "timeout")


def broke_off(seen: Any) -> bool:
    """Whether the probe itself failed, in the case or under one of its labels."""
    return isinstance(seen, dict) and (PROBE_ERROR in seen or any(map(broke_off, seen.values())))


def agrees(case: str, real: Any, replayed: Any) -> bool:
    """Equal, but that any answer will do where the real library crashed, and a near one for NVIDIA's pass counts."""
    if replayed is None or replayed in _DID_NOT_END or broke_off(replayed):
        return False
    if real == "crash":
        return True
    if isinstance(real, dict) and "crash" in real.values():
        return all(label in replayed and _answers(seen, replayed[label]) for label, seen in real.items())
    # GPA's cases begin with their library, as in "vk/passes.", so its counts have to be exact.
    return _near(real, replayed) if case.startswith("passes.") else bool(real == replayed)


def _answers(real: Any, replayed: Any) -> bool:
    return replayed not in _DID_NOT_END if real == "crash" else bool(real == replayed)


def _near(real: Any, replayed: Any) -> bool:
    """The real count itself depends on the order of the requests."""
    if type(real) is int and type(replayed) is int:
        return abs(real - replayed) <= max(1, PASS_COUNT_SLACK * real)
    if isinstance(real, dict) and isinstance(replayed, dict):
        return real.keys() == replayed.keys() and all(_near(real[key], replayed[key]) for key in real)
    if isinstance(real, list) and isinstance(replayed, list):
        return len(real) == len(replayed) and all(map(_near, real, replayed))
    return bool(real == replayed)
