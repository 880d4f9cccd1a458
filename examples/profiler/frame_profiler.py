"""A small Vulkan frame profiler over NVPW.

It borrows its binding and its config code from fakeperf to stay short; examples/bindings shows hand-written ones.

    python frame_profiler.py METRIC...
"""

import ctypes
import json
import math
import sys
from contextlib import contextmanager

from fakeperf.binding import Binding, StatusError
from fakeperf.nvpw import client
from fakeperf.nvpw.client import COMMAND_BUFFER, QUEUE
from fakeperf.nvpw.tables import nvpw_abi

MAX_RANGES, MAX_NAME, MAX_POLLS = 128, 1024, 10
ADVICE = {
    "NVPA_STATUS_INSUFFICIENT_PRIVILEGE": "you lack permission to read the GPU's counters",
    "NVPA_STATUS_RESOURCE_UNAVAILABLE": "another profiler, such as DCGM, holds the counters",
    "NVPA_STATUS_INSUFFICIENT_DRIVER_VERSION": "the driver is too old",
}


class ProfilerError(Exception):
    pass


@contextmanager
def nvpw():
    """The library and the GPU's chip, with failures turned into messages for the user."""
    try:
        nv = Binding(ctypes.CDLL("libnvperf_grfx_host.so"), nvpw_abi())
        yield nv, client.start_vulkan(nv)[1]
    except StatusError as error:
        raise ProfilerError(ADVICE.get(error.status, str(error))) from error


class Commands:
    """What the renderer records into."""

    def __init__(self, nv):
        self._nv = nv

    @contextmanager
    def range(self, name):
        self._nv.VK_Profiler_CommandBuffer_PushRange(commandBuffer=COMMAND_BUFFER, pRangeName=name)
        try:
            yield
        finally:
            self._nv.VK_Profiler_CommandBuffer_PopRange(commandBuffer=COMMAND_BUFFER)


def profile(render, metrics, levels=2):
    """Replay `render(commands)` until every pass is collected. A value that is missing is None."""
    with nvpw() as (nv, chip), client.Evaluator(nv, chip) as evaluator:
        config, prefix, _ = client.configure(nv, evaluator, metrics)
        image = client.new_image(nv, prefix, ranges=MAX_RANGES, name_length=MAX_NAME)
        with client.vulkan_session(nv, MAX_RANGES):
            nesting = {"minNestingLevel": 1, "targetNestingLevel": 1, "numNestingLevels": levels}
            nv.VK_Profiler_Queue_SetConfig(queue=QUEUE, pConfig=config, configSize=len(config), **nesting)
            while not _run_pass(nv, render, image).allPassesCollected:
                pass
        table = evaluator.read(image["pCounterDataImage"], metrics)
    return {path: {name: None if math.isnan(x) else x for name, x in row.items()} for path, row in table.items()}


def _run_pass(nv, render, image):
    nv.VK_Profiler_Queue_BeginPass(queue=QUEUE)
    try:
        render(Commands(nv))
    finally:
        nv.VK_Profiler_Queue_EndPass(queue=QUEUE)
    for _ in range(MAX_POLLS):
        decoded = nv.VK_Profiler_Queue_DecodeCounters(queue=QUEUE, **image)
        if decoded.numRangesDropped or decoded.numTraceBytesDropped:
            raise ProfilerError("ranges were dropped")
        if decoded.onePassCollected:
            return decoded
    raise ProfilerError("the GPU did not finish the pass")


def render_demo(commands):
    with commands.range("frame"):
        for name in ("shadow", "lighting"):
            with commands.range(name):
                pass


def main(metrics):
    try:
        print(json.dumps(profile(render_demo, metrics)))
    except ProfilerError as error:
        sys.exit(f"frame_profiler: {error}")


if __name__ == "__main__":
    main(sys.argv[1:])
