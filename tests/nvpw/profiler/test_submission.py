"""The usual ways to record command buffers, and the thread that services the queue."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fakeperf.nvpw.client import QUEUE
from tests.nvpw.profiler.rig import CYCLES, TIME, Rig
from tests.support import rules, status

FOREVER = 0xFFFF_FFFF


def test_buffers_recorded_once_are_replayed(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES))
    rig.play(["a"])
    rig.start()
    rig.one_pass([])
    rig.one_pass([])
    assert (rig.collected(), rules(machine)) == ({"a": [True, True]}, [])


def test_a_range_can_span_buffers(machine):
    rig = Rig(machine).start(first=2)
    rig.push("frame", buffer=1)
    rig.play(["draw"], buffer=2)
    rig.pop(buffer=3)
    rig.one_pass([])
    assert (rig.paths(), rules(machine)) == (["frame/draw"], [])


def test_buffers_recorded_side_by_side_stay_apart(machine):
    rig = Rig(machine).start()
    for step in (lambda buffer: rig.push(f"list{buffer}", buffer), rig.pop):
        step(1)
        step(2)
    rig.one_pass([])
    assert rig.paths() == ["list1", "list2"]


def test_frames_recorded_before_profiling_are_not_collected(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES))
    for _ in range(3):
        rig.play(["a"])
    rig.start()
    rig.one_pass(["a"])
    rig.one_pass(["a"])
    assert (rig.values()["a"][TIME], rules(machine)) == (machine.expected("a", TIME), [])


def test_d3d12_lists_run_inside_the_queues_ranges(machine):
    rig = Rig(machine, "D3D12", (TIME, CYCLES)).start(first=2)
    rig.nv.D3D12_Profiler_CommandList_PushRange(pCommandList=1, pRangeName="draw")
    rig.nv.D3D12_Profiler_CommandList_PopRange(pCommandList=1)
    rig.one_pass(["frame"])
    rig.one_pass(["frame"])
    assert (rig.collected(), rules(machine)) == ({"frame/draw": [True, True]}, [])


@pytest.mark.parametrize("through_c", [False, True])
def test_stated_submissions_are_the_only_ones(machine, through_c):
    rig = Rig(machine).start()
    for buffer, name in enumerate(("unused", "second", "first"), 1):
        rig.play([name], buffer)
    rig.call("BeginPass")
    if through_c:
        machine.binding("libfakeperf.so").fakeperf_submit(QUEUE, (ctypes.c_void_p * 3)(3, 2, 3), 3)
    else:
        machine.submit(QUEUE, [3, 2, 3])
    rig.call("EndPass")
    rig.decode()
    once = {name: machine.expected(name, TIME, children=[]) for name in ("first", "second")}
    assert rig.values() == {"first": {TIME: 2 * once["first"]}, "second": {TIME: once["second"]}}


def test_a_native_test_can_declare_work_and_time(machine):
    control, start = machine.binding("libfakeperf.so").unchecked, machine.clock.now_ns
    assert control.fakeperf_work("a", "duration", 0.25) == control.fakeperf_advance_time(2) == "FAKEPERF_OK"
    assert (machine.expected("a", TIME), machine.clock.now_ns - start) == (0.25e9, 2e9)
    assert control.fakeperf_work("a", "durration", 1) == "FAKEPERF_BAD_ARGUMENT"
    assert 'the nearest is "duration"' in machine.violations[0].message


def service(rig, operations, timeout):
    function = getattr(rig.nv.unchecked, f"{rig.api}_Queue_ServicePendingGpuOperations")
    return function(numOperations=operations, timeout=timeout, **rig.queue)


@pytest.mark.parametrize("api", ["VK", "D3D12"])
def test_the_service_thread_blocks_until_the_session_ends(machine, api):
    rig = Rig(machine, api).start()
    with ThreadPoolExecutor() as pool:
        started = threading.Event()
        serving = pool.submit(lambda: started.set() or service(rig, 0, FOREVER))
        started.wait()
        rig.one_pass()
        assert not serving.done()
        rig.call("EndSession")
        assert (status(serving.result(30)), serving.result().timeoutExpired) == ("SUCCESS", False)
    assert status(service(rig, 0, FOREVER)) == "SUCCESS"
    assert rules(machine) == []


def test_operations_can_be_serviced_by_count(machine):
    rig = Rig(machine).start()
    rig.one_pass()
    assert [service(rig, 1, 1).timeoutExpired for _ in range(3)] == [False, False, True]


def test_servicing_needs_a_session(machine):
    assert (status(service(Rig(machine), 1, 10)), rules(machine)) == ("INVALID_OBJECT_STATE", ["NVPW-NO-SESSION"])
