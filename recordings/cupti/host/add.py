"""ConfigAddMetrics."""

from recordings.cupti.host._steps import (
    BASES,
    CYCLES,
    HIT_RATE,
    INST,
    PEAK,
    PROFILERS,
    SAMPLING,
    SASS,
    SM,
    TIME,
    UNKNOWN,
    Host,
    apart,
    configured,
    count_passes,
)


def case_each_type(cu):
    return {
        label: {name: Host(cu, profiler=profiler).add(name) for name in (TIME, CYCLES + ".per_second", HIT_RATE, SM)}
        for label, profiler in PROFILERS.items()
    }


def case_without_suffix(cu):
    return {name: Host(cu).add(name) for name in (*BASES.values(), "sm__throughput.avg")}


def case_bad_names(cu):
    return {
        name or "empty": Host(cu).add(name)
        for name in (
            UNKNOWN,
            "",
            CYCLES.upper(),
            "sm__cycles_elapsed.total",
            CYCLES + ".nonsense",
            "lts__t_sector_hit_rate.sum",
            " " + CYCLES,
            CYCLES + " ",
            f"{CYCLES},{TIME}",
            "achieved_occupancy",
            "regex:sm__cycles.*",
            "breakdown:" + SM,
            CYCLES + "+",
            CYCLES + "&",
            CYCLES + "$",
        )
    }


def case_unknown_name_in_batch(cu):
    def attempt(*names):
        host = configured(cu, TIME)
        return {"status": host.add(*names), "good_name_kept": host.passes() > 1}

    return apart(bad_last=lambda: attempt(SM, UNKNOWN), bad_first=lambda: attempt(UNKNOWN, SM))


def case_after_a_failure(cu):
    host = Host(cu)
    return {"bad": host.add(UNKNOWN), "good": host.add(TIME), "passes": host.passes()}


def case_failure_after_a_success(cu):
    host = configured(cu, TIME)
    return {
        "bad": host.add(UNKNOWN),
        "passes": host.passes(),
        "good": [host.add(SM), host.add(SM)],
        "passes_later": host.passes(),
        "queries": host.properties(TIME),
        "deinitialize": host.Deinitialize().status,
        "new_object": Host(cu).add(SM),
    }


def case_after_an_empty_batch(cu):
    def attempt(*names):
        host = Host(cu)
        return [host.add(*names), host.add(TIME)]

    return apart(zero=attempt, null_entry=lambda: attempt(TIME, None))


def case_nothing(cu):
    return apart(
        zero=lambda: Host(cu).add(),
        null_and_zero=lambda: Host(cu).ConfigAddMetrics().status,
        null_array=lambda: Host(cu).ConfigAddMetrics(numMetrics=1).status,
        null_entry=lambda: Host(cu).add(TIME, None),
    )


def case_repeats(cu):
    once, twice = configured(cu, INST), configured(cu, INST)
    return {
        "again": twice.add(INST),
        "in_one_batch": count_passes(cu, [INST, INST]),
        "passes": [once.passes(), twice.passes()],
    }


def case_in_several_calls(cu):
    metrics = [TIME, INST, "dram__bytes_read.sum", "lts__t_sectors.sum"]
    host = Host(cu)
    return {
        "statuses": [host.add(name) for name in metrics],
        "passes": host.passes(),
        "in_one_call": count_passes(cu, metrics),
    }


def case_after_the_image_was_taken(cu):
    host = configured(cu, TIME)
    return {"before": host.passes(), "add": host.add(SM), "grew": host.passes() > 1}


def case_metric_of_the_other_profiler(cu):
    return {
        label: {name: Host(cu, profiler=profiler).add(name) for name in (SASS, "fe__draw_count.sum")}
        for label, profiler in PROFILERS.items()
    }


def case_too_much_for_sampling(cu):
    """Sampling needs a single pass. Does the host side say so?"""
    host = Host(cu, profiler=SAMPLING)
    added, passes = host.add(SM, HIT_RATE, "l1tex__throughput" + PEAK), host.passes()
    return {"add": added, "several_passes": passes if isinstance(passes, str) else passes > 1}
