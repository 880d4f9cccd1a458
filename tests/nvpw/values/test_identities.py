"""Each identity is tried on the rows that a real H100 gave, and then, by the same code, on fakeperf's values."""

import math

import pytest

from fakeperf import Machine
from fakeperf.nvidia.catalog import Catalogs, Family, MetricType
from fakeperf.nvidia.catalog.grammar import SUFFIXES
from fakeperf.nvpw import client
from fakeperf.values.work import SHAPES
from recordings.h100 import measured
from recordings.h100.measured import Identity
from recordings.h100.replay import work_of
from tests.nvpw.values.reader import Reader
from tests.nvpw.values.test_agreement import quotients, sums
from tests.support import NVIDIA_DEVICES

TIME = "gpu__time_duration.sum"
ROLLUPS, WINDOWS = ("sum", "avg", "min", "max"), ("active", "elapsed")
PASS_NOISE = 0.05
"""Counters of one kernel come from different runs of it."""
RATIO_ROUNDING = 0.005
CEILING = 100
"""Of fakeperf's throughputs. A real one has none."""
LEAVE_OUT_THE_CONSTANT_CACHE = {
    "lts__t_requests_aperture_device_evict_normal.sum",
    "lts__t_requests_op_read_evict_normal_lookup_miss.sum",
}
"""No counter shows that client's part of these totals, and it is lost in the noise of the measured kernels."""


def close(first, second):
    return math.isclose(first, second, rel_tol=1e-9)


def divide(top, bottom):
    return top / bottom if bottom else top * math.inf if top else 0


def full_names(metrics):
    return [name + end for kind in MetricType for name in metrics.names(kind) for end in SUFFIXES[kind]]


def counter_faults(name, read):
    def at(suffix):
        return read(f"{name}.{suffix}")

    instances = at("sum.peak_sustained") / at("avg.peak_sustained")
    if not close(at("avg") * instances, at("sum")):
        yield f"{name}.avg"
    if not 0 <= at("min") <= at("avg") <= at("max"):
        yield f"{name}.min and .max"
    for rollup in ROLLUPS:
        value, seconds = at(rollup), read(TIME) / 1e9
        if not close(at(f"{rollup}.per_second"), value / seconds):
            yield f"{name}.{rollup}.per_second"
        for window in WINDOWS:
            peak = at(f"{rollup}.peak_sustained_{window}")
            cycles = peak / at(f"{rollup}.peak_sustained")
            if not (
                close(at(f"{rollup}.per_cycle_{window}"), divide(value, cycles))
                and close(at(f"{rollup}.peak_sustained_{window}.per_second"), peak / seconds)
                and close(at(f"{rollup}.pct_of_peak_sustained_{window}"), 100 * divide(value, peak))
            ):
                yield f"{name}.{rollup} over {window} cycles"


def unit_faults(name, read):
    """A counter has the instances and the clock of the H100's unit that it is named after."""
    unit, peak = name.partition("__")[0], read(f"{name}.avg.peak_sustained")
    if not close(read(f"{name}.sum.peak_sustained"), peak * measured.units()["instances"][unit]):
        yield f"{name}: instances"
    for window in WINDOWS:
        if not close(read(f"{name}.avg.peak_sustained_{window}"), peak * read(f"{unit}__cycles_{window}.avg")):
            yield f"{name}: {window} cycles"


def ratio_faults(name, read):
    if not close(read(f"{name}.pct"), 100 * divide(read(f"{name}.ratio"), read(f"{name}.max_rate"))):
        yield name


def throughput_faults(name, parts, read, ends, ceiling):
    for end in ends if parts else ():
        highest = max(read(part + end) for part in parts)
        if not close(read(name + end), min(highest, ceiling) if end.endswith(WINDOWS) else highest):
            yield name + end


def named_with(suffix, values):
    return [name.removesuffix(suffix) for name in values if name.endswith(suffix)]


def submetric_faults(read, ceiling=math.inf):
    """Of the metrics whose submetrics were measured."""
    names = measured.workloads()["fill_64MiB"]
    for name in named_with(".avg.peak_sustained", names):
        yield from counter_faults(name, read)
        yield from unit_faults(name, read)
    for name in named_with(".max_rate", names):
        yield from ratio_faults(name, read)
    ends = [f".{rollup}.pct_of_peak_sustained_{window}" for rollup in ROLLUPS for window in WINDOWS]
    for name, parts in measured.units()["throughputs"].items():
        yield from throughput_faults(name, parts, read, ends, ceiling)


def faults(metrics, read, step=1):
    """Of a whole catalog."""
    counters, throughputs = metrics.names(MetricType.COUNTER), metrics.names(MetricType.THROUGHPUT)
    for name in counters[::step]:
        if 0 < read(f"{name}.avg.peak_sustained") < math.inf:
            yield from counter_faults(name, read)
    for name in metrics.names(MetricType.RATIO)[::step]:
        yield from ratio_faults(name, read)
    for index, name in enumerate(throughputs):
        metric = metrics.metric(MetricType.THROUGHPUT, index)
        parts = [*(counters[at] for at in metric.counters), *(throughputs[at] for at in metric.sub_throughputs)]
        yield from throughput_faults(name, parts, read, SUFFIXES[MetricType.THROUGHPUT], CEILING)


def outside_l2(identities):
    return [identity for identity in identities if not identity.left.startswith("lts__")]


def tried(identities, reads):
    """The two sides of each identity in each range that tries it."""
    found = {identity: [sides for read in reads if (sides := identity.sides(read))] for identity in identities}
    return {identity: sides for identity, sides in found.items() if sides}


