"""The metrics that people read follow declared work exactly, wherever a catalog has them."""

import pytest

from fakeperf import Machine
from fakeperf.machine.apis import catalogs
from fakeperf.nvpw import client
from tests.support import NVIDIA_DEVICES

WORK = {
    "bytes_read": 64 << 20,
    "bytes_written": 32 << 20,
    "l1_hit_rate": 0.75,
    "l2_hit_rate": 0.6,
    "instructions": 90_000_000,
    "fp32_ops": 1_000_000_000,
    "duration": 0.002,
}
GEOMETRY = {"vertices": 30_000, "pixels": 2_000_000}
FOLLOWERS = {
    "gpu__time_duration.sum": 2_000_000,
    "dram__bytes_read.sum": 64 << 20,
    "dram__bytes_write.sum": 32 << 20,
    "dram__bytes.sum": 96 << 20,
    "dram__bytes.sum.per_second": (96 << 20) / 0.002,
    "dram__sectors_read.sum": 2 << 20,
    "dram__sectors_write.sum": 1 << 20,
    "dram__sectors.sum": 3 << 20,
    "fbpa__dram_read_bytes.sum": 64 << 20,
    "fbpa__dram_write_bytes.sum": 32 << 20,
    "l1tex__t_sector_hit_rate.pct": 75,
    "lts__t_sector_hit_rate.pct": 60,
    "smsp__inst_executed.sum": 90_000_000,
    "sm__inst_executed.sum": 90_000_000,
    "smsp__inst_issued.sum": 90_000_000,
    "smsp__thread_inst_executed.sum": 32 * 90_000_000,
    "smsp__thread_inst_executed_per_inst_executed.ratio": 32,
}
GEOMETRY_FOLLOWERS = {
    "pda__input_verts.sum": 30_000,
    "pda__input_prims.sum": 10_000,
    "sm__threads_launched_shader_vs.sum": 30_000,
    "sm__threads_launched_shader_ps.sum": 2_000_000,
    "prop__input_pixels_type_3d_realtime.sum": 2_000_000,
}
FP32 = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
SUMS = [
    {"lts__t_sectors.sum": -1, "lts__t_sectors_lookup_hit.sum": 1, "lts__t_sectors_lookup_miss.sum": 1},
    {"lts__t_sectors.sum": -1, "lts__t_sectors_op_read.sum": 1, "lts__t_sectors_op_write.sum": 1},
    {"l1tex__t_sectors.sum": -1, "l1tex__t_sectors_lookup_hit.sum": 1, "l1tex__t_sectors_lookup_miss.sum": 1},
    {"lts__t_bytes.sum": -1, "lts__t_sectors.sum": 32},
    {"l1tex__t_bytes.sum": -1, "l1tex__t_sectors.sum": 32},
    {"gr__cycles_elapsed.sum": -1, "gr__cycles_active.sum": 1, "gr__cycles_idle.sum": 1},
    {FP32.format("fp32"): -1, FP32.format("fadd"): 1, FP32.format("fmul"): 1, FP32.format("ffma"): 1},
]


@pytest.fixture(
    params=[(device, family) for device in NVIDIA_DEVICES for family in ("graphics", "compute")],
    ids=lambda pair: f"{pair[0].name}-{pair[1]}",
)
def values(request):
    """What the catalog has of some metrics, in a range that did WORK."""
    device, family = request.param
    machine = Machine(device.name, drop_ins=False)
    machine.work("a", **WORK, **GEOMETRY)
    [catalog] = [one for one in catalogs(machine._computer, machine._computer.gpus) if one.label == f"nvpw-{family}"]

    def known(names):
        return {name: machine.expected("a", name, catalog=catalog.label) for name in names if catalog.knows(name)}

    known.device, known.family = device, family
    return known


def test_metrics_equal_the_declared_work(values):
    wanted = FOLLOWERS | (GEOMETRY_FOLLOWERS if values.family == "graphics" else {})
    found = values(wanted)
    assert len(found) >= 5
    assert found == {name: pytest.approx(wanted[name], rel=1e-12) for name in found}


def test_metrics_agree_with_each_other(values):
    for weights in SUMS:
        if len(found := values(weights)) == len(weights):
            assert sum(found[name] * weight for name, weight in weights.items()) == 0, found
    if len(ops := values(map(FP32.format, ("fadd", "fmul", "ffma")))) == 3:
        assert sum(ops.values()) + ops[FP32.format("ffma")] == WORK["fp32_ops"]
    for unit in ("gpu", "gr", "gpc", "tpc", "sm", "smsp", "l1tex", "lts", "dram"):
        if len(cycles := values([f"{unit}__cycles_active.avg", f"{unit}__cycles_elapsed.avg"])) == 2:
            active, elapsed = cycles.values()
            assert 0 < active <= elapsed, unit
    assert list(values(["sm__cycles_elapsed.avg.per_second"]).values()) == [pytest.approx(values.device.core_mhz * 1e6)]


def test_dram_throughput_is_the_share_of_the_cards_bandwidth(values):
    [share] = values(["dram__throughput.avg.pct_of_peak_sustained_elapsed"]).values()
    assert share == pytest.approx(100 * (96 << 20) / 2e6 / values.device.bytes_per_ns, rel=0.01)


def test_a_client_reads_the_work_and_a_parent_covers_its_children(fake_gpu):
    fake_gpu.work("frame", "idle")
    fake_gpu.work("frame/*", instructions=5_000_000_000)
    table = client.profile(fake_gpu.binding(), ["smsp__inst_executed.sum"], {"frame": {"a": {}, "b": {}}})
    assert [row["smsp__inst_executed.sum"] for row in table.values()] == [1e10, 5e9, 5e9]


def test_a_value_does_not_depend_on_what_else_is_collected(fake_gpu):
    metric, others = (
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        ["lts__t_sector_hit_rate.pct", "pcie__read_bytes.sum"],
    )
    alone = client.profile(fake_gpu.binding(), [metric], {"a": {}})
    assert client.profile(fake_gpu.binding(), [*others, metric], {"b": {}, "a": {}})["a"][metric] == alone["a"][metric]


@pytest.mark.parametrize(
    ("shape", "busier", "idler"), [("compute-bound", "sm", "dram"), ("memory-bound", "dram", "sm")]
)
def test_a_shape_is_bound_by_what_it_says(fake_gpu, shape, busier, idler):
    fake_gpu.work("a", shape, duration=0.001)
    metrics = [f"{unit}__throughput.avg.pct_of_peak_sustained_elapsed" for unit in (busier, idler)]
    high, low = client.profile(fake_gpu.binding(), metrics, {"a": {}})["a"].values()
    assert 100 >= high > 45 > 20 > low


@pytest.mark.parametrize(
    ("metric", "measured"),
    [
        ("gpu__time_duration.sum", 79_584),
        ("sm__cycles_elapsed.sum", 18_935_080),
        ("sm__cycles_active.sum", 14_529_715),
        ("sm__warps_active.sum", 670_269_044),
        ("smsp__inst_executed.sum", 7_340_032),
        ("lts__t_sectors.sum", 6_407_443),
        ("dram__throughput.avg.pct_of_peak_sustained_elapsed", 56.1),
    ],
)
def test_magnitudes_are_those_of_a_real_h100_that_reads_and_writes_64_mib(metric, measured):
    machine = Machine("h100", drop_ins=False)
    machine.work("kernel", "memory-bound", bytes_read=64 << 20, bytes_written=64 << 20)
    assert measured / 2.5 < machine.expected("kernel", metric) < measured * 2.5
