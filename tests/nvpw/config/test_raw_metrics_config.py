import pytest

from fakeperf.binding import buffer, text, texts
from fakeperf.nvidia.catalog import Family
from fakeperf.nvpw.library import Flavour
from tests.nvpw.config.client import (
    ERROR,
    INSTRUCTIONS,
    INVALID,
    L2,
    OK,
    PCIE,
    SASS,
    SM,
    TIME,
    UNKNOWN,
    Config,
    availability,
    needs,
)
from tests.support import rules, status


def test_supported_chips_are_listed(nv):
    listed = nv.GetSupportedChipNames()
    names = texts(listed.ppChipNames, listed.numChipNames)
    assert (len(names), names[0], names[20], names[-1]) == (46, "GM107", "GA102", "GB20B")


@pytest.mark.parametrize("api", Flavour)
def test_the_usual_sequence_is_clean_under_every_api(machine, nv, api):
    config = Config(nv, api, "ga102").group(SM)
    assert config.passes() == nv.Config_GetNumPasses_V2(pConfig=config.image()).numPasses
    assert config.passes() == (6 if api == "CUDA" else 27)
    passes = config.GetNumPasses()
    assert (passes.numPipelinedPasses, passes.numIsolatedPasses) == (0, config.passes())
    assert status(config.Destroy()) == OK
    assert rules(machine) == []


def test_sampling_fits_more_sm_counters_into_a_pass(nv):
    assert Config(nv, "Device", activity=2).group(SM).passes() == pytest.approx(15, abs=2)  # 27 when profiling


def test_an_unknown_chip_and_a_null_handle_to_destroy_are_no_mistakes(machine, nv):
    assert Config(nv, chip="XY100").status == INVALID
    assert Config(nv, chip="T210").begin() == ERROR
    assert status(nv.RawMetricsConfig_Destroy()) == OK
    assert rules(machine) == []


def test_bad_arguments_to_create(machine, nv):
    assert [Config(nv, activity=0).status, Config(nv, chip=None).status] == [INVALID, INVALID]
    assert rules(machine) == ["NVPW-BAD-VALUE", "ARG-NULL-POINTER"]


def test_a_destroyed_config_is_refused(machine, nv):
    config = Config(nv)
    config.Destroy()
    assert config.begin() == INVALID
    assert rules(machine) == ["HANDLE-DESTROYED"]


def test_an_availability_image_can_name_the_chip(machine, nv):
    config = Config(nv)
    config.handle = nv.CUDA_RawMetricsConfig_Create_V2(
        activityKind=1, pCounterAvailabilityImage=availability()
    ).pRawMetricsConfig
    assert status(config.SetCounterAvailability(pCounterAvailabilityImage=availability())) == OK
    assert config.group(SASS).passes() == 1
    assert rules(machine) == []


@pytest.mark.parametrize(
    ("image", "rule"),
    [(availability("TU104"), "NVPW-WRONG-CHIP"), (buffer(64), "NVPW-IMAGE-FOREIGN"), (None, "ARG-NULL-POINTER")],
)
def test_a_bad_availability_image_is_refused(machine, nv, image, rule):
    assert status(Config(nv).SetCounterAvailability(pCounterAvailabilityImage=image)) == INVALID
    assert rules(machine) == [rule]


@pytest.mark.parametrize(
    ("is_open", "mistake", "answer", "rule"),
    [
        (True, Config.begin, ERROR, "NVPW-PASS-GROUP-NESTED"),
        (False, lambda c: status(c.EndPassGroup()), ERROR, "NVPW-PASS-GROUP-STRAY-END"),
        (False, lambda c: c.add(TIME), ERROR, "NVPW-ADD-OUTSIDE-PASS-GROUP"),
        (False, lambda c: c.possible(TIME), False, "NVPW-QUERY-OUTSIDE-PASS-GROUP"),
        (False, lambda c: c.GetNumMetrics(numMetrics=9).numMetrics, 0, "NVPW-QUERY-OUTSIDE-PASS-GROUP"),
        (False, lambda c: status(c.GetMetricProperties()), INVALID, "NVPW-QUERY-OUTSIDE-PASS-GROUP"),
        (True, lambda c: status(c.GetMetricProperties_V2(metricIndex=2662)), INVALID, "NVPW-CONFIG-INDEX"),
        (True, lambda c: status(c.GenerateConfigImage(mergeAllPassGroups=1)), ERROR, "NVPW-MERGE-INSIDE-PASS-GROUP"),
        (False, lambda c: status(c.GetConfigImage()), ERROR, "NVPW-CONFIG-NOT-GENERATED"),
    ],
)
def test_each_mistake_has_its_rule(machine, nv, is_open, mistake, answer, rule):
    config = Config(nv)
    if is_open:
        config.begin()
    assert mistake(config) == answer
    assert rules(machine) == [rule]