def broken_by_the_kernels(identities):
    """Also returns how many were tried. An error is judged by the identity's largest value on any kernel."""
    found, broken = tried(identities, [kernel.__getitem__ for kernel in measured.kernels().values()]), []
    for identity, sides in found.items():
        slack = PASS_NOISE * max(map(max, sides)) + (RATIO_ROUNDING if identity.per else 0)
        if not all(abs(left - right) <= slack for left, right in sides):
            broken.append(str(identity))
    return broken, len(found)


@pytest.fixture(scope="module")
def h100():
    """The catalog of fakeperf's H100, and how to read it in each shape and with each measured kernel's work."""
    machine = Machine("h100", nvpw="cuda-13.0", drop_ins=False)
    for shape in SHAPES:
        machine.work(shape, shape)
    for name, kernel in measured.kernels().items():
        machine.work(f"{name} kernel", **work_of(kernel))
    names = [*SHAPES, *(f"{name} kernel" for name in measured.kernels())]
    reader = Reader(machine, Family.COMPUTE)
    return reader.metrics, dict(zip(names, reader.ranges({(name,): 1 for name in names}), strict=True))


@pytest.mark.parametrize("workload", measured.workloads())
def test_measured_submetrics_obey_the_identities(workload):
    assert list(submetric_faults(measured.workloads()[workload].__getitem__)) == []


@pytest.mark.parametrize(
    "metric",
    [
        "sm__ctas_launched.avg",
        "dram__bytes_read.max.per_second",
        "smsp__inst_executed.sum.per_cycle_active",
        "lts__t_sectors.min.pct_of_peak_sustained_elapsed",
        "lts__cycles_active.avg",
        "lts__t_sector_hit_rate.pct",
        "sm__throughput.avg.pct_of_peak_sustained_active",
    ],
)
def test_a_measured_submetric_that_is_a_millionth_off_is_found(metric):
    values = measured.workloads()["kernel_65536_blocks"]
    assert list(submetric_faults((values | {metric: values[metric] * 1.000001}).__getitem__))


def test_the_submetrics_of_our_h100_obey_them_too(h100):
    _, reads = h100
    assert [(name, fault) for name, read in reads.items() for fault in submetric_faults(read, CEILING)] == []


def test_measured_kernels_obey_the_identities_between_counters():
    assert broken_by_the_kernels(measured.identities()) == ([], len(measured.identities()))


def test_the_counters_of_our_h100_obey_them_too(h100):
    _, reads = h100
    found = tried(measured.identities(), [read for name, read in reads.items() if name != "everything"])
    # Sums of the memory system lack parts that no measured kernel used, and that `everything` does use.
    rest = [one for one in outside_l2(measured.identities()) if one not in found]
    found |= tried(rest, [reads["everything"]])
    broken = [one for one, sides in found.items() if not all(math.isclose(*both, rel_tol=0.01) for both in sides)]
    assert found.keys() >= set(rest)
    assert len(found) > 500
    assert sorted(identity.left for identity in broken) == sorted(LEAVE_OUT_THE_CONSTANT_CACHE)


def test_measured_kernels_obey_what_test_agreement_reads_from_the_names(h100):
    """Those were not found from the measurement. A real L2 keeps only some of them, as docs/agreement.md says."""
    metrics, _ = h100
    identities = [
        *(Identity.of_total(total, parts, factor) for total, factor, parts in sums(metrics)),
        *(Identity.of_ratio(*names) for names in quotients(metrics)),
    ]
    known = measured.kernels()["copy"].keys()
    broken, count = broken_by_the_kernels([one for one in outside_l2(identities) if one.metrics <= known])
    assert broken == []
    assert count > 200


@pytest.mark.exhaustive
def test_every_name_of_the_default_gpu_through_the_c_boundary(fake_gpu):
    nv, metrics = fake_gpu.binding(), Catalogs().chip("GA102").metrics(Family.GRAPHICS)
    names = full_names(metrics)
    with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
        image = client.collect(nv, client.configure(nv, evaluator, names), {"a": {}})
        nv.MetricsEvaluator_SetUserData(pMetricsEvaluator=evaluator.handle, frameDuration=1e7, regionDuration=5e6)
        values = evaluator.read(image, names)["a"]
    assert [name for name, value in values.items() if math.isnan(value)] == []
    assert list(faults(metrics, values.__getitem__)) == []
    assert fake_gpu.violations == []


@pytest.mark.parametrize("device", ["rtx2080", "a100", "rtx4090"])
def test_a_card_is_as_busy_in_every_version(device):
    names = [f"{name}.avg.pct_of_peak_sustained_elapsed" for name in ("dram__throughput", "sm__issue_active")]
    found = []
    for version in ("cuda-12.4", "cuda-13.0"):
        with Machine(device, nvpw=version) as machine:
            found.append([machine.expected("a", name) for name in names])
    assert found[1] == pytest.approx(found[0])


@pytest.mark.exhaustive
@pytest.mark.parametrize("family", Family)
@pytest.mark.parametrize("device", NVIDIA_DEVICES, ids=lambda device: device.name)
def test_every_device_and_family(device, family):
    reader = Reader(Machine(device.name, seed=3, drop_ins=False), family)
    metrics, [read] = reader.metrics, reader.ranges({("a",): 1})
    assert list(faults(metrics, read, step=7)) == []
    assert [name for name in metrics.names(MetricType.COUNTER) if not 0 <= read(f"{name}.sum") < math.inf] == []
    throughputs = [f"{name}.avg.pct_of_peak_sustained_elapsed" for name in metrics.names(MetricType.THROUGHPUT)]
    assert {name: read(name) for name in throughputs if not 0 <= read(name) <= 100} == {}
