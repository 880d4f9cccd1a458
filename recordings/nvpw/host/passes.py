"""Exact pass counts for real metric sets."""

from recordings.metrics import STALLS
from recordings.nvpw.host._steps import COUNTER, OK, Config, Evaluator, count_passes

PEAK = ".avg.pct_of_peak_sustained_elapsed"
CHIPS = ("GA102", "TU104", "GA100", "GH100", "AD102")
L2 = [
    f"lts__t_{what}.sum"
    for what in (
        "sectors",
        "sectors_op_read",
        "sectors_op_write",
        "sectors_op_atom",
        "sectors_op_red",
        "sectors_lookup_hit",
        "sectors_lookup_miss",
        "requests",
        "requests_op_read",
        "requests_op_write",
    )
]
PIPELINE = [
    "gpu__time_duration.sum",
    "pda__input_verts.sum",
    "pda__input_prims.sum",
    "vpc__input_prims.sum",
    "vpc__output_prims.sum",
    "raster__zcull_input_samples.sum",
    "prop__earlyz_input_samples.sum",
    "prop__latez_output_samples.sum",
    "sm__warps_launched_shader_vs.sum",
    "sm__warps_launched_shader_ps.sum",
    "fe__draw_count.sum",
]


def case_single_counters(nv):
    return {
        m: count_passes(nv, [m], api="CUDA")
        for m in (
            "gpu__time_duration.sum",
            "sm__cycles_elapsed.avg",
            "smsp__inst_executed.sum",
            "dram__bytes_read.sum",
            "lts__t_bytes.sum",
            "l1tex__t_bytes.sum",
            "dram__bytes_read.sum.peak_sustained",
        )
    }


def case_ratios(nv):
    return {
        f"{api} {m}": count_passes(nv, [m], api=api)
        for api in ("CUDA", "VK")
        for m in ("lts__t_sector_hit_rate.pct", "l1tex__t_sector_hit_rate.pct")
    }


def case_sm_throughput_by_chip(nv):
    return {
        f"{chip} {api}": count_passes(nv, ["sm__throughput" + PEAK], chip, api)
        for chip in CHIPS
        for api in ("CUDA", "VK")
    }


def case_graphics_throughputs(nv):
    return {
        unit: count_passes(nv, [f"{unit}__throughput{PEAK}"])
        for unit in ("dram", "lts", "l1tex", "pda", "vaf", "raster", "prop", "zrop", "crop", "pcie")
    }


def case_speed_of_light(nv):
    metrics = ["gpu__time_duration.sum"] + [f"{unit}__throughput{PEAK}" for unit in ("sm", "l1tex", "lts", "dram")]
    return {chip: count_passes(nv, metrics, chip, "CUDA") for chip in CHIPS}


def case_graphics_pipeline(nv):
    return {api: count_passes(nv, PIPELINE, api=api) for api in ("VK", "OpenGL")}


def case_stall_reasons_growing(nv):
    return {
        chip: [count_passes(nv, STALLS[:n], chip, "CUDA") for n in (1, 2, 4, 5, 9, 18)] for chip in ("GA102", "GH100")
    }


def case_l2_counters_growing(nv):
    return {chip: [count_passes(nv, L2[:n], chip, "CUDA") for n in range(1, 11)] for chip in ("GA102", "GA100")}


def case_units_share_a_pass(nv):
    return {
        "passes": count_passes(
            nv,
            [
                "gpu__time_duration.sum",
                "dram__bytes_read.sum",
                "dram__bytes_write.sum",
                "lts__t_sectors.sum",
                "smsp__inst_executed.sum",
                "pcie__read_bytes.sum",
                "sm__cycles_elapsed.max",
            ],
            api="CUDA",
        )
    }


def case_instrumented_counters(nv):
    flops = [
        f"smsp__sass_thread_inst_executed_op_{op}_pred_on.sum"
        for op in ("fadd", "fmul", "ffma", "dadd", "dmul", "dfma")
    ]
    return {
        "alone": count_passes(nv, flops, api="CUDA"),
        "with_time": count_passes(nv, [*flops, "gpu__time_duration.sum"], api="CUDA"),
        "with_dram": count_passes(nv, [*flops, "dram__bytes.sum"], api="CUDA"),
    }


def case_optional_dependencies(nv):
    return {
        "time": [count_passes(nv, ["gpu__time_duration.sum"], optional=flag) for flag in (False, True)],
        "pipeline": [count_passes(nv, PIPELINE, optional=flag) for flag in (False, True)],
    }


def case_group_per_metric(nv):
    ev, config = Evaluator(nv), Config(nv)
    for metric in PIPELINE:
        config.group(ev.raw(metric))
    return {"separate": config.passes(), "merged": [config.generate(1), config.passes()]}


def case_which_groups_merge(nv):
    seen = {}
    for api in ("CUDA", "VK"):
        for other in ("pcie__read_bytes.sum", "l1tex__data_bank_reads.sum"):
            ev, config = Evaluator(nv, api=api), Config(nv, api=api)
            config.group(ev.raw("smsp__inst_executed.sum"))
            config.group(ev.raw(other))
            seen[f"{api} {other}"] = [config.generate(1), config.passes()]
    return seen


def case_what_fits_in_one_pass(nv):
    ev, config = Evaluator(nv, api="CUDA"), Config(nv, api="CUDA")
    config.begin(1)
    return {"accepted": [m for m in L2 + STALLS if config.possible(ev.raw(m)) and config.add(ev.raw(m)) == OK]}


def case_whole_catalog(nv):
    seen = {}
    for chip, api in (("GA102", "VK"), ("GH100", "CUDA")):
        seen[f"{chip} {api}"] = count_passes(
            nv, [n + ".sum" for n in Evaluator(nv, chip, api).names(COUNTER)], chip, api
        )
    return seen
