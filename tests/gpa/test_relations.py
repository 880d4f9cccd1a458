"""The relations in AMD's public_counter_definitions_gfx*.txt, over every catalog, shape and counter."""

import random
import re
from dataclasses import replace

import pytest

from fakeperf.gpa.catalog import Counter
from fakeperf.gpa.tables import APIS
from fakeperf.values.work import SHAPES
from tests.gpa.bench import ONE_OF_EACH_CATALOG, Bench

QUADS = ("HiZQuadsCulledCount", "HiZQuadsAcceptedCount")
TILES = ("PreZTilesDetailSurvivingCount",)
CACHES = ("Cache", "L0Cache", "L1Cache", "L2Cache", "ScalarCache", "InstCache")
SUMS = [
    ("GPUTime", "ExecutionDuration"),
    ("ExecutionEnd", "ExecutionStart", "ExecutionDuration"),
    ("PreZQuadsSurvivingCount", "PostZQuadCount"),
    ("TexUnitBusy", "MemUnitBusy"),
    ("TexUnitBusyCycles", "MemUnitBusyCycles"),
    ("HiZQuadsAcceptedCount", "PreZQuadsCulledCount", "PostZQuadCount"),
    ("PreZTilesDetailSurvivingCount", "HiZTilesAcceptedCount", "HiZTilesRejectedCount"),
    ("TotalRayTests", "RayTriTests", "RayBoxTests"),
    ("LocalVidMemBytes", "FetchSize", "WriteSize"),
    *((f"{cache}RequestCount", f"{cache}HitCount", f"{cache}MissCount") for cache in CACHES),
]
"""A counter, and those that add up to it."""
PERCENTAGES = [
    ("HiZQuadsCulled", "HiZQuadsCulledCount", QUADS),
    ("PreZQuadsCulled", "PreZQuadsCulledCount", QUADS),
    ("PostZQuads", "PostZQuadCount", QUADS),
    ("HiZTilesAccepted", "HiZTilesAcceptedCount", TILES),
    ("PreZTilesDetailCulled", "PreZTilesDetailCulledCount", TILES),
    ("DepthStencilTestBusy", "DepthStencilTestBusyCount", ("GPUBusyCycles",)),
    *(
        (
            f"Tex{kind}FilteringPct",
            f"Tex{kind}FilteringCount",
            (f"Tex{kind}FilteringCount", f"NoTex{kind}FilteringCount"),
        )
        for kind in ("Tri", "Vol")
    ),
    *(
        (cache + end, f"{cache}{end}Count", (f"{cache}HitCount", f"{cache}MissCount"))
        for cache in CACHES
        for end in ("Hit", "Miss")
    ),
]
"""A percentage, its part, and the counters that add up to its whole."""
WORK = {
    **dict.fromkeys(("bytes_read", "bytes_written", "instructions", "fp32_ops", "shared_bytes"), 10),
    **dict.fromkeys(("vertices", "pixels", "threads"), 7),
}
"""The most digits of each quantity."""
RARE = re.compile("Tess|^(HS|DS|Ray|TotalRay|Pcie|TexVol|CBSlow|CSGDS|CSFlat)|^GS(?!VerticesOut)|Atomic")


