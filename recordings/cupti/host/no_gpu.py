"""The rest of libcupti, with no driver."""

from functools import partial

from recordings.cupti.host._steps import ABI, Host, apart, call_with_null
from recordings.probing import isolated


def case_target_calls(cu):
    Host(cu)

    def ask(function):
        return lambda: cu.call(function).status

    return apart(
        **{
            function: ask(function)
            for function in (
                "cuptiDeviceGetChipName",
                "cuptiRangeProfilerEnable",
                "cuptiPmSamplingEnable",
                "cuptiPmSamplingGetCounterAvailability",
            )
        }
    )


def case_target_null_params(cu):
    return {
        name: isolated(partial(call_with_null, cu, name))
        for header in ("cupti_target.h", "cupti_range_profiler.h", "cupti_pmsampling.h")
        for name in ABI["headers"][header]
    }


def case_target_empty_params(cu):
    return {
        name: isolated(lambda name=name: cu.call(name).status)
        for header in ("cupti_range_profiler.h", "cupti_pmsampling.h")
        for name in ABI["headers"][header]
    }
