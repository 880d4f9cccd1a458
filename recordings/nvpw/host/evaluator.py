"""MetricsEvaluator rules. Facts about whole catalogs are in catalog.py."""

import ctypes as C

from recordings.memory import array, buffer, text
from recordings.nvpw.host._steps import (
    COUNTER,
    FACTOR_SIZE,
    OK,
    RATIO,
    REQUEST_SIZE,
    THROUGHPUT,
    Builder,
    Config,
    Evaluator,
    api_call,
    enum_name,
    outcome,
)

INST, HIT, SM = "smsp__inst_executed", "lts__t_sector_hit_rate", "sm__throughput"
PEAK = ".avg.pct_of_peak_sustained_elapsed"


def suffixes(nv):
    return [
        name[len("NVPW_SUBMETRIC_") :].lower().replace("_per_second", ".per_second")
        for name, value in nv.abi["enums"]["NVPW_Submetric"].items()
        if 0 < value < 22
    ]


def parsed(nv, *names):
    ev = Evaluator(nv)
    return {name or "empty": ev.parse(name) for name in names}


def case_initialize_and_destroy(nv):
    return {api: [(ev := Evaluator(nv, api=api)).status, ev.Destroy().status] for api in ("CUDA", "VK", "OpenGL")}


def case_small_scratch(nv):
    nv.InitializeHost()
    seen = {}
    for api in ("CUDA", "VK"):
        size = api_call(nv, api, "MetricsEvaluator_CalculateScratchBufferSize", pChipName="GA102").scratchBufferSize
        for label, block, claimed in (
            ("null", None, size),
            ("zero", buffer(size), 0),
            ("one_byte", buffer(size), 1),
            ("half", buffer(size), size // 2),
            ("larger", buffer(size * 2), size * 2),
        ):
            made = api_call(
                nv,
                api,
                "MetricsEvaluator_Initialize",
                pScratchBuffer=block,
                scratchBufferSize=claimed,
                pChipName="GA102",
            )
            seen[f"{api} {label}"] = [made.status, bool(made.pMetricsEvaluator)]
    return seen


def case_initialize_without_chip(nv):
    nv.InitializeHost()
    size = nv.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName="GA102").scratchBufferSize
    return {
        "no_source": nv.VK_MetricsEvaluator_Initialize(pScratchBuffer=buffer(size), scratchBufferSize=size).status,
        "unknown": nv.VK_MetricsEvaluator_Initialize(
            pScratchBuffer=buffer(size), scratchBufferSize=size, pChipName="XX100"
        ).status,
        "unknown_size": nv.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName="XX100").status,
    }


def case_parse_counter_rollups(nv):
    return parsed(nv, *(INST + tail for tail in ("", ".sum", ".avg", ".min", ".max", ".per_second", ".ratio")))


def case_parse_counter_submetrics(nv):
    return parsed(nv, *(f"{INST}.sum.{tail}" for tail in suffixes(nv)))


def case_parse_ratio(nv):
    return parsed(
        nv, *(HIT + tail for tail in ("", ".pct", ".ratio", ".max_rate", ".sum", ".avg.pct", ".per_second", ".pct.pct"))
    )


def case_parse_throughput(nv):
    return parsed(
        nv,
        SM,
        SM + ".avg",
        SM + ".pct_of_peak_sustained_elapsed",
        *(f"{SM}.{r}.pct_of_peak_sustained_active" for r in ("sum", "min", "max")),
        *(f"{SM}.avg.{tail}" for tail in suffixes(nv)),
    )


def case_parse_bad_names(nv):
    return parsed(
        nv,
        "",
        ".",
        ".sum",
        "no__such_metric.sum",
        INST.upper() + ".sum",
        INST + ".SUM",
        INST + ".sum.",
        INST + "..sum",
        f" {INST}.sum",
        INST + ".sum ",
        INST + ".sum.sum",
        INST + ".sum.nonsense",
        INST + ".summary",
        INST[:-1] + ".sum",
        INST + ".sum+",
        INST + ".per_second.sum",
    )


def case_parse_retired_submetrics(nv):
    return parsed(
        nv,
        *(
            f"{INST}.avg.{tail}"
            for tail in (
                "peak_burst",
                "pct_of_peak_burst_active",
                "per_active_cycle",
                "peak_sustained_active_per_second",
            )
        ),
    )


def case_parse_dotted_base_names(nv):
    return parsed(
        nv,
        "FE_A.TriageAC.fe__cycles_active.sum",
        "TriageAC.sm__throughput" + PEAK,
        "FE_A.TriageAC.fe__cycles_active",
        "FE_A.TriageAC",
    )


def case_parse_null_name(nv):
    ev = Evaluator(nv)
    return {"convert": ev.convert(None)[0], "type_and_index": ev.GetMetricTypeAndIndex().status}


