"""Facts that only a captured catalog can reproduce."""

import ctypes as C

from recordings.memory import array, digest, text
from recordings.nvpw.host._steps import COUNTER, RATIO, THROUGHPUT, Combiner, Config, Evaluator, make_image, make_prefix

PEAK = ".avg.pct_of_peak_sustained_elapsed"
CHIPS = ("GA102", "TU104", "GA100", "GH100", "AD102")


def counts(nv, chip, api):
    ev = Evaluator(nv, chip, api)
    return [len(ev.names(kind)) for kind in (COUNTER, RATIO, THROUGHPUT)]


def case_counts_cuda(nv):
    return {chip: counts(nv, chip, "CUDA") for chip in CHIPS}


def case_counts_vk(nv):
    return {chip: counts(nv, chip, "VK") for chip in CHIPS}


def case_name_lists(nv):
    return {
        f"{api} {kind}": [(names := Evaluator(nv, api=api).names(kind))[0], names[-1], digest(names)]
        for api in ("CUDA", "VK")
        for kind in range(3)
    }


def case_shared_lists(nv):
    def names(chip, api):
        return [Evaluator(nv, chip, api).names(kind) for kind in range(3)]

    return {
        "opengl_is_vk": names("GA102", "OpenGL") == names("GA102", "VK"),
        "ga104_is_ga102": names("GA104", "VK") == names("GA102", "VK"),
        "ad102_is_ga102": names("AD102", "VK") == names("GA102", "VK"),
    }


def case_counters_by_hw_unit(nv):
    ev, seen = Evaluator(nv), {}
    for index in range(len(ev.names(COUNTER))):
        unit = text(ev.HwUnitToString(hwUnit=ev.GetCounterProperties(counterIndex=index).hwUnit).pHwUnitName)
        seen[unit] = seen.get(unit, 0) + 1
    return dict(sorted(seen.items()))


def case_raw_counter_counts(nv):
    seen = {}
    for chip in CHIPS:
        for api in ("CUDA", "VK"):
            config = Config(nv, chip, api)
            config.begin()
            seen[f"{chip} {api}"] = config.GetNumMetrics().numMetrics
    return seen


def case_raw_dependency_names(nv):
    ev = Evaluator(nv, api="CUDA")
    return {
        m: [sorted(part) for part in ev.dependencies([m])]
        for m in (
            "gpu__time_duration.sum",
            "smsp__inst_executed.sum",
            "dram__bytes_read.sum",
            "dram__sectors_read.sum",
            "dram__bytes.sum",
            "dram__bytes_read.sum.peak_sustained",
            "lts__t_sector_hit_rate.pct",
        )
    }


def case_raw_dependency_counts(nv):
    return {
        f"{chip} {api}": [
            len(Evaluator(nv, chip, api).raw(f"{unit}__throughput{PEAK}")) for unit in ("sm", "l1tex", "lts", "dram")
        ]
        for chip in ("GA102", "GH100")
        for api in ("CUDA", "VK")
    }


def case_throughput_breakdown(nv):
    ev, seen = Evaluator(nv), {}
    for name in ("sm__throughput", "dram__throughput", "crop__throughput", "pcie__throughput"):
        got = ev.GetThroughputMetricProperties(throughputMetricIndex=ev.names(THROUGHPUT).index(name))
        seen[name] = {
            "counters": [ev.names(COUNTER)[i] for i in array(C.c_size_t, got.pCounterIndices, got.numCounters)],
            "throughputs": [
                ev.names(THROUGHPUT)[i] for i in array(C.c_size_t, got.pSubThroughputIndices, got.numSubThroughputs)
            ],
            "null_pointers": [not got.pCounterIndices, not got.pSubThroughputIndices],
        }
    return seen


def case_constants_in_uncollected_image(nv):
    image = make_image(nv, make_prefix(nv, ["smsp__inst_executed.sum"]))
    Combiner(nv, image).range("a")
    ev = Evaluator(nv, image=image)
    return {
        m: ev.evaluate([m], image)
        for m in (
            "smsp__inst_executed.avg.peak_sustained",
            "sm__warps_active.max.peak_sustained",
            "sm__warps_active.sum.peak_sustained",
            "lts__t_sector_hit_rate.max_rate",
        )
    }
