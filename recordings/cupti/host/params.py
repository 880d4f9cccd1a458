"""structSize, pPriv and null pointers."""

from functools import partial

from recordings.cupti.host._steps import ABI, CYCLES, HIT_RATE, INST, call_with_null, configured, evaluation
from recordings.memory import buffer
from recordings.probing import isolated


def valid_calls(cu):
    """For each function that can succeed with no GPU: fresh valid inputs, and the output to watch."""

    def owner():
        return {"pHostObject": configured(cu).handle}

    def sized(image):
        return {"pConfigImage": image, "configImageSize": len(image)}

    def with_room(host):
        return {"pHostObject": host.handle, **sized(host.image())}

    return {
        "Initialize": (lambda: {"pChipName": "GA102"}, "pHostObject"),
        "Deinitialize": (owner, None),
        "GetSupportedChips": (dict, "numChips"),
        "GetBaseMetrics": (owner, "numMetrics"),
        "GetSubMetrics": (lambda: {**owner(), "pMetricName": CYCLES}, "ppSubMetrics"),
        "GetMetricProperties": (lambda: {**owner(), "pMetricName": HIT_RATE}, "metricType"),
        "ConfigAddMetrics": (lambda: {**owner(), "ppMetricNames": [INST], "numMetrics": 1}, None),
        "GetConfigImageSize": (owner, "configImageSize"),
        "GetConfigImage": (lambda: with_room(configured(cu)), None),
        "GetNumOfPasses": (lambda: sized(configured(cu).image()), "numOfPasses"),
        "GetMaxNumHardwareMetricsPerPass": (lambda: {"pChipName": "GA102"}, "maxMetricsPerPass"),
    }


def vary_header(cu, header):
    """Each result is the status, followed by whether the output was filled in."""

    def attempt(short, fields, output):
        exact = ABI["structs"][ABI["functions"]["cuptiProfilerHost" + short]]["struct_size"]
        got = getattr(cu, short)(**fields(), **header(exact))
        return got.status if output is None else [got.status, bool(getattr(got, output))]

    return {short: isolated(partial(attempt, short, *call)) for short, call in valid_calls(cu).items()}


def case_size_zero(cu):
    return vary_header(cu, lambda exact: {"structSize": 0})


def case_size_header_only(cu):
    return vary_header(cu, lambda exact: {"structSize": 16})


def case_size_one_short(cu):
    return vary_header(cu, lambda exact: {"structSize": exact - 1})


def case_size_larger(cu):
    return vary_header(cu, lambda exact: {"structSize": exact + 64})


def case_priv_set(cu):
    return vary_header(cu, lambda exact: {"pPriv": buffer(256)})


def case_null(cu):
    return {
        name.removeprefix("cuptiProfilerHost"): isolated(partial(call_with_null, cu, name))
        for name in ABI["headers"]["cupti_profiler_host.h"]
    }


def case_null_host_object(cu):
    def attempt(short, fields):
        return getattr(cu, short)(**{**fields(), "pHostObject": None}).status

    calls = {
        short: fields
        for short, (fields, _) in valid_calls(cu).items()
        if short not in ("Initialize", "GetSupportedChips", "GetNumOfPasses", "GetMaxNumHardwareMetricsPerPass")
    }
    return {
        short: isolated(partial(attempt, short, fields))
        for short, fields in {**calls, "EvaluateToGpuValues": evaluation}.items()
    }