def case_parse_null_request(nv):
    return {
        "status": Evaluator(nv)
        .ConvertMetricNameToMetricEvalRequest(pMetricName=INST + ".sum", metricEvalRequestStructSize=REQUEST_SIZE)
        .status
    }


def case_type_and_index(nv):
    ev, seen = Evaluator(nv), {}
    for name in (
        INST,
        INST + ".sum",
        INST + ".avg.per_second",
        INST + ".nonsense",
        INST + ".",
        HIT,
        HIT + ".pct",
        SM,
        SM + PEAK,
        "FE_A.TriageAC.fe__cycles_active",
        "no__such_metric",
        "",
    ):
        got = ev.GetMetricTypeAndIndex(pMetricName=name)
        seen[name or "empty"] = (
            [got.metricType, ev.names(got.metricType)[got.metricIndex]] if got.status == OK else got.status
        )
    return seen


def case_names_round_trip(nv):
    ev, seen = Evaluator(nv), {}
    for kind in (COUNTER, RATIO, THROUGHPUT):
        names = ev.names(kind)
        found = [ev.GetMetricTypeAndIndex(pMetricName=name) for name in names]
        seen[kind] = {
            "sorted": names == sorted(names),
            "unique": len(set(names)) == len(names),
            "round_trip": [(f.metricType, f.metricIndex) for f in found] == [(kind, i) for i in range(len(names))],
        }
    return {**seen, "bad_type": ev.GetMetricNames(metricType=3).status}


def case_supported_submetrics(nv):
    seen = {}
    for api in ("CUDA", "VK"):
        for kind in range(4):
            got = Evaluator(nv, api=api).GetSupportedSubmetrics(metricType=kind)
            seen[f"{api} {kind}"] = (
                array(C.c_uint16, got.pSupportedSubmetrics, got.numSupportedSubmetrics)
                if got.status == OK
                else got.status
            )
    return seen


def case_properties(nv):
    ev, seen = Evaluator(nv), {}
    for name, function, field in (
        (INST, "GetCounterProperties", "counterIndex"),
        ("gpu__time_duration", "GetCounterProperties", "counterIndex"),
        (HIT, "GetRatioMetricProperties", "ratioMetricIndex"),
        (SM, "GetThroughputMetricProperties", "throughputMetricIndex"),
    ):
        got = getattr(ev, function)(**{field: ev.GetMetricTypeAndIndex(pMetricName=name).metricIndex})
        seen[name] = [
            got.status,
            enum_name(nv, "NVPW_HwUnit", got.hwUnit, "NVPW_HW_UNIT_"),
            bool(text(got.pDescription)),
        ]
    return seen


def case_properties_past_end(nv):
    ev = Evaluator(nv)
    return {
        "counter": ev.GetCounterProperties(counterIndex=len(ev.names(COUNTER))).status,
        "ratio": ev.GetRatioMetricProperties(ratioMetricIndex=len(ev.names(RATIO))).status,
        "throughput": ev.GetThroughputMetricProperties(throughputMetricIndex=len(ev.names(THROUGHPUT))).status,
    }


def case_hw_unit_names(nv):
    ev, units = Evaluator(nv), nv.abi["enums"]["NVPW_HwUnit"]
    values = {
        **{n: units["NVPW_HW_UNIT_" + n] for n in ("SM", "SMSP", "LTS", "DRAM", "GPU", "CROP", "INVALID")},
        "unknown": 7,
    }
    return {
        label: [(got := ev.HwUnitToString(hwUnit=value)).status, text(got.pHwUnitName)]
        for label, value in values.items()
    }


def case_dim_unit_names(nv):
    ev, units = Evaluator(nv), nv.abi["enums"]["NVPW_DimUnitName"]
    values = {
        **{
            n: units["NVPW_DIM_UNIT_" + n]
            for n in (
                "BYTES",
                "NANOSECONDS",
                "SECONDS",
                "PERCENT",
                "INSTRUCTIONS",
                "GPC_CYCLES",
                "VERTICES",
                "UNITLESS",
                "INVALID",
            )
        },
        "unknown": 7,
    }
    return {
        label: [(got := ev.DimUnitToString(dimUnit=value)).status, text(got.pSingularName), text(got.pPluralName)]
        for label, value in values.items()
    }


def case_dim_units_of_submetrics(nv):
    ev = Evaluator(nv)
    return {tail or "none": ev.units(f"{INST}.sum" + (tail and "." + tail)) for tail in ["", *suffixes(nv)[:18]]}


def case_dim_units_of_metrics(nv):
    ev = Evaluator(nv)
    return {
        m: ev.units(m)
        for m in (
            "gpu__time_duration.sum",
            "gpu__time_duration.sum.per_second",
            "pcie__read_bytes.max",
            "sm__cycles_elapsed.avg.per_second",
            "sm__cycles_active.avg.per_cycle_elapsed",
            HIT + ".pct",
            HIT + ".ratio",
            HIT + ".max_rate",
            "smsp__average_warp_latency.ratio",
            "smsp__average_warp_latency.pct",
            SM + PEAK,
        )
    }


