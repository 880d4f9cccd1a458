"""The library, a host object, and the steps that the cases share. A label that may crash has a child of its own."""

import ctypes as C
import json
from pathlib import Path

from recordings.memory import UNSIGNED, buffer, text, texts
from recordings.probing import isolated

ABI = json.loads(Path(__file__).with_name("abi.json").read_text())
STATUS = {v: k.removeprefix("CUPTI_").removeprefix("ERROR_") for k, v in ABI["enums"]["CUptiResult"].items()}
OK = "SUCCESS"
RANGE, SAMPLING = 0, 1
COUNTER, RATIO, THROUGHPUT = 0, 1, 2
KINDS, PROFILERS = (
    {"counter": COUNTER, "ratio": RATIO, "throughput": THROUGHPUT},
    {"range": RANGE, "sampling": SAMPLING},
)
CHIPS = ("TU104", "GA100", "GA102", "AD102", "GH100")
PEAK = ".avg.pct_of_peak_sustained_elapsed"
TIME, INST, CYCLES = "gpu__time_duration.sum", "smsp__inst_executed.sum", "sm__cycles_elapsed.avg"
HIT_RATE, SM = "lts__t_sector_hit_rate.pct", "sm__throughput" + PEAK
SASS, UNKNOWN = "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", "no__such_metric.sum"
BASES = {"counter": "sm__cycles_elapsed", "ratio": "lts__t_sector_hit_rate", "throughput": "sm__throughput"}


class Cupti:
    """`cu.GetSupportedChips()` calls cuptiProfilerHostGetSupportedChips and returns its params, with a `status`."""

    def __init__(self):
        self.library, self.alive = None, []

    def lib(self):
        self.library = self.library or C.CDLL("libcupti.so.13")
        return self.library

    def address(self, item):
        if isinstance(item, list):
            item = (C.c_char_p * max(1, len(item)))(*[name if name is None else name.encode() for name in item])
        elif isinstance(item, str):
            item = C.create_string_buffer(item.encode())
        self.alive.append(item)
        return 0 if item is None else C.addressof(item)

    def call(self, function, **fields):
        """Pointer fields are plain integers. The params are whole and padded, whatever structSize claims."""
        layout = ABI["structs"][ABI["functions"][function]]
        kind = type(
            "Params", (C.Structure,), {"_fields_": [(name, UNSIGNED[size]) for name, _, size in layout["fields"]]}
        )
        assert C.sizeof(kind) == layout["sizeof"], function
        params = kind.from_buffer(buffer(layout["sizeof"] + 64))
        for key, item in {"structSize": layout["struct_size"], **fields}.items():
            getattr(params, key)
            setattr(params, key, item if isinstance(item, int) else self.address(item))
        params.status = status(getattr(self.lib(), function)(C.byref(params)))
        return params

    def __getattr__(self, short):
        return lambda **fields: self.call("cuptiProfilerHost" + short, **fields)


class Host:
    """`host.GetBaseMetrics(...)` calls that function on this host object."""

    def __init__(self, cu, chip="GA102", profiler=RANGE, **fields):
        made = cu.Initialize(profilerType=profiler, pChipName=chip, **fields)
        self.cu, self.status, self.handle = cu, made.status, made.pHostObject

    def __getattr__(self, short):
        return lambda **fields: getattr(self.cu, short)(pHostObject=self.handle, **fields)

    def names(self, kind):
        got = self.GetBaseMetrics(metricType=kind)
        return texts(got.ppMetricNames, got.numMetrics) if got.status == OK else got.status

    def submetrics(self, name, kind):
        got = self.GetSubMetrics(metricType=kind, pMetricName=name)
        return texts(got.ppSubMetrics, got.numOfSubmetrics) if got.status == OK else got.status

    def properties(self, name):
        """[type, hardware unit, dimension], or the failing status. Descriptions are never recorded."""
        got = self.GetMetricProperties(pMetricName=name)
        return [got.metricType, text(got.pHwUnit), text(got.pDimUnit)] if got.status == OK else got.status

    def add(self, *names):
        return self.ConfigAddMetrics(ppMetricNames=list(names), numMetrics=len(names)).status

    def image(self):
        """Size query, then copy. Returns the block, or the failing status."""
        query = self.GetConfigImageSize()
        if query.status != OK:
            return query.status
        block = buffer(query.configImageSize)
        copy = self.GetConfigImage(configImageSize=len(block), pConfigImage=block)
        return block if copy.status == OK else copy.status

    def passes(self):
        image = self.image()
        return image if isinstance(image, str) else passes_of(self.cu, image)


def status(code):
    return STATUS.get(code, code)


def count(names):
    return names if isinstance(names, str) else len(names)


def chips(cu):
    got = cu.GetSupportedChips()
    return texts(got.ppChipNames, got.numChips)


def passes_of(cu, image, size=None):
    got = cu.GetNumOfPasses(pConfigImage=image, configImageSize=len(image) if size is None else size)
    return got.numOfPasses if got.status == OK else got.status


def count_passes(cu, metrics, chip="GA102", profiler=RANGE):
    host = Host(cu, chip, profiler)
    added = host.status if host.status != OK else host.add(*metrics)
    seen = host.passes() if added == OK else added
    if host.status == OK:
        host.Deinitialize()
    return seen


def configured(cu, *metrics, profiler=RANGE):
    host = Host(cu, profiler=profiler)
    assert host.add(*metrics or [TIME]) == OK
    return host


def call_with_null(cu, function):
    return status(getattr(cu.lib(), function)(None))


def most_per_pass(cu, chip="GA102", profiler=RANGE):
    got = cu.GetMaxNumHardwareMetricsPerPass(profilerType=profiler, pChipName=chip)
    return got.maxMetricsPerPass if got.status == OK else got.status


def apart(**actions):
    """Each label in a child of its own, so that one crash hides nothing else."""
    return {label: isolated(action) for label, action in actions.items()}


def evaluation(**changes):
    return {
        "pCounterDataImage": buffer(4096),
        "counterDataImageSize": 4096,
        "ppMetricNames": [TIME],
        "numMetrics": 1,
        "pMetricValues": buffer(8),
        **changes,
    }