def broken_relations(values, counters, *, everything, slack):
    """`slack` is the number of counts by which a pin may differ from what whole numbers give."""

    def has(*names):
        return all(name in values for name in names)

    def differs(first, second, grain):
        return abs(first - second) > 1e-9 * abs(second) + slack * grain

    for counter in counters:
        if not 0 <= values[counter.name] <= (100 if counter.usage == "percentage" else 2**63):
            yield f"{counter.name} is in range"
    for total, *parts in SUMS:
        if has(total, *parts) and differs(values[total], sum(values[part] for part in parts), 1):
            yield f"{total} adds up"
    of_busy = [(name, f"{name}Cycles", ("GPUBusyCycles",)) for name in values if name != "GPUBusy"]
    for name, part, whole in PERCENTAGES + of_busy:
        if has(name, part, *whole):
            total = sum(values[each] for each in whole)
            if differs(values[name] / 100 * total, values[part], 1) or values[part] > total + slack:
                yield f"{name} equals its counts"
    for stage in (name.removesuffix("Time") for name in values if name.endswith("Time") and name != "GPUTime"):
        grain = values["GPUTime"] / max(values["GPUBusyCycles"], 1) + 1
        if differs(values[f"{stage}Busy"] / 100 * values["GPUTime"], values[f"{stage}Time"], grain):
            yield f"{stage}Time is its share of GPUTime"
    for done in ("Read", "Written"):
        if has(f"CBColorAndMask{done}") and values[f"CBColorAndMask{done}"] < values[f"CBMem{done}"]:
            yield f"CBColorAndMask{done} includes the colour"
    if has("VsGsBusy") and not everything and values["VsGsBusy"] and values["PostTessellationBusy"]:
        yield "a draw is tessellated or not"
    if has("CSThreadGroupSize"):
        groups = values["CSThreadGroupsLaunched"]
        if differs(values["CSThreadGroupSize"] * groups, values["CSThreadsLaunched"], 1):
            yield "CSThreadGroupSize is an average"
    if has("CSMemUnitBusy") and values["CSThreadGroups"] and differs(values["CSMemUnitBusy"], values["MemUnitBusy"], 0):
        yield "CSMemUnitBusy is MemUnitBusy"


def random_work(chance, shape):
    work = {
        name: chance.randrange(10 ** chance.randint(1, WORK[name]))
        for name in chance.sample(list(WORK), chance.randint(0, 3))
    }
    rates = {name: chance.randint(0, 100) / 100 for name in ("l1_hit_rate", "l2_hit_rate") if chance.random() < 0.2}
    return {"shape": shape, **work, **rates} | (
        {"duration": chance.uniform(1e-6, 0.01)} if chance.random() < 0.2 else {}
    )


@pytest.mark.parametrize(("version", "device"), ONE_OF_EACH_CATALOG)
def test_amds_relations_hold_for_any_work_and_pins(version, device):
    bench, chance = Bench(version, device), random.Random(version + device)
    counters, works = bench.catalog.public, [random_work(chance, shape) for shape in list(SHAPES) * 4]
    for sample, work in enumerate(works):
        bench.work(sample, **work)
    unpinned, pins = bench.read(range(len(works))), {}
    for sample, values in enumerate(unpinned):
        pins[sample] = {
            counter.name: chance.randint(1, 99)
            if counter.usage == "percentage"
            else round((values[counter.name] or 100) * chance.uniform(0.5, 3)) + 1
            for counter in chance.sample(counters, chance.randint(1, 2))
        }
        for pin in pins[sample].items():
            bench.pin(sample, *pin)
    pinned = {sample: values for sample, values in enumerate(bench.read(range(len(works)))) if values}
    assert len(pinned) > 0.8 * len(works)
    for sample, values in pinned.items():
        assert {name: values[name] for name in pins[sample]} == pins[sample]
    broken = [
        (relation, works[sample], pins[sample] if slack else {})
        for slack, results in ((0, enumerate(unpinned)), (3, pinned.items()))
        for sample, values in results
        for relation in broken_relations(
            values, counters, everything=works[sample]["shape"] == "everything", slack=slack
        )
    ]
    assert broken == []


def test_every_public_counter_reads_as_pinned_and_the_others_agree():
    tried, broken = set(), []
    for version, device in ONE_OF_EACH_CATALOG:
        bench = Bench(version, device)
        counters = bench.catalog.public
        new = [counter for counter in counters if (counter.name, counter.group) not in tried]
        tried.update((counter.name, counter.group) for counter in new)
        pins = [(counter.name, 37.5 if counter.usage == "percentage" else 6000) for counter in new]
        for sample, pin in enumerate(pins):
            bench.pin(sample, *pin)
        for (name, value), values in zip(pins, bench.read(range(len(pins))) if pins else (), strict=True):
            assert values[name] == value, name
            broken += [(name, relation) for relation in broken_relations(values, counters, everything=False, slack=3)]
    assert len(tried) > 200
    assert broken == []


