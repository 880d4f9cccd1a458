"""Measurements that need a process of their own. Each prints a JSON list: `workloads.py NAME ARGUMENT`.

ARGUMENT is the path of a real library, "fake", or a number. The last release runs this file too.
"""

import ctypes
import json
import resource
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from fakeperf import Binding, Machine
from fakeperf.binding import numbers, text
from fakeperf.nvpw import client
from fakeperf.nvpw.tables import nvpw_abi

STACK = ExitStack()


def load(library):
    if library == "fake":
        STACK.enter_context(Machine(violations="ignore"))
    return Binding(ctypes.CDLL("libnvperf_host.so" if library == "fake" else library), nvpw_abi())


def spread_metrics(nv, count):
    nv.InitializeHost()
    with client.Evaluator(nv, "GA102") as evaluator:
        counters = nv.MetricsEvaluator_GetMetricNames(pMetricsEvaluator=evaluator.handle, metricType=0)
        starts = numbers(ctypes.c_size_t, counters.pMetricNameBeginIndices, counters.numMetrics)
        return [f"{text(counters.pMetricNames + start)}.sum" for start in starts[:: len(starts) // count][:count]]


def config(library):
    metrics, seconds = spread_metrics(nv := load(library), 20), []
    evaluator = client.Evaluator(nv, "GA102")
    for _ in range(31):
        start = time.perf_counter()
        client.configure(nv, evaluator, metrics)
        seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds)]


def evaluator(library):
    nvpw_abi()
    start = time.perf_counter()
    nv = load(library)
    nv.InitializeHost()
    client.Evaluator(nv, "GA102").requests(["smsp__inst_executed.sum"])
    return [time.perf_counter() - start]


def peak_megabytes():
    # Not getrusage, whose peak includes that of the process which started this one.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def scale(ranges):
    metrics = spread_metrics(nv := load("fake"), 50)
    client.profile(nv, metrics, {"warm": {}})
    before, start = resident_megabytes(), time.perf_counter()
    table = client.profile(nv, metrics, {f"draw {index}": {} for index in range(int(ranges))})
    assert len(table) == int(ranges)
    return [time.perf_counter() - start, peak_megabytes() - before, peak_megabytes()]


def calls(count):
    """Resident memory after a tenth of the calls and after all. One call in three is a violation."""
    nv, sizes = load("fake"), []
    calls = [
        (getattr(nv.library, name), ctypes.byref(nv.struct(f"{name}_Params", **fields)))
        for name, fields in {
            "NVPW_VK_Profiler_CommandBuffer_PushRange": {"commandBuffer": 1, "pRangeName": "a"},
            "NVPW_VK_Profiler_CommandBuffer_PopRange": {"commandBuffer": 1},
            "NVPW_VK_Profiler_Queue_EndPass": {"queue": 1},
        }.items()
    ]
    for share in (0.1, 0.9):
        for _ in range(int(share * int(count) / len(calls))):
            for function, params in calls:
                function(params)
        sizes.append(resident_megabytes())
    return sizes


if __name__ == "__main__":
    with STACK:
        print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
