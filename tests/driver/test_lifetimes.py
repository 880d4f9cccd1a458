"""What belongs to the machine, to a process, and to one test."""

import ctypes

import pytest

from fakeperf import Machine
from fakeperf.driver.clock import Clock
from fakeperf.driver.gpu import Gpu, Lease
from fakeperf.model.script import Script
from fakeperf.nvpw import client
from tests.driver.renderer import Queue, device_handle, list_devices
from tests.nvpw.sampler.rig import Sampler
from tests.support import rules, status


@pytest.fixture
def machine():
    with Machine(["rtx3090", "rtx4090", "rx6800xt"], violations="ignore", drop_ins=False) as made:
        yield made


def samples_in_one_poll(sampler):
    before = len(sampler.triggers())
    sampler.decode()
    return len(sampler.triggers()) - before


@pytest.mark.parametrize("steer", [lambda clock: clock.advance(1), lambda clock: clock.set_poll_step(0.002)])
def test_the_clock_goes_back_to_how_a_test_found_it(machine, steer):
    machine.clock.set_poll_step(0.005)
    clock, start = machine.clock, machine.clock.now_ns
    with machine.scope():
        steer(clock)
    with machine.scope():
        assert clock.now_ns == start
        assert samples_in_one_poll(Sampler(machine, samples=64).start()) == 5


def test_a_sampler_that_outlives_a_test_gets_each_tests_own_time(machine):
    sampler, counts = Sampler(machine, samples=64).start(), []
    for seconds in (0.007, 0.003, 0.003):
        with machine.scope():
            machine.clock.advance(seconds)
            counts.append(samples_in_one_poll(sampler))
    assert counts == [7, 3, 3]


def test_an_nvpm_context_that_outlives_a_test_samples_in_the_next(machine):
    pm, cycles = machine.binding("libNVPerfSDK.so"), []
    pm.NVPMInit()
    pm.NVPMAddCounterByName("gpu_idle")
    for _ in range(2):
        with machine.scope():
            pm.NVPMSample(None, None)
            pm.NVPMGetCounterValueByName("gpu_idle", 0, ctypes.c_uint64(), counted := ctypes.c_uint64())
            cycles.append(counted.value)
    assert cycles[0] == cycles[1] > 0


def test_submissions_and_recordings_end_with_their_test_and_a_wider_fixtures_stay(machine):
    queue = Queue(machine)
    queue.record(0x5000, ["static"])
    with machine.scope():
        queue.record(0x5100, ["first test"])
        machine.submit(client.QUEUE, [0x5000])
    for _ in range(2):
        with machine.scope(), queue.session():
            queue.run()
        assert list(queue.instructions()) == ["static"]


def test_placements_and_locked_clocks_end_with_their_test(machine):
    list_devices(machine, "D3D12", count=0)
    nv = machine.binding()
    unlocked = nv.Device_GetClockStatus().clockStatus
    with machine.scope():
        machine.place(device_handle(0), 1)
        nv.Device_SetClockSetting(clockSetting=2)
    assert (list_devices(machine, "D3D12"), nv.Device_GetClockStatus().clockStatus) == (["GA102"], unlocked)


def test_a_lost_gpu_is_lost_to_every_api_until_the_test_ends(machine):
    pm = machine.binding("libNVPerfSDK.so").unchecked
    pm.NVPMInit()
    with machine.scope():
        machine.fault("device-lost", nth=1)
        queue = Queue(machine)
        with queue.session():
            assert status(queue.nv.unchecked.VK_Profiler_Queue_BeginPass(queue=client.QUEUE)) == "ERROR"
        assert pm.NVPMSample(None, None) == "NVPM_ERROR_INTERNAL"
        with queue.session():
            queue.run((0x5000, ["after the reset"]))
        assert rules(machine) == []
    assert pm.NVPMSample(None, None) == "NVPM_OK"


def test_a_fork_copies_nothing_that_belongs_to_the_machine_or_the_test(machine, monkeypatch):
    Sampler(machine).start()
    Queue(machine, gpu=1).begin_session()
    machine.binding("libNVPerfSDK.so").NVPMInit()
    machine.binding("libGPUPerfAPIGL.so").GpaOpenContext(1, 0, ctypes.c_void_p())
    for kind in (Clock, Gpu, Lease, Script):
        monkeypatch.setattr(kind, "__reduce_ex__", lambda self, _: pytest.fail(f"copied {self}"))
    child = machine._emulator.own_process.fork()
    assert (child.sessions, child.states.keys()) == ({}, machine._emulator.own_process.states.keys())
    assert [gpu.lease.is_free() for gpu in child.computer.gpus] == [False, False, True]
