import math

import pytest

from fakeperf import SettingError, StatusError
from fakeperf.nvpw import client

INSTRUCTIONS = "smsp__inst_executed.sum"
FRAME = {"frame": {"a": {}, "b": {}}}


def read(machine, *metrics):
    return {path: list(row.values()) for path, row in client.profile(machine.binding(), metrics, FRAME).items()}


@pytest.mark.parametrize("value", [0, 1, 2**31 + 1, 2**53 + 2, 2**63, 0.5])
def test_a_counter_reads_as_pinned(fake_gpu, value):
    fake_gpu.pin("frame/a", INSTRUCTIONS, value)
    assert read(fake_gpu, INSTRUCTIONS)["frame/a"] == [value]


def test_nan_stays_in_its_range(fake_gpu):
    fake_gpu.pin("frame/a", INSTRUCTIONS, math.nan)
    table = read(fake_gpu, INSTRUCTIONS, INSTRUCTIONS + ".per_second")
    assert {path: list(map(math.isnan, row)) for path, row in table.items()} == {
        "frame": [False, False],
        "frame/a": [True, True],
        "frame/b": [False, False],
    }
    assert fake_gpu.violations == []


def test_derived_metrics_and_the_parent_follow(fake_gpu):
    fake_gpu.work("frame", "idle")
    fake_gpu.pin("frame/?", INSTRUCTIONS, 328_000)
    fake_gpu.pin("frame/a", "gpu__time_duration.sum", 1e6)
    table = read(fake_gpu, INSTRUCTIONS, "smsp__inst_executed.avg", "sm__inst_executed.sum.per_second")
    assert table["frame/a"] == [328_000, 1000, 328e6]
    assert table["frame"][0] == 656_000


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("smsp__inst_executed.avg", 12.5),
        ("smsp__inst_executed.sum.per_second", 3e9),
        ("lts__t_sector_hit_rate.pct", 121),
        ("l1tex__t_sector_hit_rate.ratio", 0),
        ("sm__throughput.avg.pct_of_peak_sustained_elapsed", 99.5),
        ("dram__throughput.avg.pct_of_peak_sustained_elapsed", 250),
    ],
)
def test_a_derived_metric_can_be_pinned(fake_gpu, metric, value):
    fake_gpu.pin("frame/a", metric, value)
    assert read(fake_gpu, metric)["frame/a"] == [pytest.approx(value)] == [fake_gpu.expected("frame/a", metric)]


@pytest.mark.parametrize(
    ("metric", "why"),
    [
        ("smsp__inst_executed.max", "pin .sum or .avg"),
        ("smsp__inst_executed.sum.peak_sustained", "the hardware decides"),
        ("smsp__inst_executed.sum.per_cycle_in_frame", "SetUserData decides"),
        ("smsp__inst_executed", 'the nearest is "smsp__inst_executed.sum"'),
    ],
)
def test_what_cannot_be_pinned_says_why(fake_gpu, metric, why):
    with pytest.raises(SettingError, match=why):
        fake_gpu.pin("a", metric, 1)


def test_pins_that_conflict_are_an_error(fake_gpu):
    fake_gpu.pin("frame/a", INSTRUCTIONS, 5)
    with pytest.raises(SettingError, match="conflicts with"):
        fake_gpu.pin("frame/a", "sm__inst_executed.sum", 6)
    fake_gpu.pin("frame/*", "sm__inst_executed.sum", 6)
    fake_gpu.expect("SCENARIO-PIN-CONFLICT")
    fake_gpu.expect("SCENARIO-UNMATCHED")
    with pytest.raises(StatusError, match="EndPass"):
        read(fake_gpu, INSTRUCTIONS)


def test_a_pin_on_a_metric_that_was_not_collected_is_reported(fake_gpu):
    fake_gpu.pin("frame/a", "pcie__read_bytes.sum", 5)
    read(fake_gpu, INSTRUCTIONS)
    fake_gpu.expect("SCENARIO-UNMATCHED")
    fake_gpu.close()
    assert "pcie__read_bytes.sum" in fake_gpu.violations[0].message
