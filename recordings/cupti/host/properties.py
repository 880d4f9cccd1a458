"""A metric's type, hardware unit and dimension."""

import ctypes as C

from recordings.cupti.host._steps import (
    BASES,
    COUNTER,
    CYCLES,
    HIT_RATE,
    INST,
    KINDS,
    PROFILERS,
    SAMPLING,
    SASS,
    SM,
    TIME,
    UNKNOWN,
    Host,
    apart,
)
from recordings.memory import text


def case_of_base_names(cu):
    host = Host(cu)
    return {
        name: host.properties(name)
        for name in (
            *BASES.values(),
            "gpu__time_duration",
            "smsp__inst_executed",
            "dram__bytes_read",
            "lts__t_sectors",
            "sm__warps_active",
            "sm__ctas_launched",
        )
    }


def case_of_counter_submetrics(cu):
    host = Host(cu)
    return {
        suffix: host.properties("dram__bytes_read" + suffix)
        for suffix in host.submetrics("dram__bytes_read", COUNTER)
        if suffix.startswith(".sum")
    }


def case_of_other_submetrics(cu):
    host = Host(cu)
    return {
        name: host.properties(name)
        for name in (
            TIME,
            TIME + ".per_second",
            CYCLES + ".per_second",
            CYCLES + ".per_cycle_elapsed",
            INST + ".per_cycle_active",
            HIT_RATE,
            "lts__t_sector_hit_rate.ratio",
            "lts__t_sector_hit_rate.max_rate",
            "smsp__average_warp_latency_per_inst_issued.ratio",
            SM,
        )
    }


def case_under_sampling(cu):
    host = Host(cu, profiler=SAMPLING)
    return {name: host.properties(name) for name in (CYCLES, "gr__cycles_active.avg", HIT_RATE, SM, SASS)}


def case_description(cu):
    host = Host(cu)

    def describe(name):
        return text(host.GetMetricProperties(pMetricName=name).pDescription)

    return {
        kind: {"present": bool(describe(BASES[kind])), "same_with_suffix": describe(BASES[kind]) == describe(full)}
        for kind, full in (("counter", CYCLES), ("ratio", HIT_RATE), ("throughput", SM))
    }


def case_bad_names(cu):
    def ask(name):
        return lambda: Host(cu).properties(name)

    return apart(
        unknown=ask(UNKNOWN),
        empty=ask(""),
        upper_case=ask(CYCLES.upper()),
        null=ask(None),
        bad_rollup=ask("sm__cycles_elapsed.total"),
        bad_submetric=ask(CYCLES + ".nonsense"),
        ratio_with_rollup=ask("lts__t_sector_hit_rate.avg"),
        throughput_with_rollup_only=ask("sm__throughput.avg"),
        trailing_dot=ask("sm__cycles_elapsed."),
    )


def case_texts_outlive_later_calls(cu):
    host = Host(cu)
    first = host.GetMetricProperties(pMetricName="dram__bytes_read.sum")

    def read():
        return [C.string_at(at) for at in (first.pDescription, first.pHwUnit, first.pDimUnit)]

    before = read()
    host.properties(CYCLES), host.properties(TIME)
    return {label: a == b for label, a, b in zip(("description", "unit", "dimension"), before, read(), strict=True)}


def case_of_every_listed_metric(cu):
    seen = {}
    for label, profiler in PROFILERS.items():
        host = Host(cu, profiler=profiler)
        seen[label] = {
            kind: all(host.properties(name)[0] == value for name in host.names(value)[::20])
            for kind, value in KINDS.items()
        }
    return seen
