"""Making and ending host objects."""

from recordings.cupti.host._steps import CYCLES, PROFILERS, RANGE, SAMPLING, SM, TIME, Host, apart, configured
from recordings.memory import buffer


def case_usual_sequence(cu):
    seen = {}
    for label, profiler in PROFILERS.items():
        host = Host(cu, profiler=profiler)
        seen[label] = [host.status, bool(host.handle), host.add(CYCLES), host.passes(), host.Deinitialize().status]
    return seen


def case_wrong_profiler_type(cu):
    def attempt(profiler):
        host = Host(cu, profiler=profiler)
        return [host.status, bool(host.handle)]

    return apart(invalid=lambda: attempt(2), out_of_range=lambda: attempt(99))


def case_null_chip_name(cu):
    return apart(range=lambda: Host(cu, None).status, sampling=lambda: Host(cu, None, SAMPLING).status)


def case_blank_availability_image(cu):
    """The client allocated the image and forgot to have it filled."""

    def blank(chip, profiler):
        return Host(cu, chip, profiler, pCounterAvailabilityImage=buffer(1 << 16)).status

    return apart(
        range=lambda: blank("GA102", RANGE),
        sampling=lambda: blank("GA102", SAMPLING),
        no_chip=lambda: blank(None, RANGE),
    )


def case_two_are_independent(cu):
    one, two = Host(cu), Host(cu)
    one.add(SM), two.add(TIME)
    seen = {"distinct": one.handle != two.handle, "several_passes": [one.passes() > 1, two.passes() > 1]}
    one.Deinitialize()
    return {**seen, "after_the_other_ends": [two.add(CYCLES), two.passes()]}


def case_again_after_deinitialize(cu):
    host = configured(cu, SM)
    ended = host.Deinitialize()
    return {
        "status": ended.status,
        "handle_cleared": not ended.pHostObject,
        "next_starts_empty": configured(cu, TIME).passes(),
    }