@pytest.mark.parametrize(
    ("name", "cause"),
    [(UNKNOWN, "no raw counter of GA102"), ("sm__cycles_active.sum", "metric name"), (SASS[0], "only for compute")],
)
def test_an_unknown_name_fails_the_whole_batch(machine, nv, name, cause):
    config = Config(nv)
    config.begin()
    assert not config.possible([name])
    assert rules(machine) == []
    assert (config.add([*SM, name]), config.passes()) == (ERROR, 1)
    assert rules(machine) == ["NVPW-CONFIG-UNKNOWN-COUNTER"]
    assert cause in machine.violations[0].message


def test_the_pass_limit_counts_earlier_groups_and_is_an_ordinary_no(machine, nv):
    config = Config(nv).group(INSTRUCTIONS)
    config.begin(limit=2)
    assert (config.possible(L2), config.add(L2), config.passes()) == (False, ERROR, 1)
    assert (config.possible(PCIE), config.add(PCIE), config.passes()) == (True, OK, 2)
    assert rules(machine) == []


def test_raw_counters_are_listed_inside_a_group(nv):
    config = Config(nv)
    config.begin()
    assert config.GetNumMetrics().numMetrics == 2662
    first, second = config.GetMetricProperties(metricIndex=0), config.GetMetricProperties_V2(metricIndex=1)
    assert (text(first.pMetricName), first.supportsPipelined, first.supportsIsolated) == ("0x" + "0" * 16, 1, 1)
    assert text(second.pMetricName) > text(first.pMetricName)


@pytest.mark.parametrize(("api", "other", "merged"), [("VK", TIME, 1), ("VK", PCIE, 2), ("CUDA", PCIE, 1)])
def test_groups_have_their_own_passes_until_merged(nv, api, other, merged):
    config = Config(nv, api).group(INSTRUCTIONS).group([]).group(other)
    assert config.passes() == 2
    config.image(merge=True)
    assert config.passes() == merged


def test_the_image_is_a_snapshot(machine, nv):
    config = Config(nv).group(INSTRUCTIONS)
    old = bytes(config.image())
    config.group([])
    assert status(config.GetConfigImage()) == OK
    assert rules(machine) == []
    assert bytes(config.group(PCIE).fetch("GetConfigImage")) == old
    assert set(rules(machine)) == {"NVPW-CONFIG-OUTDATED"}
    assert bytes(config.image()) != old


def test_a_short_buffer_is_left_alone(machine, nv):
    config = Config(nv)
    short = buffer(len(config.image()) - 1)
    answer = config.GetConfigImage(bytesAllocated=len(short), pBuffer=short)
    assert (status(answer), answer.bytesCopied, any(short)) == (INVALID, len(short) + 1, False)
    assert rules(machine) == ["NVPW-BUFFER-SHORT"]


@pytest.mark.parametrize("metric", ["lts__t_sector_hit_rate.ratio", "lts__t_sector_hit_rate.pct"])
def test_an_unschedulable_metric_fails_alone_and_is_no_violation(machine, nv, metric):
    machine.fault("unschedulable-metric", metric=metric)
    config, refused = Config(nv, "CUDA"), needs("lts__t_sector_hit_rate.pct", Family.COMPUTE)
    config.begin()
    assert (config.possible(refused), config.add(refused)) == (False, ERROR)
    assert config.add(needs("lts__t_sectors.sum", Family.COMPUTE) + SM) == OK
    assert rules(machine) == []
