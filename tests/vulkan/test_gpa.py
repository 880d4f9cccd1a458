"""GPA's samples in buffers that the driver sees."""

import threading

import pytest

from fakeperf.binding import buffer
from fakeperf.gpa import Status
from tests.gpa.client import OUT, PRIMARY, Client
from tests.support import rules
from tests.vulkan.driver import Device


@pytest.fixture
def device(machine):
    return Device(machine, 1)


@pytest.fixture
def gpa(machine, device):
    return Client(machine).open()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("fakeperf.gpa.submissions.PATIENCE_SECONDS", 0)


def begin(gpa):
    gpa.BeginSession(session := gpa.session("PrimitivesIn"))
    return session


def recorded(gpa, device):
    """An ended session with one sample of 12 triangles, and its buffer."""
    session, commands = begin(gpa), device.begin()
    samples = gpa.BeginCommandList(session, 0, commands, PRIMARY, OUT)
    device.draw(commands, 300)
    gpa.BeginSample(1, samples)
    device.draw(commands, 36)
    gpa.EndSample(samples)
    device.draw(commands, 300)
    gpa.EndCommandList(samples)
    gpa.EndSession(session)
    return session, commands


def test_results_are_ready_once_the_buffer_is_submitted(machine, gpa, device):
    session, commands = recorded(gpa, device)
    assert (
        gpa.status("IsSessionComplete", session) == gpa.status("IsPassComplete", session, 0) == Status.RESULT_NOT_READY
    )
    device.submit(commands)
    gpa.IsSessionComplete(session)
    assert gpa.read(session) == {"PrimitivesIn": 12} == {"PrimitivesIn": machine.expected("1", "PrimitivesIn")}
    gpa.DeleteSession(session)
    assert rules(machine) == []


def test_a_continued_sample_has_the_work_of_each_part(machine, gpa, device):
    session, buffers = begin(gpa), [device.begin(), device.begin()]
    first, second = (gpa.BeginCommandList(session, 0, commands, PRIMARY, OUT) for commands in buffers)
    gpa.BeginSample(1, first)
    device.draw(buffers[0], 3)
    gpa.EndCommandList(first)
    gpa.ContinueSampleOnCommandList(1, second)
    device.draw(buffers[1], 30)
    gpa.EndSample(second)
    gpa.EndCommandList(second)
    gpa.EndSession(session)
    device.submit(*buffers)
    assert (gpa.read(session), rules(machine)) == ({"PrimitivesIn": 11}, [])


def test_a_read_waits_for_another_thread_to_submit(machine, gpa, device):
    session, commands = recorded(gpa, device)
    submitter = threading.Timer(0.1, device.submit, [commands])
    submitter.start()
    assert (gpa.read(session), rules(machine)) == ({"PrimitivesIn": 12}, [])
    submitter.join()


def test_a_read_of_a_buffer_that_was_reset_times_out(machine, gpa, device):
    session, commands = recorded(gpa, device)
    device.submit(device.begin(commands))
    assert gpa.status("GetSampleResult", session, 1, 8, buffer(8)) == Status.TIMEOUT
    assert rules(machine) == ["VULKAN-RESULTS-AWAITED-IN-VAIN"]


def test_polling_is_no_mistake_while_frames_go_on(machine, gpa, device, impatient):
    session, _ = recorded(gpa, device)
    for _ in range(50):
        assert gpa.status("IsSessionComplete", session) == Status.RESULT_NOT_READY
        device.submit()
    assert rules(machine) == []
    assert Status.OK in [gpa.status("IsSessionComplete", session) for _ in range(50)]
    assert rules(machine) == ["VULKAN-RESULTS-AWAITED-IN-VAIN"]


def test_samples_that_are_left_unsubmitted_to_the_end(machine, gpa, device):
    recorded(gpa, device)
    machine.close()
    assert "VULKAN-NEVER-SUBMITTED" in rules(machine)


def test_a_list_without_samples_need_not_be_submitted(machine, gpa, device):
    session = begin(gpa)
    gpa.EndCommandList(gpa.BeginCommandList(session, 0, device.begin(), PRIMARY, OUT))
    gpa.EndSession(session)
    gpa.IsSessionComplete(session)
    gpa.DeleteSession(session)
    assert rules(machine) == []


def test_a_buffer_of_another_gpu(machine, gpa):
    gpa.BeginCommandList(begin(gpa), 0, Device(machine, 0, fresh=True).begin(), PRIMARY, OUT)
    assert rules(machine) == ["VULKAN-WRONG-QUEUE"]


def test_a_device_of_another_vendor_is_not_supported(machine):
    Device(machine, 0)
    gpa = Client(machine)
    gpa.Initialize(0)
    assert gpa.status("OpenContext", gpa.device(), 0, OUT) == Status.HARDWARE_NOT_SUPPORTED


def test_buffers_that_the_driver_lacks_get_made_up_work(machine, gpa):
    assert gpa.profile("PrimitivesIn")[0]["PrimitivesIn"] > 0
    assert rules(machine) == ["VULKAN-HANDLES-HIDDEN"]
