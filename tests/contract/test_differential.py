"""Random config, builder, evaluator and combiner calls, on fakeperf and on NVIDIA's 12.4 library.

FAKEPERF_DIFFERENTIAL_CALLS sets the least number of calls; `-rP` shows the counts. Calls that crash or hang the real
library are left out: destroyed or null handles, a range with no names, an image with no room for a name or for a
parent, and ranges that an image does not have. So is a name that is cut to equal a sibling's.
"""

import ctypes
import os
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, consumes, multiple, rule, run_state_machine_as_test

from fakeperf import Machine
from fakeperf.binding import buffer, numbers
from fakeperf.nvidia.catalog import SUBMETRICS, Catalogs, Family, MetricType, Submetric
from fakeperf.nvpw.client import raw_requests
from tests.contract.pair import Pair, Two

CALLS = int(os.environ.get("FAKEPERF_DIFFERENTIAL_CALLS", "5000"))
SETTINGS = settings(
    max_examples=10,
    stateful_step_count=200,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
SCHEDULER = "the scheduler's estimate"
ODD_THROUGHPUT = "a throughput with a submetric that no name spells"
PEAK = "a peak that the catalog does not hold"
CHIPS = st.sampled_from(["GA102", "GA102", "GA102", "ga104", "TU104", "GA100", "AD102", "GH100", "XY100"])
APIS = st.sampled_from(["VK", "VK", "CUDA", "CUDA", "OpenGL", "Device"])
RANDOM = st.randoms(use_true_random=True)
SUFFIXES = (
    "", ".sum", ".avg", ".min", ".max", ".pct", ".ratio", ".max_rate", ".sum.per_second", ".avg.peak_sustained",
    ".avg.per_cycle_active", ".max.per_cycle_in_frame", ".avg.pct_of_peak_sustained_elapsed", ".sum.", ".SUM",
    ".min.pct_of_peak_sustained_region", ".avg.pct_of_peak_burst_active", ".sum.peak_sustained_active.per_second",
)  # fmt: skip


@dataclass
class Object:
    own: dict
    """The fields that name it in a call."""
    chip: str
    family: Family
    keep: object = None
    in_step: bool = True
    """False once the schedulers have disagreed on what a config holds."""
    capacity: int = 0
    ranges: list = field(default_factory=list)
    """What CreateRange answered for an image."""


def family_of(api):
    return Family.COMPUTE if api == "CUDA" else Family.GRAPHICS


@cache
def catalog(chip, family):
    return Catalogs().chip(chip).metrics(family), Catalogs().chip(chip).raw_counters(family).names


def sized(buffers, pointer, size):
    return {pointer: buffers, size: buffers.map(len)}


def image_fields(image):
    return sized(image.keep, "pCounterDataImage", "counterDataImageSize")


class Base(RuleBasedStateMachine):
    real = counts = excuse = None
    has_peak = False

    def __init__(self):
        super().__init__()
        self.machine = Machine("none", nvpw="cuda-12.4", violations="ignore", drop_ins=False)
        self.pair = Pair(self.machine.cdll(), self.real.library, self.real.abi, self.counts)
        self.call, self.nv = self.pair.call, self.pair.bindings.real
        self.call("InitializeHost")

    def teardown(self):
        self.machine.close()
        assert self.machine.crash is None

    def raws(self, owner, random, most=6):
        names = random.sample(catalog(owner.chip, owner.family)[1], random.randint(0, most))
        names += random.choice([[], [], [], [], names[:1], ["0x0123456789abcdef"], [""]])
        random.shuffle(names)
        return raw_requests(self.nv, names)

    def fetch(self, function, owner, short):
        """A config image or a prefix, or None."""
        asked = self.call(function, **owner.own)
        if not asked.ok:
            return None
        images = asked.field("bytesCopied").map(lambda size: buffer(size - short))
        return images if self.call(function, **sized(images, "pBuffer", "bytesAllocated"), **owner.own).ok else None

    def new_evaluator(self, api, chip, **source):
        sizing = self.call(f"{api}_MetricsEvaluator_CalculateScratchBufferSize", pChipName=chip)
        if not sizing.ok:
            return None
        scratch = sizing.buffers("scratchBufferSize")
        made = self.call(
            f"{api}_MetricsEvaluator_Initialize",
            **sized(scratch, "pScratchBuffer", "scratchBufferSize"),
            **source or {"pChipName": chip},
        )
        if not made.ok:
            return None
        return Object({"pMetricsEvaluator": made.field("pMetricsEvaluator")}, chip, family_of(api), scratch)

    def request(self, evaluator, random, wild=0.3):
        """A request that is valid, or with the chance `wild` has any numbers in it."""
        metrics, kind = catalog(evaluator.chip, evaluator.family)[0], random.choice(list(MetricType))
        index = random.randrange(len(metrics.names(kind)))
        valid = [found for suffix in SUFFIXES if (found := metrics.parse(metrics.names(kind)[index] + suffix))]
        fields = dict(zip(("metricType", "metricIndex", "rollupOp", "submetric"), random.choice(valid), strict=True))
        if random.random() < wild:
            name, bound = random.choice([("metricType", 4), ("metricIndex", 5000), ("rollupOp", 5), ("submetric", 23)])
            fields[name] = random.randint(0, bound)
        if (
            fields["metricType"] == MetricType.THROUGHPUT
            and fields["submetric"] not in SUBMETRICS[MetricType.THROUGHPUT]
        ):
            self.excuse = ODD_THROUGHPUT
        self.has_peak |= fields["submetric"] in (Submetric.PEAK_SUSTAINED, Submetric.MAX_RATE)
        return self.nv.struct("NVPW_MetricEvalRequest", **fields)

    def requests(self, evaluator, random, wild=0.3):
        self.excuse, self.has_peak = None, False
        items = [self.request(evaluator, random, wild) for _ in range(random.choice([0, 1, 1, 1, 1, 2, 5]))]
        return {
            "pMetricEvalRequests": self.nv.array("NVPW_MetricEvalRequest", items),
            "numMetricEvalRequests": len(items),
            "metricEvalRequestStructSize": 12,
            "metricEvalRequestStrideSize": 16,
            **evaluator.own,
        }


class Configs(Base):
    configs = Bundle("configs")

    @rule(target=configs, api=APIS, chip=CHIPS, activity=st.sampled_from([1, 1, 1, 1, 2, 3, 0, 4]))
    def create(self, api, chip, activity):
        made = self.call(f"{api}_RawMetricsConfig_Create", activityKind=activity, pChipName=chip)
        return (
            Object({"pRawMetricsConfig": made.field("pRawMetricsConfig")}, chip, family_of(api))
            if made.ok
            else multiple()
        )

    @rule(config=consumes(configs))
    def destroy(self, config):
        self.call("RawMetricsConfig_Destroy", **config.own)

    @rule(config=configs, random=RANDOM)
    def use(self, config, random):
        steps = (self.begin, self.begin, self.end, self.add, self.add, self.add, self.count, self.list, self.generate)
        for step in random.choices(steps, k=8):
            if config.in_step:
                step(config, random)

    def begin(self, config, random):
        self.call("RawMetricsConfig_BeginPassGroup", maxPassCount=random.choice([0, 0, 1, 2, 5]), **config.own)

    def end(self, config, random):
        self.call("RawMetricsConfig_EndPassGroup", **config.own)

    def add(self, config, random):
        requests = self.raws(config, random) | config.own
        possible = self.call("RawMetricsConfig_IsAddMetricsPossible", SCHEDULER, **requests)
        self.pair.same("IsAddMetricsPossible", possible.field("status"))
        if self.pair.agreed:
            self.call("RawMetricsConfig_AddMetrics", **requests)

    def count(self, config, random):
        version = random.choice(["", "_V2"])
        self.pair.same(
            "GetNumPasses",
            self.call(f"RawMetricsConfig_GetNumPasses{version}", SCHEDULER, **config.own).field("status"),
        )
        self.counts["pass counts"] += 1
        config.in_step = self.pair.agreed

    def list(self, config, random):
        count = self.call("RawMetricsConfig_GetNumMetrics", **config.own).real.numMetrics
        version, index = random.choice(["", "_V2"]), random.choice([count, random.randint(0, count)])
        self.call(f"RawMetricsConfig_GetMetricProperties{version}", metricIndex=index, **config.own)

    def generate(self, config, random):
        if random.random() < 0.8:
            self.call("RawMetricsConfig_GenerateConfigImage", mergeAllPassGroups=random.random() < 0.3, **config.own)
        if images := self.fetch("RawMetricsConfig_GetConfigImage", config, short=random.random() < 0.2):
            self.call("Config_GetNumPasses" + random.choice(["", "_V2"]), SCHEDULER, pConfig=images)
            self.counts["pass counts"] += 1


class Evaluators(Base):
    evaluators = Bundle("evaluators")

    @rule(target=evaluators, api=APIS, chip=CHIPS)
    def create(self, api, chip):
        return self.new_evaluator(api, chip) or multiple()

    @rule(evaluator=consumes(evaluators))
    def destroy(self, evaluator):
        self.call("MetricsEvaluator_Destroy", **evaluator.own)

    @rule(evaluator=evaluators, random=RANDOM)
    def use(self, evaluator, random):
        for step in random.choices((self.parse, self.dependencies, self.units, self.properties, self.lists), k=8):
            step(evaluator, random)

    def parse(self, evaluator, random):
        names = catalog(evaluator.chip, evaluator.family)[0].names(random.choice(list(MetricType)))
        base = random.choice(names)
        name = random.choice([base] * 6 + [base[:-1], base.upper(), f" {base}", ""]) + random.choice(SUFFIXES)
        self.call("MetricsEvaluator_GetMetricTypeAndIndex", pMetricName=name, **evaluator.own)
        parsed = Two(*(self.nv.struct("NVPW_MetricEvalRequest") for _ in range(2)))
        fields = {"pMetricName": name, "pMetricEvalRequest": parsed, "metricEvalRequestStructSize": 12}
        if self.call("MetricsEvaluator_ConvertMetricNameToMetricEvalRequest", **fields, **evaluator.own).ok:
            self.pair.same(name, parsed.map(lambda request: bytes(request)[:12]))

    def dependencies(self, evaluator, random):
        requests, room = self.requests(evaluator, random), random.choice([None, 1, 2000, 2000])
        arrays = {name: Two(*((ctypes.c_char_p * room)() for _ in range(2))) for name in ("Raw", "OptionalRaw") if room}
        for name, array in arrays.items():
            requests |= sized(array, f"pp{name}Dependencies", f"num{name}Dependencies")
        if self.call("MetricsEvaluator_GetMetricRawDependencies", self.excuse, **requests).ok:
            for array in arrays.values():
                self.pair.same("raw dependencies", array.map(lambda names: sorted(filter(None, names))), self.excuse)

    def units(self, evaluator, random):
        room = random.choice([None, 1, 8, 8])
        factors = Two(*((self.nv.type("NVPW_DimUnitFactor") * (room or 0))() for _ in range(2)))
        self.call(
            "MetricsEvaluator_GetMetricDimUnits",
            pMetricEvalRequest=self.request(evaluator, random),
            metricEvalRequestStructSize=12,
            dimUnitFactorStructSize=5,
            **sized(factors, "pDimUnits", "numDimUnits") if room else {},
            **evaluator.own,
        )
        self.pair.same("units", factors.map(lambda array: [(factor.dimUnit, factor.exponent) for factor in array]))
        unit = random.choice([*self.real.abi.enums["NVPW_DimUnitName"].values(), 7])
        self.call("MetricsEvaluator_DimUnitToString", dimUnit=unit, **evaluator.own)

    def properties(self, evaluator, random):
        kind = random.choice(list(MetricType))
        getter, stem = [
            ("Counter", "counter"),
            ("RatioMetric", "ratioMetric"),
            ("ThroughputMetric", "throughputMetric"),
        ][kind]
        count = len(catalog(evaluator.chip, evaluator.family)[0].names(kind))
        index = {f"{stem}Index": count if random.random() < 0.1 else random.randrange(count)}
        found = self.call(f"MetricsEvaluator_Get{getter}Properties", **index, **evaluator.own)
        if found.ok and kind is MetricType.THROUGHPUT:
            self.pair.same("counters", found.map(lambda p: numbers(ctypes.c_size_t, p.pCounterIndices, p.numCounters)))
        unit = random.choice([*self.real.abi.enums["NVPW_HwUnit"].values(), 7])
        self.call("MetricsEvaluator_HwUnitToString", hwUnit=unit, **evaluator.own)

    def lists(self, evaluator, random):
        for function in ("GetMetricNames", "GetSupportedSubmetrics"):
            self.call(f"MetricsEvaluator_{function}", metricType=random.randint(0, 3), **evaluator.own)


class Images(Base):
    builders, images = Bundle("builders"), Bundle("images")

    @rule(target=builders, chip=CHIPS, cuda=st.booleans())
    def create_builder(self, chip, cuda):
        made = self.call("CUDA_" * cuda + "CounterDataBuilder_Create", pChipName=chip)
        own = {"pCounterDataBuilder": made.field("pCounterDataBuilder")}
        return Object(own, chip, family_of("CUDA" * cuda)) if made.ok else multiple()

    @rule(builder=consumes(builders))
    def destroy_builder(self, builder):
        self.call("CounterDataBuilder_Destroy", **builder.own)

    @rule(target=images, builder=builders, random=RANDOM)
    def make_image(self, builder, random):
        self.call("CounterDataBuilder_AddMetrics", **self.raws(builder, random, most=400), **builder.own)
        prefix = self.fetch("CounterDataBuilder_GetCounterDataPrefix", builder, short=random.random() < 0.1)
        if not prefix:
            return multiple()
        api, limits = random.choice(["VK", "OpenGL"]), self.limits(random)
        options = prefix.map(
            lambda own: self.nv.struct(
                f"NVPW_{api}_Profiler_CounterDataImageOptions",
                pCounterDataPrefix=own,
                counterDataPrefixSize=len(own),
                **limits,
            )
        )
        described = {"pOptions": options, "counterDataImageOptionsSize": options.real.structSize}
        sizing = self.call(f"{api}_Profiler_CounterDataImage_CalculateSize", **described)
        if not sizing.ok:
            return multiple()
        image = Object(
            {"prefix": prefix},
            builder.chip,
            Family.GRAPHICS,
            sizing.buffers("counterDataImageSize"),
            capacity=limits["maxNumRanges"],
        )
        made = self.call(f"{api}_Profiler_CounterDataImage_Initialize", **described, **image_fields(image))
        return image if made.ok else multiple()

    def limits(self, random):
        options = {
            "maxNumRanges": [0, 1, 3, 8, 8],
            "maxNumRangeTreeNodes": [2048],
            "maxRangeNameLength": [4, 16, 16],
        }
        return {name: random.choice(values) for name, values in options.items()}

    @rule(target=images, source=images, random=RANDOM)
    def copy_image(self, source, random):
        fields = sized(source.own["prefix"], "pCounterDataPrefix", "counterDataPrefixSize") | self.limits(random)
        sizing = self.call("CounterData_CalculateCounterDataImageCopySize", pCounterDataSrc=source.keep, **fields)
        if not sizing.ok:
            return multiple()
        copy = Object(
            source.own,
            source.chip,
            source.family,
            sizing.buffers("copyDataImageCounterSize"),
            capacity=fields["maxNumRanges"],
        )
        made = self.call(
            "CounterData_InitializeCounterDataImageCopy",
            pCounterDataSrc=source.keep,
            pCounterDataDst=copy.keep,
            **fields,
        )
        return copy if made.ok else multiple()

    def count_ranges(self, image):
        return min(self.call("CounterData_GetNumRanges", pCounterDataImage=image.keep).field("numRanges"))

    @rule(image=images, source=images, random=RANDOM)
    def combine(self, image, source, random):
        made = self.call("CounterDataCombiner_Create", pCounterDataDst=image.keep)
        if not made.ok:
            return
        own = {"pCounterDataCombiner": made.field("pCounterDataCombiner")}
        for _ in range(random.randint(0, 3)):
            path = random.choices(["a", "b", "a/b", "", "long name"], k=random.choice([1, 1, 1, 2, 2, 3]))
            added = self.call("CounterDataCombiner_CreateRange", ppDescriptions=path, numDescriptions=len(path), **own)
            image.ranges += [added.real.rangeIndexDst] * added.ok
        weights = {"dstMultiplier": random.randint(0, 2), "srcMultiplier": random.randint(0, 2)}
        for verb, extra in (("Sum", {}), ("Copy", {}), ("Accumulate", weights), ("WeightedSum", weights)):
            if image.ranges and source.ranges:
                has_room = self.count_ranges(image) < image.capacity
                targets = range(max(image.ranges) + 1) if has_room else image.ranges
                indices = {"rangeIndexDst": random.choice(targets), "rangeIndexSrc": random.choice(source.ranges)}
                self.call(
                    f"CounterDataCombiner_{verb}IntoRange", pCounterDataSrc=source.keep, **indices, **extra, **own
                )
        self.call("CounterDataCombiner_Destroy", **own)

    @rule(image=images, random=RANDOM)
    def describe(self, image, random):
        self.call("CounterData_GetChipName", **image_fields(image))
        for index in range(self.count_ranges(image)):
            room = random.choice([0, 1, 4, 4])
            names = Two(*((ctypes.c_char_p * room)() for _ in range(2)))
            function = random.choice(["", "Profiler_"]) + "CounterData_GetRangeDescriptions"
            fields = sized(names, "ppDescriptions", "numDescriptions") if room else {}
            self.call(function, pCounterDataImage=image.keep, rangeIndex=index, **fields)
            self.pair.same(function, names.map(list))

    @rule(image=images, other=images, api=APIS, random=RANDOM)
    def use_evaluator(self, image, other, api, random):
        if evaluator := self.new_evaluator(api, image.chip, **random.choice([image_fields(image), {}])):
            self.evaluate(evaluator, image, random)
            self.evaluate(evaluator, other, random)
            self.call("MetricsEvaluator_Destroy", **evaluator.own)

    def evaluate(self, evaluator, image, random):
        if random.random() < 0.8:
            self.call("MetricsEvaluator_SetDeviceAttributes", **image_fields(image), **evaluator.own)
        durations = {name: random.choice([0.0, 1e6]) for name in ("frameDuration", "regionDuration")}
        self.call("MetricsEvaluator_SetUserData", **durations, **evaluator.own)
        for index in list(range(self.count_ranges(image))) * 3:
            values = Two(*((ctypes.c_double * 5)() for _ in range(2)))
            fields = self.requests(evaluator, random, wild=0.1) | image_fields(image)
            if self.call("MetricsEvaluator_EvaluateToGpuValues", rangeIndex=index, pMetricValues=values, **fields).ok:
                self.counts["evaluations"] += 1
                self.pair.same(
                    "values",
                    values.map(lambda array: [f"{value:.6g}".lstrip("-") for value in array]),
                    PEAK if self.has_peak else self.excuse,
                )


@pytest.mark.perf_version("cuda-12.4")
@pytest.mark.parametrize("machine_type", [Configs, Evaluators, Images])
def test_both_libraries_answer_alike(perf_backend, machine_type):
    if perf_backend.is_fake:
        pytest.skip("compares fakeperf with a real library")
    counts = Counter()
    bound = type(machine_type.__name__, (machine_type,), {"real": perf_backend, "counts": counts})
    for number in range(CALLS):
        run_state_machine_as_test(seed(number)(bound), settings=SETTINGS)
        if counts["calls"] >= CALLS / 3:
            break
    print(dict(counts))
    assert counts[SCHEDULER] + counts[ODD_THROUGHPUT] + counts[PEAK] <= counts["calls"] / 100
