"""Expected statuses and counts are those of CUDA 13.0's library."""

import pytest

from fakeperf.binding import text, texts
from fakeperf.nvpw import client
from fakeperf.nvpw.library import Flavour
from tests.nvpw.config.client import (
    ERROR,
    INSTRUCTIONS,
    INVALID,
    L2,
    OK,
    PCIE,
    SM,
    UNKNOWN,
    WRONG_STATE,
    CounterConfig,
    availability,
)
from tests.support import rules, status

SASS, SM_C, LTS, PCI, SM_A, SOC_MCC, SM_C_SM_A = 2, 4, 23, 29, 32, 38, 0x100004


def all_domains(config):
    return config.listed("GetAllAvailableRawCounterDomains", "AvailableDomains")


@pytest.mark.parametrize("api", Flavour)
def test_the_usual_sequence_is_clean_under_every_api(machine, nv, api):
    config = CounterConfig(nv, api)
    assert status(config.SetCounterAvailability(pCounterAvailabilityImage=availability())) == OK
    domains = all_domains(config)
    assert [config.begin(*domains), config.add(L2 + PCIE + INSTRUCTIONS), config.end(*domains)] == [OK] * 3
    assert [status(config.MergePassGroups()), status(config.GenerateConfigImage())] == [OK, OK]
    assert config.passes() == nv.Config_GetNumPasses_V2(pConfig=config.fetch("GetConfigImage")).numPasses == 4
    assert status(config.Destroy()) == OK
    assert rules(machine) == []


def test_old_chips_are_unsupported(machine, nv):
    listed = nv.RawCounterConfig_GetSupportedChipNames()
    names = texts(listed.ppChipNames, listed.numChipNames)
    assert "GH100" in names
    assert "GM200" not in names
    assert [CounterConfig(nv, chip=chip).status for chip in ("GM200", "XX")] == ["UNSUPPORTED_GPU", INVALID]
    assert rules(machine) == []


@pytest.mark.parametrize(("domain", "name"), [(0, "invalid"), (LTS, "gpu_lts"), (SM_C_SM_A, "gpu_sm_c_sm_a")])
def test_domains_have_names(nv, domain, name):
    assert text(nv.RawCounterConfig_RawCounterDomainToString(domain=domain).pDomainName) == name
    assert nv.RawCounterConfig_StringToRawCounterDomain(pDomainName=name, domain=9).domain == domain
    assert nv.RawCounterConfig_StringToRawCounterDomain(pDomainName=name.upper(), domain=9).domain == 0


def test_cooperative_groups(machine, nv):
    config = CounterConfig(nv, "CUDA")
    assert SM_C_SM_A in config.listed("GetAllAvailableCooperativeDomainGroups", "AvailableDomains")
    assert CounterConfig(nv).listed("GetAllAvailableCooperativeDomainGroups", "AvailableDomains") == []
    assert config.listed("CooperativeDomainGroup_GetMemberDomains", "MemberDomains", domain=SM_C_SM_A) == [SM_C, SM_A]
    assert [config.IsCooperativeDomainGroup(domain=domain).isCdg for domain in (SM_A, SM_C_SM_A)] == [0, 1]
    assert rules(machine) == []


def test_a_counter_shows_the_domains_that_are_open(nv):
    config = CounterConfig(nv, "CUDA")
    config.begin(SM_C)
    name = text(config.GetRawCounterName(domain=SM_C, rawCounterIndex=0).pRawCounterName)

    def shown():
        fields = ("SupportedDomains", "SupportedCdgDomains")
        return [config.listed("GetRawCounterProperties", field, pRawCounterName=name) for field in fields]

    assert shown() == [[SM_C], []]
    config.begin(SM_A)
    assert shown() == [[SM_A, SM_C], [SM_C_SM_A]]
    assert config.GetNumRawCounters(domain=SM_C_SM_A).numRawCounters > 100


def test_domains_that_end_apart_get_passes_apart_until_merged(nv):
    config = CounterConfig(nv)
    config.begin(SM_A, LTS)
    config.add(SM + L2)
    counts = [config.passes()]
    for domain in (SM_A, LTS):
        config.end(domain)
        counts.append(config.passes())
    config.MergePassGroups()
    assert [*counts, config.passes()] == [27, 31, 31, 27]


def test_asking_what_is_schedulable_changes_nothing_and_is_no_mistake(machine, nv):
    config = CounterConfig(nv)
    config.begin(SM_A, LTS)
    assert [config.schedulable(names) for names in (L2, PCIE, [UNKNOWN])] == [True, False, False]
    assert not config.schedulable(INSTRUCTIONS, LTS)
    assert not config.schedulable(L2, disallowAddingExtraPasses=1)
    assert config.passes() == 1
    config.add(SM)
    assert config.schedulable(L2, disallowAddingExtraPasses=1)
    assert rules(machine) == []


def test_an_unschedulable_metric(machine, nv):
    machine.fault("unschedulable-metric", metric="pcie__read_bytes.sum")
    config = CounterConfig(nv)
    config.begin(PCI, SM_A)
    assert (config.schedulable(PCIE), config.add(PCIE), config.add(INSTRUCTIONS)) == (False, ERROR, OK)
    assert rules(machine) == []


