"""The source of work that observes: each submission is stated, and joins its queue's stream then and there."""

from collections.abc import Mapping, Sequence

from fakeperf.driver.buffers import CommandBuffers
from fakeperf.driver.queues import Queue, QueueId


def submit(buffers: CommandBuffers, profiled: Mapping[QueueId, Queue], queue: int, submitted: Sequence[int]) -> str:
    """Gives what is wrong with the submission, as the rest of a sentence, or nothing."""
    for take in filter(None, map(buffers.latest.get, submitted)):
        buffers.ran(take)
        target = profiled.get(QueueId(take.api, queue))
        if target and target.stream:
            target.stream.tail.extend(take.whole)
        elif not target:
            for other in profiled.values():
                if other.stream and other.id.api is take.api:
                    other.stream.misdirected = queue
    unknown = [buffer for buffer in submitted if not buffers.knows(buffer)]
    # A buffer with no ranges is usual beside others. It is suspect only while a recorded one is left behind.
    if unknown and (len(unknown) == len(submitted) or any(not take.sealed for take in buffers.waiting)):
        return f"was given the command buffer {unknown[0]:#x}, into which no range was recorded"
    return ""
