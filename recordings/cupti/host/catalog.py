"""Chips, metrics and limits that only captured data can answer."""

from recordings.cupti.host._steps import CHIPS, KINDS, OK, PROFILERS, RANGE, SAMPLING, Host, chips, count, most_per_pass
from recordings.memory import digest


def case_chip_names(cu):
    return {"status": cu.GetSupportedChips().status, "names": chips(cu)}


def case_listed_chips_that_fail(cu):
    seen = {label: {} for label in PROFILERS}
    for label, profiler in PROFILERS.items():
        for chip in chips(cu):
            host = Host(cu, chip, profiler)
            if host.status == OK:
                host.Deinitialize()
            else:
                seen[label][chip] = host.status
    return seen


def case_old_chips(cu):
    return {
        chip: [Host(cu, chip, profiler).status for profiler in (RANGE, SAMPLING)]
        for chip in ("GK110", "GM204", "GP104", "GV100")
    }


def case_base_metric_counts(cu):
    return {
        f"{chip} {label}": [count(host.names(kind)) for kind in KINDS.values()]
        for chip in CHIPS
        for label, profiler in PROFILERS.items()
        for host in [Host(cu, chip, profiler)]
    }


def case_base_metric_digests(cu):
    return {
        f"{chip} {label}": [digest(host.names(kind)) for kind in KINDS.values()]
        for chip in ("GA102", "GH100")
        for label, profiler in PROFILERS.items()
        for host in [Host(cu, chip, profiler)]
    }


def case_most_metrics_per_pass(cu):
    return {chip: [most_per_pass(cu, chip, profiler) for profiler in (RANGE, SAMPLING)] for chip in CHIPS}
