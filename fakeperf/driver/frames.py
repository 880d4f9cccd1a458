"""Ways to make one frame out of command buffers that may hold many."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fakeperf.driver.buffers import Take
from fakeperf.driver.queues import END, Stream
from fakeperf.driver.recording import Recording


class Run(NamedTuple):
    """A take, or one frame of it, as part of a pass."""

    take: Take
    ranges: Recording
    gap: int = END
    lasting: bool = False
    """It was recorded before its session or has been replayed, so later sessions may replay it too."""


def as_recorded(takes: Iterable[Take]) -> list[Run]:
    return [Run(take, take.whole) for take in takes]


def unlike(takes: list[Take], newer: Iterable[Take]) -> list[Take]:
    """Those that share no outermost range with newer ones, or with what they overwrote. The rest are earlier frames."""
    names = {name for take in newer for name in take.names | take.replaced_names} if takes else set()
    return [take for take in takes if names.isdisjoint(take.names)]


def only_wrap(takes: Sequence[Take]) -> bool:
    """Whether these do no more than open and close ranges around other buffers."""
    if any(take.laps > 1 or take.lap.has_whole_range for take in takes):
        return False
    return sum(len(take.lap.open) - take.lap.stray_pops for take in takes) == 0


def is_ring(takes: Sequence[Take]) -> bool:
    """Whether different buffers hold the same outermost ranges, as frames in flight do."""
    return len(takes) > 1 and len({take.names for take in takes}) < len(takes)


def last_frame(takes: Sequence[Take]) -> list[Run]:
    """Of buffers with the same outermost ranges only the newest, and of each only one repeat."""
    frames = [Run(take, _one_frame(take)) for take in sorted(takes, key=lambda take: take.lap_began)]
    newest = {(run.take.names, len(run.ranges.open)): run for run in frames}
    return sorted(newest.values(), key=lambda run: run.take.lap_began)


def _one_frame(take: Take) -> Recording:
    if take.laps == 1:
        return take.lap
    # With one outermost name a lap is a frame, even if frames differ inside.
    return take.lap if len(take.names) == 1 else take.whole.one_repeat()


def nested(runs: Sequence[Run]) -> list[Run]:
    """In the order that balances ranges which span buffers, whatever order those were recorded in."""
    return sorted(runs, key=lambda run: bool(run.ranges.stray_pops) - bool(run.ranges.open))


def timed(runs: Iterable[Run], stream: Stream) -> list[Run]:
    """Each in the first gap after it was recorded."""
    return [run._replace(gap=stream.gap_after(run.take.last_call)) for run in runs]


def wrapped(runs: Sequence[Run], wrappers: Sequence[Run]) -> list[Run]:
    """`runs` inside the first range that `wrappers` close."""
    for place, closer in enumerate(wrappers):
        if closer.ranges.stray_pops:
            content = (run._replace(gap=closer.gap) for run in runs if run.ranges.has_whole_range)
            return [*wrappers[:place], *content, *wrappers[place:]]
    return list(runs)
