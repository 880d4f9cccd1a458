"""Pass counts of real metric sets."""

from recordings.cupti.host._steps import (
    CHIPS,
    CYCLES,
    HIT_RATE,
    INST,
    PEAK,
    PROFILERS,
    SAMPLING,
    SASS,
    SM,
    TIME,
    Host,
    count_passes,
)
from recordings.metrics import STALLS


def case_single_metrics(cu):
    return {
        name: count_passes(cu, [name])
        for name in (
            TIME,
            CYCLES,
            INST,
            "dram__bytes_read.sum",
            "lts__t_bytes.sum",
            "l1tex__t_bytes.sum",
            HIT_RATE,
            SASS,
            "dram__bytes_read.sum.peak_sustained",
        )
    }


def case_sm_throughput_by_chip(cu):
    return {
        f"{chip} {label}": count_passes(cu, [SM], chip, profiler)
        for chip in CHIPS
        for label, profiler in PROFILERS.items()
    }


def case_speed_of_light(cu):
    metrics = [TIME] + [f"{unit}__throughput{PEAK}" for unit in ("sm", "l1tex", "lts", "dram")]
    return {chip: count_passes(cu, metrics, chip) for chip in CHIPS}


def case_stall_reasons_growing(cu):
    host = Host(cu)
    for name in STALLS:
        host.add(name)
    return {
        **{chip: [count_passes(cu, STALLS[:n], chip) for n in (1, 4, 5, 9, 18)] for chip in ("GA102", "GH100")},
        "one_call_each": host.passes(),
    }


def case_usual_sampling_set(cu):
    metrics = [
        "gr__cycles_active.avg",
        "gr__cycles_elapsed.max",
        TIME,
        "sm__cycles_active.avg",
        "sm__inst_executed_realtime.avg.per_cycle_active",
    ]
    return {chip: count_passes(cu, metrics, chip, SAMPLING) for chip in CHIPS}
