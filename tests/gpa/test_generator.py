from itertools import groupby

import pytest

from fakeperf.gpa import GenerateCounters, Status
from fakeperf.gpa.catalog import load_catalog
from fakeperf.gpa.describe import describe
from fakeperf.gpa.tables import APIS, GENERATIONS
from tests.gpa.recordings import recording

RECORDED = recording("generator")


def generate(api, device, *arguments, **options):
    return GenerateCounters(api, *RECORDED["devices"][device].values(), *arguments, **options)


def status_named(name):
    return Status[name.removeprefix("GPA_STATUS_").removeprefix("ERROR_")]


@pytest.mark.parametrize(
    "call",
    [call for call in RECORDED["calls"] if not call["null_accessor_out"]],
    ids=lambda call: f"{call['api']}-{call['device']}-{call['flags']}",
)
def test_statuses_and_counts(call):
    status, accessor, scheduler = generate(call["api"], call["device"], call["asic_specific"], flags=call["flags"])
    assert status == status_named(call["result"]["status"])
    if status:
        assert (accessor, scheduler) == (None, None)
    else:
        sources = groupby(map(accessor.GetCounterSource, range(accessor.GetNumCounters())))
        assert [[source, len(list(run))] for source, run in sources] == call["result"]["counters"]


@pytest.mark.parametrize("key", RECORDED["software_counters"])
def test_software_counters(key):
    accessor = generate(*key.split("/")).accessor
    for counter in RECORDED["software_counters"][key]:
        index = accessor.GetCounterIndex(counter["name"].upper())
        assert counter == {
            "index": index,
            "name": accessor.GetCounterName(index),
            "group": accessor.GetCounterGroup(index),
            "data_type": f"GPA_DATA_TYPE_{accessor.GetCounterDataType(index).upper()}",
            "usage_type": f"GPA_USAGE_TYPE_{accessor.GetCounterUsageType(index).upper()}",
        }


@pytest.mark.parametrize("device", RECORDED["dx11_asic_specific_flag"])
def test_the_asic_flag_swaps_inputs(device):
    generic, specific = (generate("dx11", device, flag).accessor for flag in (False, True))
    changed = [
        generic.GetCounterName(index)
        for index in range(generic.GetNumCounters())
        if generic.GetInternalCountersRequired(index) != specific.GetInternalCountersRequired(index)
    ]
    counts = [generic.GetNumCounters(), specific.GetNumCounters()]
    recorded = RECORDED["dx11_asic_specific_flag"][device]
    assert (changed, counts) == (recorded["changed_by_flag"], [count + 29 for count in recorded["counters"]])


@pytest.mark.parametrize("device", RECORDED["dx11_scheduler"])
def test_dx11_selections(device):
    scheduler = generate("dx11", device).scheduler
    for selection in RECORDED["dx11_scheduler"][device]["selections"]:
        scheduler.DisableAllCounters()
        assert {scheduler.EnableCounter(index) for index in selection["enabled"]} == {Status.OK}
        assert scheduler.GetEnabledCounters() == selection["enabled"]
        passes = scheduler.GetNumRequiredPasses()
        assert selection["result"] == {
            "tracked_as_software": scheduler.GetEnabledSoftwareCounters(),
            "passes": passes,
            "pass_sizes": [len(scheduler.GetCountersForPass(index)) for index in range(passes)],
        }


@pytest.mark.parametrize("device", RECORDED["dx11_scheduler"])
def test_dx11_tracking_through_enable_and_disable(device):
    scheduler = generate("dx11", device).scheduler
    for step in RECORDED["dx11_scheduler"][device]["sequence"]:
        status = getattr(scheduler, step["call"])(*([] if step["index"] is None else [step["index"]]))
        assert status == (step["status"] and status_named(step["status"]))
        assert scheduler.GetEnabledSoftwareCounters() == step["tracked_as_software"]


def test_later_versions_have_other_cards_and_no_software_counters():
    rx9070xt = (0x1002, 0x7550, 0xC0)
    assert GenerateCounters("vk", *rx9070xt, version="4.3").accessor.GetNumCounters() == 106
    assert GenerateCounters("vk", *rx9070xt, version="3.17").status == Status.HARDWARE_NOT_SUPPORTED
    assert generate("vk", "gfx8", version="4.3").status == Status.HARDWARE_NOT_SUPPORTED
    assert generate("dx11", "nvidia", version="3.17").status == Status.HARDWARE_NOT_SUPPORTED


def test_bad_input_is_named():
    _, accessor, scheduler = generate("vk", "gfx103")
    assert accessor.GetCounterIndex("NoSuchCounter") is None
    assert scheduler.EnableCounter(-1) == Status.INDEX_OUT_OF_RANGE
    with pytest.raises(IndexError, match="no counter has index -1"):
        accessor.GetCounterName(-1)
    with pytest.raises(IndexError, match="the selection needs 0"):
        scheduler.GetCountersForPass(0)
    with pytest.raises(LookupError, match=r"3\.7, 3\.17, 4\.3"):
        generate("vk", "gfx103", version="3.8")


def test_identity_of_a_counter():
    accessor = generate("vk", "gfx103").accessor
    assert str(accessor.GetCounterUuid(0)) == "cbd338f2-de6c-7b14-92ad-ba724ca2e501"
    index = accessor.GetCounterIndex("CSVALUInsts")
    assert accessor.GetCounterDescription(index) == "Compute shader vector ALU instructions, as a count."


@pytest.mark.parametrize("version", GENERATIONS)
def test_each_public_counter_has_a_description_of_its_own(version):
    for api in APIS:
        for generation in GENERATIONS[version]:
            counters = load_catalog(version, api, generation).public
            assert len({describe(counter) for counter in counters}) == len(counters)
