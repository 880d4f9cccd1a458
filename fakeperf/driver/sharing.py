"""Decides whose a command buffer is while several queues are profiled at once."""

from collections.abc import Sequence
from typing import NamedTuple

from fakeperf.driver.buffers import Take
from fakeperf.driver.queues import Queue


class Share(NamedTuple):
    takes: list[Take]
    contested: list[Take]
    """Those, here or left to other queues, that nothing in the calls assigns to one."""


def share_of(queue: Queue, rivals: Sequence[Queue], unfed: Sequence[Queue], takes: Sequence[Take]) -> Share:
    """The takes that belong to `queue`, whose pass is ending.

    `rivals` are its API's other profiled queues, and `unfed` those of them that have run no command buffer yet.
    """
    if not rivals:
        return Share(list(takes), [])
    queues = sorted([queue, *rivals], key=lambda each: each.stream.began if each.stream else each.began)
    claims = {take: _claimants(take, queue, queues, unfed) for take in takes}
    contested = [take for take, claimants in claims.items() if len(claimants) > 1 and queue in claimants]
    provided = {claimants[0] for take, claimants in claims.items() if len(claimants) == 1 and take.lap.has_whole_range}
    ties: dict[tuple[Queue, ...], list[Take]] = {}
    for take, claimants in claims.items():
        ties.setdefault(tuple(each for each in claimants if each not in provided) or tuple(claimants), []).append(take)
    own: set[Take] = set()
    for tie, group in ties.items():
        if queue in tie:
            # Queues are most often served in turn, with as many buffers each.
            size, uneven = divmod(len(group), len(tie))
            own.update(group if uneven else group[tie.index(queue) * size :][:size])

    assert queue.stream
    ahead = [take for take in takes if take in own and queue.began < take.last_call < queue.stream.began]
    if len(ahead) > 1 and any(rival.thread == queue.thread for rival in unfed):
        contested += ahead
    return Share([take for take in takes if take in own], contested)


def _claimants(take: Take, ending: Queue, queues: Sequence[Queue], unfed: Sequence[Queue]) -> Sequence[Queue]:
    """Narrowed by when the take was recorded, by which thread, and by where its buffer ran before."""
    claimants = [each for each in queues if each.stream and each.stream.began < take.last_call]
    if not claimants:
        # A queue that is between passes records for its next one later, unless all was recorded beforehand.
        waiting = unfed if take.last_call < ending.began else ()
        claimants = [
            each for each in queues if each.stream or each in waiting or each.thread == take.thread != ending.thread
        ]
    claimants = [each for each in claimants if each.thread == take.thread] or claimants
    return [each for each in claimants if each.id == take.home] or claimants
