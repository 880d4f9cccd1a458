import pytest

from fakeperf import FakeperfWarning, Machine, SettingError, ViolationError
from fakeperf.nvpw import client
from tests.support import rules, status


def misuse(machine):
    machine.binding().unchecked.VK_Profiler_Queue_EndPass(queue=1)


def test_leaving_the_block_raises_with_the_rule_and_the_calls():
    with pytest.raises(ViolationError) as raised, Machine() as machine:
        misuse(machine)
    for words in ("error NVPW-NO-SESSION", "legal here: BeginSession", "1 NVPW_VK_Profiler_Queue_EndPass ->", __file__):
        assert words in str(raised.value)


def test_warnings_and_the_warn_policy_only_warn():
    with pytest.warns(FakeperfWarning, match="HANDLE-LEAKED"), Machine() as machine:
        machine.binding().CounterDataBuilder_Create(pChipName="GA102")
    with pytest.warns(FakeperfWarning, match="NVPW-NO-SESSION"), Machine(violations="warn") as machine:
        misuse(machine)


def test_another_failure_keeps_its_type_and_gains_the_violations():
    with pytest.raises(KeyError) as raised, Machine() as machine:
        {}[misuse(machine)]
    assert "NVPW-NO-SESSION" in raised.value.__notes__[0]


def test_an_expectation_covers_the_test_and_must_be_met():
    with Machine() as machine:
        misuse(machine)
        machine.expect("NVPW-NO-SESSION")
    with pytest.raises(ViolationError, match="did not happen"), Machine() as machine:
        machine.expect("NVPW-NO-SESSION")


def test_an_expectation_block_covers_only_the_block():
    machine = Machine().__enter__()
    with machine.expect("NVPW-NO-SESSION") as caught:
        misuse(machine)
    assert [violation.function for violation in caught.violations] == ["NVPW_VK_Profiler_Queue_EndPass"]
    with pytest.raises(ViolationError, match="in this block"), machine.expect("NVPW-NO-SESSION"):
        pass
    misuse(machine)
    with pytest.raises(ViolationError, match="2 times"):
        machine.__exit__(None, None, None)


def test_a_scope_keeps_the_librarys_state_and_nothing_else():
    with Machine() as machine:
        nv = machine.binding().unchecked
        client.start_vulkan(nv)
        with machine.scope(violations="ignore"):
            machine.fail("NVPW_GetDeviceCount", "NVPA_STATUS_ERROR")
            assert status(nv.GetDeviceCount()) == "ERROR"
            nv.VK_Profiler_Queue_BeginSession(device=1, queue=1, maxRangesPerPass=1)
        with machine.scope(), client.vulkan_session(machine.binding()):
            assert (nv.GetDeviceCount().numDevices, rules(machine)) == (1, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": "rtx3900"}, 'unknown device "rtx3900"; the nearest is "rtx3090"'),
        ({"devices": ["none", "h100"]}, "stands alone"),
        ({"nvpw": "12.4"}, "cuda-12.4"),
        ({"seed": "7"}, "whole number"),
        ({"violations": "error"}, "violations"),
        ({"catalogs": "/no/such/folder"}, "fakeperf capture"),
    ],
)
def test_bad_settings_name_the_cause(options, message):
    with pytest.raises(SettingError, match=message):
        Machine(**options)


def test_unknown_rules_and_libraries_get_the_nearest(machine):
    with pytest.raises(SettingError, match='"NVPW-NO-SESSION"'):
        machine.expect("no-session")
    with pytest.raises(SettingError, match=r"libnvperf_host\.so"):
        machine.cdll("libnvperf_hots.so")
