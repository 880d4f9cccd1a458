import math

import pytest

from fakeperf.nvidia.catalog import PLACEHOLDER, SUFFIXES, Catalogs, Family, MetricType, Request, Rollup, Submetric
from tests.nvpw.catalog.record import CATALOGS, load

GA102 = Catalogs().chip("GA102")
GRAPHICS, COMPUTE = GA102.metrics(Family.GRAPHICS), GA102.metrics(Family.COMPUTE)


@pytest.mark.parametrize(("name", "family"), CATALOGS)
def test_dependencies_and_units_are_the_real_ones_in_the_real_order(name, family):
    metrics = Catalogs().chip(name).metrics(family)
    for names, dependencies, units in load()[f"{name} {family}"]["evaluator"]:
        requests = [metrics.parse(name) for name in names]
        assert list(map(list, metrics.dependencies(*requests))) == dependencies, names
        assert list(map(list, metrics.units(requests[0]))) == units, names


@pytest.mark.parametrize("base", ["smsp__inst_executed", "lts__t_sector_hit_rate", "TriageAC.sm__throughput"])
def test_every_legal_name_parses_and_is_spelled_back(base):
    kind, _ = GRAPHICS.find(base)
    names = [base + suffix for suffix in SUFFIXES[kind]]
    assert [GRAPHICS.spell(GRAPHICS.parse(name)) for name in names] == names
    assert len(names) == (76, 3, 16)[kind]


@pytest.mark.parametrize(
    "name",
    [
        "",
        "smsp__inst_executed",
        "smsp__inst_executed.SUM",
        "smsp__inst_executed.sum.",
        "smsp__inst_executed.sum.pct",
        "smsp__inst_executed.avg.peak_sustained_active_per_second",
        "lts__t_sector_hit_rate.avg.pct",
        "sm__throughput.avg",
        "FE_A.TriageAC",
    ],
)
def test_other_names_do_not_parse(name):
    assert GRAPHICS.parse(name) is None


def test_find_ignores_what_follows_the_base_name():
    assert GRAPHICS.find("smsp__inst_executed.nonsense") == GRAPHICS.find("smsp__inst_executed")
    assert GRAPHICS.find("smsp__inst_execute") is None


def test_hand_made_requests_need_an_index_in_range_and_a_submetric_of_their_type():
    assert GRAPHICS.answers(Request(MetricType.THROUGHPUT, 0, Rollup.AVG, Submetric.NONE))
    assert not GRAPHICS.answers(Request(MetricType.COUNTER, 0, Rollup.AVG, Submetric.PCT))
    assert not GRAPHICS.answers(Request(MetricType.COUNTER, 634, Rollup.AVG, Submetric.NONE))


def test_a_counter_knows_its_peaks_and_cycles():
    warps = COMPUTE.metric(*COMPUTE.find("sm__warps_active"))
    counters = COMPUTE.names(MetricType.COUNTER)
    assert (warps.peak, warps.burst_peak, COMPUTE.hw_unit_name(warps.hw_unit)) == (48, 64, "sm")
    assert (counters[warps.cycles_active], counters[warps.cycles_elapsed]) == (
        "sm__cycles_active",
        "sm__cycles_elapsed",
    )
    assert COMPUTE.dependencies(COMPUTE.parse("sm__warps_active.avg.peak_sustained")).required == (PLACEHOLDER,)
    assert math.isnan(COMPUTE.metric(*COMPUTE.find("sm__cycles_in_frame")).peak)
    assert GA102.instances["sm"] == 84


def test_a_throughput_lists_its_constituents():
    pcie = GRAPHICS.metric(*GRAPHICS.find("pcie__throughput"))
    assert [GRAPHICS.names(MetricType.COUNTER)[at] for at in pcie.counters] == ["pcie__read_bytes", "pcie__write_bytes"]


def test_units_have_names():
    request = COMPUTE.parse("dram__bytes_read.sum.per_second")
    named = [(COMPUTE.dim_unit_names(unit), exponent) for unit, exponent in COMPUTE.units(request)]
    assert named == [(("byte", "bytes"), 1), (("second", "seconds"), -1)]
    assert COMPUTE.legacy_units(request) == "bytes / second"
    assert COMPUTE.dim_unit_names(7) == ("unrecognized", "unrecognized")


def test_a_raw_counter_stays_optional_if_only_a_later_metric_requires_it():
    metrics = Catalogs().chip("GA102").metrics(Family.GRAPHICS)
    first, second = map(metrics.parse, ("gpu__time_duration.sum", "gpu__time_duration_measured_user.sum"))
    required, (optional,) = metrics.dependencies(first, second)
    assert optional in required
    assert metrics.dependencies(second, first) == (required, ())
