"""structSize, pPriv, null params and null handles."""

from recordings.memory import buffer
from recordings.nvpw.host._steps import (
    PROFILER,
    Builder,
    Combiner,
    Config,
    Evaluator,
    image_options,
    make_image,
    make_prefix,
    raw_requests,
    vary_header,
)

METRIC = "smsp__inst_executed.sum"


def open_config(nv):
    config = Config(nv)
    config.begin()
    return config


def case_header_initialize_host(nv):
    return vary_header(nv, "InitializeHost", dict)


def case_header_chip_names(nv):
    nv.InitializeHost()
    return vary_header(nv, "GetSupportedChipNames", dict, "numChipNames")


def case_header_config_create(nv):
    nv.InitializeHost()
    return vary_header(
        nv, "VK_RawMetricsConfig_Create", lambda: {"activityKind": PROFILER, "pChipName": "GA102"}, "pRawMetricsConfig"
    )


def case_header_config_add(nv):
    raw = Evaluator(nv).raw(METRIC)
    return vary_header(
        nv,
        "RawMetricsConfig_AddMetrics",
        lambda: {"pRawMetricsConfig": open_config(nv).handle, **raw_requests(nv, raw)},
    )


def case_header_builder_create(nv):
    nv.InitializeHost()
    return vary_header(nv, "CounterDataBuilder_Create", lambda: {"pChipName": "GA102"}, "pCounterDataBuilder")


def case_header_scratch_size(nv):
    nv.InitializeHost()
    return vary_header(
        nv, "CUDA_MetricsEvaluator_CalculateScratchBufferSize", lambda: {"pChipName": "GA102"}, "scratchBufferSize"
    )


def case_header_metric_names(nv):
    ev = Evaluator(nv)
    return vary_header(nv, "MetricsEvaluator_GetMetricNames", lambda: {"pMetricsEvaluator": ev.handle}, "numMetrics")


def case_header_raw_dependencies(nv):
    ev = Evaluator(nv)

    def fields():
        return {"pMetricsEvaluator": ev.handle, **ev.requests(["gpu__time_duration.sum"])}

    return {
        output: vary_header(nv, "MetricsEvaluator_GetMetricRawDependencies", fields, output)
        for output in ("numRawDependencies", "numOptionalRawDependencies")
    }


def case_header_image_size(nv):
    prefix = make_prefix(nv, [METRIC])
    return vary_header(
        nv, "VK_Profiler_CounterDataImage_CalculateSize", lambda: image_options(nv, prefix), "counterDataImageSize"
    )


def case_header_image_readers(nv):
    image = make_image(nv, make_prefix(nv, [METRIC]))
    Combiner(nv, image).range("a")
    return {
        "ranges": vary_header(nv, "CounterData_GetNumRanges", lambda: {"pCounterDataImage": image}, "numRanges"),
        "chip": vary_header(
            nv,
            "CounterData_GetChipName",
            lambda: {"pCounterDataImage": image, "counterDataImageSize": len(image)},
            "pChipName",
        ),
    }


def case_header_of_raw_request(nv):
    raw = Evaluator(nv).raw(METRIC)
    return {
        label: [open_config(nv).add(raw, **header), Builder(nv).add(raw, **header)]
        for label, header in (
            ("zero", {"structSize": 0}),
            ("one_short", {"structSize": 25}),
            ("sizeof", {"structSize": 32}),
            ("priv", {"pPriv": buffer(256)}),
        )
    }


def case_element_sizes(nv):
    ev, seen = Evaluator(nv), {}
    for size in (0, 11, 12, 16):
        seen[f"convert_{size}"] = ev.ConvertMetricNameToMetricEvalRequest(
            pMetricName=METRIC, pMetricEvalRequest=nv.struct("NVPW_MetricEvalRequest"), metricEvalRequestStructSize=size
        ).status
        seen[f"dependencies_{size}"] = ev.GetMetricRawDependencies(
            **{**ev.requests([METRIC]), "metricEvalRequestStructSize": size}
        ).status
        seen[f"stride_{size}"] = ev.GetMetricRawDependencies(
            **{**ev.requests([METRIC]), "metricEvalRequestStrideSize": size}
        ).status
    return seen


def case_null_params_initialize(nv):
    return {"host": nv.call("NVPW_InitializeHost", None), "target": nv.call("NVPW_InitializeTarget", None)}


def case_null_params_chip_names(nv):
    nv.InitializeHost()
    return {"status": nv.call("NVPW_GetSupportedChipNames", None)}


def case_null_params_evaluator(nv):
    nv.InitializeHost()
    return {"status": nv.call("NVPW_MetricsEvaluator_GetMetricNames", None)}


def case_null_chip_name(nv):
    nv.InitializeHost()
    return {
        "vk_config": nv.VK_RawMetricsConfig_Create(activityKind=PROFILER).status,
        "cuda_config": nv.CUDA_RawMetricsConfig_Create(activityKind=PROFILER).status,
        "cuda_config_v2": nv.CUDA_RawMetricsConfig_Create_V2(activityKind=PROFILER).status,
        "builder": nv.CounterDataBuilder_Create().status,
        "cuda_builder": nv.CUDA_CounterDataBuilder_Create().status,
        "scratch": nv.VK_MetricsEvaluator_CalculateScratchBufferSize().status,
    }


def case_null_handle_destroy(nv):
    nv.InitializeHost()
    return {
        name: getattr(nv, name + "_Destroy")().status
        for name in ("RawMetricsConfig", "CounterDataBuilder", "CounterDataCombiner", "MetricsEvaluator")
    }


def case_null_handle_evaluator(nv):
    nv.InitializeHost()
    return {
        name: getattr(nv, "MetricsEvaluator_" + name)().status
        for name in (
            "GetMetricNames",
            "GetMetricTypeAndIndex",
            "GetCounterProperties",
            "GetSupportedSubmetrics",
            "GetMetricRawDependencies",
            "HwUnitToString",
            "SetUserData",
            "EvaluateToGpuValues",
        )
    }


def case_null_handle_config(nv):
    nv.InitializeHost()
    return {"status": nv.RawMetricsConfig_BeginPassGroup().status}