def case_dim_units_capacity(nv):
    ev, seen = Evaluator(nv), {}
    for capacity in (0, 1, 2, 5):
        factors = (nv.type("NVPW_DimUnitFactor") * 5)()
        got = ev.GetMetricDimUnits(
            pMetricEvalRequest=ev.request(INST + ".sum.per_second"),
            metricEvalRequestStructSize=REQUEST_SIZE,
            pDimUnits=factors,
            numDimUnits=capacity,
            dimUnitFactorStructSize=FACTOR_SIZE,
        )
        seen[capacity] = {
            "status": got.status,
            "count": got.numDimUnits,
            "written": sum(bool(f.dimUnit) for f in factors),
        }
    return seen


def case_dependencies_capacity(nv):
    ev, seen = Evaluator(nv), {}
    requests = ev.requests([INST + ".sum", "pcie__read_bytes.sum", "pda__input_verts.sum"])
    for capacity in (0, 2, 3, 8):
        names = (C.c_char_p * 8)()
        got = ev.GetMetricRawDependencies(**requests, ppRawDependencies=names, numRawDependencies=capacity)
        seen[capacity] = {"status": got.status, "count": got.numRawDependencies, "written": sum(map(bool, names))}
    query, stale = (
        ev.GetMetricRawDependencies(**requests),
        ev.GetMetricRawDependencies(**requests, numRawDependencies=99),
    )
    return {
        **seen,
        "query": [query.status, query.numRawDependencies],
        "query_with_stale_count": [stale.status, stale.numRawDependencies],
    }


def case_dependencies_are_a_set(nv):
    ev, a, b = Evaluator(nv), INST + ".sum", HIT + ".pct"
    both = ev.dependencies([a, b, a])[0]
    return {
        "no_repeats": len(both) == len(set(both)),
        "union": set(both) == set(ev.raw(a, b)),
        "no_requests": ev.dependencies([]),
        "rollups_agree": len({tuple(ev.raw(f"{INST}.{r}")) for r in ("sum", "avg", "min", "max")}) == 1,
    }


def case_dependencies_of_submetrics(nv):
    ev = Evaluator(nv)
    roles = {
        ev.raw(m + ".sum")[0]: m for m in (INST, "smsp__cycles_active", "smsp__cycles_elapsed", "gpu__time_duration")
    }
    return {
        tail: sorted(roles.get(name, "other") for name in ev.raw(f"{INST}.sum.{tail}")) for tail in suffixes(nv)[:18]
    }


def case_optional_dependencies(nv):
    ev = Evaluator(nv)
    return {
        m: [len(part) for part in ev.dependencies([m])]
        for m in ("gpu__time_duration.sum", INST + ".sum", INST + ".sum.per_second")
    }


def case_hand_made_requests(nv):
    ev, seen = Evaluator(nv), {}
    for label, metric, change in (
        ("index_past_end", INST + ".sum", {"metricIndex": len(ev.names(COUNTER))}),
        ("bad_type", INST + ".sum", {"metricType": 3}),
        ("bad_rollup", INST + ".sum", {"rollupOp": 4}),
        ("bad_submetric", INST + ".sum", {"submetric": 22}),
        ("counter_pct", INST + ".sum", {"submetric": 20}),
        ("ratio_none", HIT + ".pct", {"submetric": 0}),
        ("ratio_bad_rollup", HIT + ".pct", {"rollupOp": 4}),
        ("throughput_none", SM + PEAK, {"submetric": 0}),
    ):
        request = ev.request(metric)
        for field, value in change.items():
            setattr(request, field, value)
        seen[label] = [outcome(ev.dependencies([request])), outcome(ev.units(request))]
    return seen


def case_metric_of_other_api_or_chip(nv):
    return {
        name: {
            f"{chip} {api}": Evaluator(nv, chip, api).convert(name)[0]
            for chip, api in (("GA102", "CUDA"), ("GA102", "VK"), ("GA100", "VK"))
        }
        for name in ("dram__bytes_read.sum", "pda__input_verts.sum", "rtcore__rays.sum")
    }


def case_dependencies_on_other_chip(nv):
    seen = {}
    for metric in (INST + ".sum", "sm__inst_executed_pipe_fmaheavy.sum"):
        raw = Evaluator(nv).raw(metric)
        seen[metric] = {"config": Config(nv, "TU104").group(raw)[1], "builder": Builder(nv, "TU104").add(raw)}
    return seen


def case_set_user_data(nv):
    ev = Evaluator(nv)
    return {
        label: ev.SetUserData(frameDuration=value, regionDuration=value).status
        for label, value in (("positive", 1e6), ("zero", 0.0), ("negative", -1.0))
    }
