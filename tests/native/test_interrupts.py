"""What a signal handler raises reaches the client, and nothing that a client keeps can crash it."""

import ctypes
import gc
import signal
import threading

import pytest

from fakeperf import Machine
from fakeperf.nvpw import client
from tests.support import NVPW_NAME, only_linux


@pytest.fixture
def alarm():
    previous = signal.getsignal(signal.SIGVTALRM), signal.getsignal(signal.SIGUSR1)

    def arm(number, kind):
        def handler(*_):
            fired.append(True)
            raise kind

        signal.signal(number, handler)
        return (fired := [])

    yield arm
    signal.signal(signal.SIGVTALRM, previous[0])
    signal.signal(signal.SIGUSR1, previous[1])


@only_linux("timers that signal")
@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError])
@pytest.mark.parametrize("door", [Machine.cdll, lambda _: ctypes.CDLL(NVPW_NAME)], ids=["cdll", "drop-in"])
def test_it_stops_a_polling_loop_wherever_it_strikes(machine, alarm, door, kind):
    call, params = door(machine).NVPW_InitializeHost, (ctypes.c_size_t * 2)(16)

    def poll(fired):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
        while not fired:
            call(params)

    call(params)
    for _ in range(100):
        with pytest.raises(kind):
            poll(alarm(signal.SIGVTALRM, kind))
    assert (call(params), machine.crash) == (0, None)


@only_linux("SIGUSR1")
def test_it_ends_a_call_that_would_block_for_ever(machine, nv, alarm):
    client.start_vulkan(nv)
    alarm(signal.SIGUSR1, TimeoutError)
    with client.vulkan_session(nv):
        timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGUSR1])
        timer.start()
        with pytest.raises(TimeoutError):
            nv.VK_Queue_ServicePendingGpuOperations(queue=client.QUEUE, timeout=0xFFFF_FFFF)
        timer.join()
    assert machine.violations == []


def test_a_function_pointer_outlives_its_machine_and_memory_does_not_grow():
    addresses = set()
    gc.freeze()  # Or each collection would walk all that earlier tests have left.
    for _ in range(20):
        with Machine(drop_ins=False) as machine:
            addresses.add(address := machine.binding().NVPA_GetProcAddress("NVPW_InitializeHost"))
        del machine
        gc.collect()
        assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(address)((ctypes.c_size_t * 2)(16)) == 5
    gc.unfreeze()
    assert len(addresses) < 5
