"""GetMaxNumHardwareMetricsPerPass."""

from recordings.cupti.host._steps import OK, apart, most_per_pass


def case_bad_arguments(cu):
    def ask(*arguments):
        seen = most_per_pass(cu, *arguments)
        return seen if isinstance(seen, str) else [OK, seen > 0]

    return apart(
        first_call=lambda: ask("GA102"),
        lower_case=lambda: ask("ga102"),
        unknown_chip=lambda: ask("XX999"),
        empty_chip=lambda: ask(""),
        null_chip=lambda: ask(None),
        invalid_type=lambda: ask("GA102", 2),
        type_out_of_range=lambda: ask("GA102", 99),
    )
