"""Every metric evaluates, and obeys the identities that were measured on an H100."""

import math

import pytest

from fakeperf import Machine
from fakeperf.nvidia.catalog import Catalogs, Family, MetricType
from fakeperf.nvidia.catalog.grammar import SUFFIXES
from fakeperf.nvidia.values.formulas import divide
from fakeperf.nvpw import client
from tests.nvpw.values.reader import Reader
from tests.support import NVIDIA_DEVICES

TIME = "gpu__time_duration.sum"


def close(first, second):
    return math.isclose(first, second, rel_tol=1e-9)


def full_names(metrics, step=1):
    return [name + end for kind in MetricType for name in metrics.names(kind)[::step] for end in SUFFIXES[kind]]


def counter_faults(name, read):
    def at(suffix):
        return read(f"{name}.{suffix}")

    instances = at("sum.peak_sustained") / at("avg.peak_sustained")
    if not close(at("avg") * instances, at("sum")):
        yield "avg"
    if not 0 <= at("min") <= at("avg") <= at("max"):
        yield "min and max"
    for rollup in ("sum", "avg", "min", "max"):
        value, seconds = at(rollup), read(TIME) / 1e9
        if not close(at(f"{rollup}.per_second"), value / seconds):
            yield f"{rollup}.per_second"
        for window in ("active", "elapsed"):
            peak = at(f"{rollup}.peak_sustained_{window}")
            cycles = peak / at(f"{rollup}.peak_sustained")
            if not (
                close(at(f"{rollup}.per_cycle_{window}"), divide(value, cycles))
                and close(at(f"{rollup}.peak_sustained_{window}.per_second"), peak / seconds)
                and close(at(f"{rollup}.pct_of_peak_sustained_{window}"), 100 * divide(value, peak))
            ):
                yield f"{rollup} {window}"


def faults(metrics, read, step=1):
    counters, throughputs = metrics.names(MetricType.COUNTER), metrics.names(MetricType.THROUGHPUT)
    for name in counters[::step]:
        if 0 < read(f"{name}.avg.peak_sustained") < math.inf:
            yield from (f"{name}: {fault}" for fault in counter_faults(name, read))
    for name in metrics.names(MetricType.RATIO)[::step]:
        if not close(read(f"{name}.pct"), 100 * divide(read(f"{name}.ratio"), read(f"{name}.max_rate"))):
            yield name
    for index, name in enumerate(throughputs):
        metric = metrics.metric(MetricType.THROUGHPUT, index)
        parts = [*(counters[at] for at in metric.counters), *(throughputs[at] for at in metric.sub_throughputs)]
        for end in SUFFIXES[MetricType.THROUGHPUT] if parts else ():
            ceiling = 100 if end.endswith(("active", "elapsed")) else math.inf
            if not close(read(name + end), min(max(read(part + end) for part in parts), ceiling)):
                yield name + end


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
