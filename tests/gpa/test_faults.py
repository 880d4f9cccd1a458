import ctypes

import pytest

from fakeperf.binding import buffer
from fakeperf.gpa import Status
from tests.gpa.client import OUT
from tests.support import errors, rules


@pytest.mark.parametrize(
    ("preset", "api", "status"),
    [
        ("old-driver", "gl", Status.DRIVER_NOT_SUPPORTED),
        ("old-driver", "vk", Status.HARDWARE_NOT_SUPPORTED),
        ("unsupported-gpu", "vk", Status.HARDWARE_NOT_SUPPORTED),
        ("vgpu", "dx12", Status.HARDWARE_NOT_SUPPORTED),
    ],
)
def test_no_context_opens(make_client, preset, api, status):
    gpa = make_client(api=api)
    gpa.machine.fault(preset)
    gpa.Initialize(0)
    assert (gpa.status("OpenContext", gpa.device(), 0, OUT), rules(gpa.machine)) == (status, [])


@pytest.mark.parametrize("preset", ["no-permission", "counters-busy"])
def test_a_session_begins_only_once_the_fault_has_passed(gpa, preset):
    gpa.machine.fault(preset, times=1)
    session = gpa.session("GPUTime")
    assert [gpa.status("BeginSession", session) for _ in range(2)] == [Status.FAILED, Status.OK]
    assert rules(gpa.machine) == []


def test_an_unschedulable_counter_is_listed_but_not_enabled(gpa):
    gpa.machine.fault("unschedulable-metric", metric="fetchsize")
    session = gpa.session("GPUTime")
    assert gpa.status("EnableCounter", session, gpa.GetCounterIndex(gpa.context, "FetchSize", OUT)) == Status.FAILED
    assert (gpa.GetNumEnabledCounters(session, OUT), rules(gpa.machine)) == (1, [])


def test_late_results_need_polls_or_a_read(gpa):
    gpa.machine.fault("results-late", polls=2)
    polled, read = (gpa.finish(gpa.running(passes=2)) for _ in range(2))
    assert [gpa.status("IsSessionComplete", polled) for _ in range(4)] == [Status.RESULT_NOT_READY] * 2 + [
        Status.OK
    ] * 2
    assert gpa.status("IsPassComplete", read, 1) == Status.RESULT_NOT_READY
    assert gpa.read(read) == gpa.read(polled)
    assert (gpa.status("IsSessionComplete", read), rules(gpa.machine)) == (Status.OK, [])


def test_a_session_on_a_lost_device_can_still_be_ended(gpa):
    gpa.machine.fault("device-lost", nth=2)
    session = gpa.running(passes=2)
    gpa.commands(session, 1, end=True)
    assert gpa.status("BeginCommandList", session, 1, *gpa.native(), OUT) == Status.FAILED
    gpa.EndSession(session)
    assert gpa.status("IsSessionComplete", session) == Status.FAILED
    assert gpa.status("GetSampleResult", session, 1, 16, buffer(16)) == Status.TIMEOUT
    assert rules(gpa.machine) == []


def test_a_missing_symbol_leaves_its_slot_null(make_client):
    gpa = make_client()
    gpa.machine.fault("missing-symbol", function="GpaGetDeviceGeneration")
    gpa.GetFuncTable(table := (ctypes.c_uint64 * 50)(3 | 400 << 32))
    assert [index for index, slot in enumerate(table) if not slot] == [49]
    assert not hasattr(gpa.library, "GpaGetDeviceGeneration")


@pytest.mark.parametrize("status", ["kGpaStatusErrorFailed", "GPA_STATUS_ERROR_FAILED"])
def test_cleaning_up_after_an_injected_status_is_no_mistake(make_client, status):
    gpa = make_client(old_names=True).open()
    gpa.machine.fail("GPA_BeginCommandList", status)
    session = gpa.running(passes=2)
    assert gpa.status("BeginCommandList", session, 0, *gpa.native(), OUT) == Status.FAILED
    assert gpa.status("EndSession", session) == Status.NOT_ENOUGH_PASSES
    gpa.DeleteSession(session)
    gpa.close()
    gpa.machine.close()
    assert errors(gpa.machine) == []
