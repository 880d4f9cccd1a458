"""The lists of base metrics."""

import functools
import operator

from recordings.cupti.host._steps import (
    BASES,
    COUNTER,
    KINDS,
    PROFILERS,
    RATIO,
    SASS,
    THROUGHPUT,
    TIME,
    Host,
    apart,
    count,
)
from recordings.memory import texts


def case_list_shape(cu):
    seen = {}
    for label, profiler in PROFILERS.items():
        lists = [Host(cu, profiler=profiler).names(kind) for kind in KINDS.values()]
        every = functools.reduce(operator.iadd, lists, [])
        seen[label] = {
            "sorted": [names == sorted(names) for names in lists],
            "unique": len(set(every)) == len(every),
            "has_rollups": any(name.endswith((".sum", ".avg", ".pct")) for name in every),
        }
    return seen


def case_well_known_names(cu):
    wanted = (
        "gpu__time_duration",
        "sm__cycles_elapsed",
        "smsp__inst_executed",
        "gr__cycles_active",
        "lts__t_sector_hit_rate",
        "sm__throughput",
        "fe__draw_count",
        SASS.removesuffix(".sum"),
    )
    seen = {}
    for label, profiler in PROFILERS.items():
        host = Host(cu, profiler=profiler)
        lists = {kind: host.names(value) for kind, value in KINDS.items()}
        seen[label] = {name: next((kind for kind in lists if name in lists[kind]), None) for name in wanted}
    return seen


def case_bad_type(cu):
    return apart(count=lambda: count(Host(cu).names(3)), out_of_range=lambda: count(Host(cu).names(99)))


def case_lists_outlive_later_calls(cu):
    host = Host(cu)
    first = host.GetBaseMetrics(metricType=COUNTER)
    before = texts(first.ppMetricNames, first.numMetrics)
    host.names(RATIO), host.names(THROUGHPUT), host.submetrics(BASES["ratio"], RATIO), host.add(TIME)
    return {"still_readable": before == texts(first.ppMetricNames, first.numMetrics)}


def case_asked_again(cu):
    host = Host(cu)
    once = host.names(RATIO)

    def copies(names):
        return {
            "copies": len(names) // len(once),
            "sorted_together": names == sorted(once * (len(names) // len(once))),
        }

    return {
        "second": copies(host.names(RATIO)),
        "third": copies(host.names(RATIO)),
        "new_object": copies(Host(cu).names(RATIO)),
    }
