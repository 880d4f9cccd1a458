"""The list of chips, and their spelling."""

from recordings.cupti.host._steps import CHIPS, PROFILERS, Host, chips


def case_list_is_stable(cu):
    first = chips(cu)
    Host(cu).Deinitialize()
    return {
        "same": first == chips(cu),
        "unique": len(set(first)) == len(first),
        "has": [chip in first for chip in CHIPS],
    }


def case_spelling(cu):
    return {
        name or "empty": Host(cu, name).status
        for name in ("GA102", "ga102", "Ga102", "GA10X", "GA102 ", "", "sm_86", "NVIDIA H100")
    }


def case_unknown_by_profiler(cu):
    return {
        label: [(host := Host(cu, "XX999", profiler)).status, bool(host.handle)]
        for label, profiler in PROFILERS.items()
    }
