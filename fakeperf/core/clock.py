"""Virtual time. Nothing in fakeperf sleeps or reads the real clock."""

import sys
from datetime import UTC, datetime, timedelta

from fakeperf.core.errors import SettingError

START = datetime(2024, 1, 1, tzinfo=UTC)
FRAME_NS = 16_000_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_STEP = timedelta(days=36_500).total_seconds()


def _unix_ns(instant: datetime) -> int:
    return (instant - _EPOCH) // timedelta(microseconds=1) * 1000


def _frozen_ns() -> int | None:
    # Not time.time_ns(): freezegun gives the real time to threads, and child processes are served by threads.
    freezegun = sys.modules.get("freezegun.api")
    if freezegun is None or not freezegun.freeze_factories:
        return None
    return _unix_ns(freezegun.get_current_time().replace(tzinfo=UTC))


def _nanoseconds(seconds: float | timedelta) -> int:
    if isinstance(seconds, timedelta):
        seconds = seconds.total_seconds()
    if not (isinstance(seconds, int | float) and 0 <= seconds <= _LONGEST_STEP):
        raise SettingError(f"the clock moves forwards, by up to 100 years, not by {seconds!r} seconds")
    return round(seconds * 1e9)


class Clock:
    """Starts at START, or at freezegun's time while that is frozen, plus whatever it was advanced by."""

    def __init__(self) -> None:
        self._elapsed_ns = 0
        self._poll_ns = FRAME_NS
        self._steered = False

    @property
    def now_ns(self) -> int:
        """Unix nanoseconds. They jump, either way, when a freeze begins or ends."""
        frozen = _frozen_ns()
        return (_unix_ns(START) if frozen is None else frozen) + self._elapsed_ns

    def advance(self, seconds: float | timedelta) -> None:
        """Move time on. From then on it moves only when told to."""
        self._elapsed_ns += _nanoseconds(seconds)
        self._steered = True

    def set_poll_step(self, seconds: float | timedelta) -> None:
        """How much time passes whenever a client polls for samples."""
        self._poll_ns = _nanoseconds(seconds)
        self._steered = False

    def idle(self) -> None:
        """Let time pass for a client that polls, unless the test steers time: else it would wait for ever."""
        if not self._steered and _frozen_ns() is None:
            self._elapsed_ns += self._poll_ns