@pytest.mark.parametrize(("version", "device"), ONE_OF_EACH_CATALOG)
def test_everything_makes_every_counter_count(version, device):
    for api in APIS:
        bench = Bench(version, device, api)
        bench.work("*", shape="everything")
        bench.work(0, duration=1e-5)
        hardware = bench.catalog.hardware if api == "vk" else ()
        first_instances = tuple(counter for counter in hardware if counter.inputs[0].instance == 0)
        for values in bench.read(range(8), bench.catalog.public + first_instances):
            assert [name for name, value in values.items() if not value] == []


@pytest.mark.parametrize(("version", "device"), ONE_OF_EACH_CATALOG)
def test_what_the_work_does_not_use_reads_zero(version, device):
    bench = Bench(version, device)
    shapes = ("idle", "copy", "compute-bound", "draw", "mixed")
    for sample, shape in enumerate(shapes):
        bench.work(sample, shape=shape)
    bench.work(len(shapes), shared_bytes=10**9)
    counting = [{name for name, value in values.items() if value} for values in bench.read(range(len(shapes) + 1))]
    idle, copy, compute, draw, mixed, sharing = counting
    assert idle <= {"GPUTime", "ExecutionDuration", "ExecutionStart", "ExecutionEnd"}
    assert [name for name in copy - idle if not re.match("GPUBusy|(L2)?Cache|Fetch|Write|LocalVid", name)] == []
    assert [name for name in compute if re.match("V[Ss]|PS|Prim|HiZ|PreZ|PostZ|CB|DB|Depth|Tex[^U]", name)] == []
    assert [name for name in draw if name.startswith("CS")] == []
    assert [name for name in mixed if RARE.search(name) or "LDS" in name] == []
    assert {name for name in sharing - mixed if "LDS" in name} == sharing - mixed >= {"CSLDSBankConflict"}


def test_hardware_counters_follow_the_work_of_their_block():
    bench = Bench("3.17", "rx6800xt")
    for sample, shape in enumerate(("idle", "copy", "compute-bound", "draw")):
        bench.work(sample, shape=shape)
    hardware = bench.catalog.hardware
    idle, copy, compute, draw = (
        {counter.inputs[0].block.name for counter in hardware if values[counter.name] and "CLOCK" not in counter.name}
        for values in bench.read(range(4), hardware)
    )
    assert idle == {"GPUTime", "CPF", "GRBM"}
    assert copy - idle == {"GL2C", "GCEA"}
    assert compute - copy == {"SPI", "SQ", "SQ_CS", "TA", "TCP", "GL1C"}
    assert draw - compute >= {"SQ_VS", "SQ_PS", "PA_SU", "PA_SC", "SX", "DB", "CB", "GE_SE"}
    assert draw.isdisjoint({"SQ_CS", "SQ_HS", "SQ_GS"})


def test_a_counter_without_a_rule_follows_its_group():
    bench = Bench("3.17", "rx6800xt")
    bench.work(0, shape="draw")
    bench.work(1, shape="compute-bound")
    items = Counter("PSNewQuads", "PixelShader", "float64", "items", "public")
    usages = {"PSNewBusy": "percentage", "PSNewBusyCycles": "cycles", "PSNewTime": "nanoseconds"}
    new = (items, *(replace(items, name=name, usage=usage) for name, usage in usages.items()))
    draw, compute = bench.read(range(2), bench.catalog.public + new)
    assert all(draw[counter.name] > 0 == compute[counter.name] for counter in new)
    assert list(broken_relations(draw, new, everything=False, slack=0)) == []