@pytest.mark.parametrize(
    ("mistake", "answer", "rule"),
    [
        (lambda c: c.begin(PCI, LTS), WRONG_STATE, "NVPW-PASS-GROUP-NESTED"),
        (lambda c: c.begin(), INVALID, "NVPW-BAD-VALUE"),
        (lambda c: c.begin(SOC_MCC), INVALID, "NVPW-DOMAIN-INVALID"),
        (lambda c: c.begin(SASS), ERROR, "NVPW-DOMAIN-INVALID"),
        (lambda c: c.begin(SM_C_SM_A), INVALID, "NVPW-DOMAIN-INVALID"),
        (lambda c: c.end(LTS, PCI), WRONG_STATE, "NVPW-PASS-GROUP-STRAY-END"),
        (lambda c: c.add(SM + PCIE), WRONG_STATE, "NVPW-ADD-OUTSIDE-PASS-GROUP"),
        (lambda c: c.add(PCIE, PCI), WRONG_STATE, "NVPW-ADD-OUTSIDE-PASS-GROUP"),
        (lambda c: c.add(PCIE, LTS), WRONG_STATE, "NVPW-ADD-OUTSIDE-PASS-GROUP"),
        (lambda c: c.add(INSTRUCTIONS, LTS), INVALID, "NVPW-DOMAIN-MISMATCH"),
        (lambda c: c.add(INSTRUCTIONS, 999), INVALID, "NVPW-DOMAIN-INVALID"),
        (lambda c: c.add([*SM, UNKNOWN]), INVALID, "NVPW-CONFIG-UNKNOWN-COUNTER"),
        (lambda c: c.schedulable(PCIE, PCI), WRONG_STATE, "NVPW-QUERY-OUTSIDE-PASS-GROUP"),
        (lambda c: status(c.GetNumRawCounters(domain=PCI)), WRONG_STATE, "NVPW-QUERY-OUTSIDE-PASS-GROUP"),
        (
            lambda c: status(c.GetRawCounterProperties(pRawCounterName=PCIE[0])),
            WRONG_STATE,
            "NVPW-QUERY-OUTSIDE-PASS-GROUP",
        ),
        (lambda c: status(c.GetRawCounterName(domain=LTS, rawCounterIndex=9999)), INVALID, "NVPW-CONFIG-INDEX"),
        (lambda c: status(c.CooperativeDomainGroup_GetMemberDomains(domain=LTS)), INVALID, "NVPW-DOMAIN-INVALID"),
        (lambda c: status(c.MergePassGroups()), WRONG_STATE, "NVPW-MERGE-INSIDE-PASS-GROUP"),
        (lambda c: status(c.GetConfigImage()), WRONG_STATE, "NVPW-CONFIG-NOT-GENERATED"),
        (lambda c: CounterConfig(c.nv, activity=3).status, INVALID, "NVPW-BAD-VALUE"),
        (lambda c: status(c.nv.RawCounterConfig_Destroy()), INVALID, "HANDLE-NULL"),
        (lambda c: status(c.nv.RawCounterConfig_RawCounterDomainToString(domain=5)), INVALID, "NVPW-DOMAIN-INVALID"),
    ],
)
def test_each_mistake_has_its_rule_and_changes_nothing(machine, nv, mistake, answer, rule):
    config = CounterConfig(nv)
    config.begin(SM_A, LTS)
    assert mistake(config) == answer
    assert [config.end(SM_A, LTS), config.begin(PCI), config.passes()] == [OK, OK, 1]
    assert rules(machine) == [rule]


def test_ending_a_domain_twice_in_one_call(machine, nv):
    config = CounterConfig(nv)
    assert [config.begin(LTS, LTS), config.end(LTS, LTS)] == [OK, ERROR]
    assert rules(machine) == ["NVPW-PASS-GROUP-STRAY-END"]


def test_counters_sent_to_a_smaller_domain_leave_room_in_the_usual_one(machine, nv):
    """As on 13.0.85: SM_C takes four of these beside the one in SM_A."""
    pipes = ("alu", "lsu", "xu", "tex", "cbu", "fp64")
    with client.Evaluator(nv, "GA102") as evaluator:
        names = [evaluator.raw_counters([f"sm__inst_executed_pipe_{pipe}.sum"])[0] for pipe in pipes]
    config = CounterConfig(nv, "Device", activity=2)
    config.begin(*(domains := all_domains(config)))
    assert [config.add(names[:1]), config.add(names[1:5], SM_C), config.passes()] == [OK, OK, 1]
    assert not config.schedulable(names[5:6], SM_C, disallowAddingExtraPasses=True)
    assert [config.add(names[5:6], SM_C), config.end(*domains), config.passes()] == [OK, OK, 2]
    config.GenerateConfigImage()
    image = config.fetch("GetConfigImage")
    first = nv.Config_GetRawCounters(pConfig=image, configSize=len(image), passIndex=0)
    assert (first.numRawCounters, rules(machine)) == (6, [])
