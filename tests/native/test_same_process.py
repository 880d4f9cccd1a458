import ctypes
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from fakeperf import Binding, Machine
from fakeperf.binding import text
from fakeperf.nvpw import client
from fakeperf.nvpw.tables import nvpw_abi
from tests.support import NVPW_NAME, native, only_linux, rules, status


def drop_in():
    return Binding(ctypes.CDLL(NVPW_NAME), nvpw_abi(), check=False)


def test_what_an_earlier_machine_gave_out_is_stale_but_safe():
    with Machine(violations="ignore"):
        nv = drop_in()
        client.start_vulkan(nv)
        name, builder = (
            nv.Device_GetNames().pChipName,
            nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder,
        )
        destroy = nv.wrap("NVPW_CounterDataBuilder_Destroy", nv.NVPA_GetProcAddress("NVPW_CounterDataBuilder_Destroy"))
    assert status(destroy(pCounterDataBuilder=builder)) == "FUNCTION_NOT_FOUND"
    with Machine(violations="ignore") as later:
        assert (status(destroy(pCounterDataBuilder=builder)), text(name)) == ("INVALID_ARGUMENT", "GA102")
    assert rules(later) == ["HANDLE-STALE"]


def test_the_innermost_machine_answers(machine):
    with Machine() as inner:
        drop_in().InitializeHost()
    drop_in().InitializeTarget()
    assert (list(inner.calls), list(machine.calls)) == (["NVPW_InitializeHost"], ["NVPW_InitializeTarget"])


def test_a_function_that_the_machines_version_lacks_is_a_violation(machine):
    with Machine(nvpw="cuda-12.4", violations="ignore") as older:
        assert status(drop_in().D3D12_LoadDriver()) == "FUNCTION_NOT_FOUND"
    assert rules(older) == ["LOAD-WRONG-VERSION"]


def test_the_python_door_is_like_a_cdll(machine):
    library = machine.cdll("/any/folder/libnvperf_target.so")
    library.NVPA_GetProcAddress.restype = ctypes.c_void_p
    assert (
        library.NVPA_GetProcAddress(b"NVPW_InitializeHost")
        == ctypes.cast(library.NVPW_InitializeHost, ctypes.c_void_p).value
    )
    with pytest.raises(AttributeError, match="undefined symbol: NVPW_Nothing"):
        library["NVPW_Nothing"]


@pytest.mark.parametrize("door", [lambda machine: drop_in(), lambda machine: machine.binding().unchecked])
def test_a_violation_has_its_python_caller(machine, door):
    door(machine).VK_Profiler_Queue_EndPass(queue=1)
    assert machine.violations[0].caller == (
        __file__,
        test_a_violation_has_its_python_caller.__code__.co_firstlineno + 2,
    )


def test_a_destructor_can_call_while_an_exception_is_on_its_way(machine):
    gpa = ctypes.CDLL(native("libGPUPerfAPIVK.so"))
    new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(("PyCapsule_New", ctypes.pythonapi))
    gpa.GpaInitialize(0)
    with pytest.raises(ZeroDivisionError):
        print(new_capsule(1, None, gpa.GpaDestroy), 1 / 0)
    assert [(call.function, call.status) for call in machine.trace[1:]] == [("GpaDestroy", "kGpaStatusOk")]


def test_eight_threads(machine, nv):
    def churn(_):
        made = [nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder for _ in range(50)]
        return {status(nv.CounterDataBuilder_Destroy(pCounterDataBuilder=handle)) for handle in made}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(churn, range(8))) == [{"SUCCESS"}] * 8
    assert machine.calls.total() == 800


@only_linux("fork")
@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_fork_keeps_host_objects_and_its_violations_reach_the_test(machine, nv):
    client.start_vulkan(nv)
    builder = nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder
    machine.fail("NVPW_InitializeHost", "NVPA_STATUS_ERROR")

    def child():
        assert status(nv.InitializeHost()) == "ERROR"
        assert status(nv.CounterDataBuilder_Destroy(pCounterDataBuilder=builder)) == "SUCCESS"
        assert status(nv.VK_Profiler_Queue_EndSession(queue=client.QUEUE)) == "INVALID_OBJECT_STATE"
        assert (
            status(nv.VK_Profiler_Queue_BeginSession(device=1, queue=1, maxRangesPerPass=1)) == "RESOURCE_UNAVAILABLE"
        )
        nv.CounterDataBuilder_Create(pChipName="GA102")

    with client.vulkan_session(nv):
        process = multiprocessing.get_context("fork").Process(target=child)
        process.start()
        process.join()
    nv.CounterDataBuilder_Destroy(pCounterDataBuilder=builder)
    machine.close()
    assert (process.exitcode, rules(machine)) == (0, ["NVPW-NO-SESSION", "HANDLE-LEAKED"])
    assert {violation.pid for violation in machine.violations} == {process.pid} != {os.getpid()}
