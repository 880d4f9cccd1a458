"""What dispatch does for every API: handles, folding, the trace, and fakeperf's own bugs."""

import traceback

import pytest

from fakeperf import EmulatorError, Machine
from fakeperf.core.errors import quote
from fakeperf.core.log import TRACE_LENGTH
from fakeperf.nvpw.library import Nvpw
from tests.native.children import output
from tests.support import rules, status


@pytest.mark.parametrize(
    ("spoil", "rule"),
    [
        (lambda nv, handle: 0, "HANDLE-NULL"),
        (lambda nv, handle: handle & 0xFFFF_FFFF, "HANDLE-TRUNCATED"),
        (lambda nv, handle: 0xDEAD, "HANDLE-UNKNOWN"),
        (lambda nv, handle: nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder, "HANDLE-WRONG-KIND"),
        (
            lambda nv, handle: nv.RawMetricsConfig_Destroy(pRawMetricsConfig=handle).pRawMetricsConfig,
            "HANDLE-DESTROYED",
        ),
    ],
)
def test_a_bad_handle_is_diagnosed(machine, nv, spoil, rule):
    handle = nv.VK_RawMetricsConfig_Create(activityKind=1, pChipName="GA102").pRawMetricsConfig
    assert status(nv.RawMetricsConfig_BeginPassGroup(pRawMetricsConfig=spoil(nv, handle))) == "INVALID_ARGUMENT"
    assert rules(machine) == [rule]


def test_the_trace_is_bounded_the_counts_are_exact_and_repeats_fold(machine, nv):
    calls = 2 * TRACE_LENGTH + 1
    for _ in range(calls):
        nv.VK_Profiler_Queue_EndPass(queue=1)
    assert [record.number for record in machine.trace] == list(range(calls - TRACE_LENGTH + 1, calls + 1))
    assert machine.calls == {"NVPW_VK_Profiler_Queue_EndPass": calls}
    assert [(violation.rule, violation.count) for violation in machine.violations] == [("NVPW-NO-SESSION", calls)]


@pytest.mark.parametrize(
    "door",
    [
        lambda machine: machine.binding().unchecked.Device_GetNames(),
        lambda machine: output(machine, "call('Device_GetNames', 0, 0, 0)"),
    ],
)
def test_a_bug_in_fakeperf_fails_the_test_with_its_traceback(monkeypatch, door):
    def broken_handler(*_):
        return 1 / 0

    monkeypatch.setattr(Nvpw, "gpu", broken_handler)
    with pytest.raises(EmulatorError) as raised, Machine(violations="ignore") as machine:
        door(machine)
    assert "broken_handler" in "".join(traceback.format_exception(raised.value))


def test_quoted_text_cannot_steer_a_terminal():
    assert [quote("né"), quote('a"\n\x1b[2J\x9b')] == ['"né"', r'"a\"\n\u001b[2J\u009b"']
