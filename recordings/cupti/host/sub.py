"""The lists of sub-metrics."""

from recordings.cupti.host._steps import (
    BASES,
    COUNTER,
    CYCLES,
    HIT_RATE,
    KINDS,
    RATIO,
    SAMPLING,
    SM,
    THROUGHPUT,
    UNKNOWN,
    Host,
    apart,
    count,
)


def case_of_each_type(cu):
    host = Host(cu)
    return {kind: host.submetrics(name, KINDS[kind]) for kind, name in BASES.items()}


def case_same_for_sampling_and_other_chips(cu):
    usual, seen = Host(cu), {}
    for label, host in (
        ("sampling", Host(cu, profiler=SAMPLING)),
        ("TU104", Host(cu, "TU104")),
        ("GH100", Host(cu, "GH100")),
    ):
        seen[label] = [
            host.submetrics(name, KINDS[kind]) == usual.submetrics(name, KINDS[kind]) for kind, name in BASES.items()
        ]
    return seen


def case_name_with_suffix(cu):
    host = Host(cu)
    return {
        name: count(host.submetrics(name, kind))
        for name, kind in (
            (CYCLES, COUNTER),
            (CYCLES + ".per_second", COUNTER),
            ("sm__cycles_elapsed.nonsense", COUNTER),
            (HIT_RATE, RATIO),
            (SM, THROUGHPUT),
        )
    }


def case_wrong_type(cu):
    """Rows are the metric's real type; columns the type that the client names."""
    return {
        kind: [count(Host(cu).submetrics(name, claimed)) for claimed in KINDS.values()] for kind, name in BASES.items()
    }


def case_bad_arguments(cu):
    def ask(name, kind=COUNTER):
        return lambda: count(Host(cu).submetrics(name, kind))

    return apart(
        unknown=ask(UNKNOWN),
        empty=ask(""),
        upper_case=ask(CYCLES.upper()),
        null=ask(None),
        type_count=ask(CYCLES, 3),
        type_out_of_range=ask(CYCLES, 99),
    )


def case_every_listed_one_can_be_added(cu):
    host = Host(cu)

    def listed(name):
        return host.submetrics(name, host.properties(name)[0])

    return {
        name.split(".")[0]: host.add(*(name.split(".")[0] + suffix for suffix in listed(name)))
        for name in (CYCLES, HIT_RATE, SM)
    }


def case_asked_twice(cu):
    host = Host(cu)
    first = host.submetrics(BASES["counter"], COUNTER)
    host.submetrics(BASES["ratio"], RATIO)
    return {
        "same": first == host.submetrics(BASES["counter"], COUNTER),
        "other_counter": first == host.submetrics("dram__bytes_read", COUNTER),
    }
