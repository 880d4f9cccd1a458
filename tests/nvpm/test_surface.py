import ctypes
from ctypes import c_double, c_float, c_int32, c_uint8, c_uint32, c_uint64

import pytest

from fakeperf import Machine
from fakeperf.abi.layout import LLP64, LP64
from fakeperf.binding import buffer
from tests.nvpm.client import Client, EnumFunc
from tests.support import ON_WINDOWS, errors, rules


def test_the_catalog_is_coherent(machine, pm):
    names = pm.names()
    assert {"gpu_idle", "OGL FPS", "D3D frame time", "GPU Bottleneck", "SHD SOL"} <= set(names)
    assert len({name.lower() for name in names}) == len(names)
    for number, name in enumerate(names):
        text, length = ctypes.create_string_buffer(128), c_uint32(128)
        assert pm.GetCounterName(number, text, length) == "OK"
        assert (text.value.decode(), length.value, pm.number(name)) == (name, len(name) + 1, number)
        assert pm.GetCounterDescription(number, text, c_uint32(128)) == "OK"
        assert text.value.endswith(b".")
    assert rules(machine) == []
    assert pm.GetCounterName(len(names), None, c_uint32()) == "INVALID_COUNTER"
    assert rules(machine) == ["NVPM-INVALID-COUNTER"]


def test_the_flat_count_matches_the_enumeration(flat):
    count = c_uint32()
    assert flat.GetNumCounters(count) == "OK"
    assert count.value == len(flat.names())


def test_strings_give_their_length_and_leave_a_short_buffer_alone(machine, pm):
    number, text, length = pm.number("gpu_idle"), ctypes.create_string_buffer(b"kept"), c_uint32()
    assert (pm.GetCounterName(number, None, length), length.value) == ("OK", 9)
    length.value = 5
    assert (pm.GetCounterName(number, text, length), length.value, text.value) == ("STRING_TOO_SMALL", 9, b"kept")
    assert rules(machine) == []


def test_an_unknown_name_is_an_ordinary_no_and_the_extended_error(machine, pm):
    error, rate = c_int32(-1), c_float()
    assert (pm.SetWarningLevel(2), pm.GetExtendedError(error), error.value) == ("OK", "OK", 0)
    assert (pm.GetCounterClockRate("gpu_idle", rate), rate.value) == ("OK", 1695)
    assert pm.AddCounterByName("GPU_IDLE") == pm.GetCounterClockRate("x", rate) == "COUNTER_NOT_FOUND"
    pm.GetExtendedError(error)
    assert error.value == {"flat": 18, "table": 13}[pm.generation]
    assert rules(machine) == []


def test_attributes(pm):
    def attribute(name, which):
        value = c_uint64()
        result = pm.GetCounterAttribute(pm.number(name), which, value)
        return value.value if result == "OK" else result

    assert [attribute(name, 0) for name in ("gpu_idle", "OGL FPS", "D3D FPS", "FB SOL")] == [0, 1, 2, 3]
    assert [attribute(name, 1) for name in ("gpu_idle", "FB SOL", "vertex_count", "GPU Bottleneck")] == [0, 0, 1, 1]
    last = {"flat": 3, "table": 4}[pm.generation]
    assert (attribute("FB SOL", last), attribute("FB SOL", last + 1)) == (100, "INVALID_PARAMETER")


def test_counters_are_added_and_removed_all_or_none(machine, pm):
    first, second, third = map(pm.number, ("gpu_idle", "gpu_busy", "vertex_count"))
    assert pm.AddCounters(2, (c_uint32 * 2)(first, 9999)) == "INVALID_COUNTER"
    assert pm.sample() == []
    assert (pm.AddCounters(2, (c_uint32 * 2)(first, second)), pm.AddCounter(third)) == ("OK", "OK")
    assert pm.AddCounter(third) == {"flat": "OK", "table": "WARNING_DUPLICATE"}[pm.generation]
    assert (pm.RemoveCounter(second), len(pm.sample())) == ("OK", 2)
    assert (pm.RemoveCounters(2, (c_uint32 * 2)(first, second)), len(pm.sample())) == ("COUNTER_NOT_ENABLED", 2)
    assert (pm.RemoveCounters(1, (c_uint32 * 1)(first)), len(pm.sample())) == ("OK", 1)
    value = c_uint64()
    assert (pm.GetCounterValue(third, 0, value, c_uint64()), value.value) == ("OK", pm.read("vertex_count")[0])
    assert (pm.RemoveAllCounters(), pm.sample()) == ("OK", [])


@pytest.mark.parametrize("generation", ["flat", "table"])
@pytest.mark.parametrize("door", ["python", "same process"])
def test_a_callback_may_call_in_again(machine, generation, door):
    pm = Client(generation, machine.cdll if door == "python" else ctypes.CDLL)
    pm.start()
    results = []

    def add_busy_counters(number, name):
        if name.endswith(b"_busy"):
            results.append(pm.AddCounter(number))
        return len(results) == 3

    assert pm.EnumCounters(EnumFunc(add_busy_counters)) == {"flat": "OK", "table": "WARNING_ENDED_EARLY"}[generation]
    assert (results, len(pm.sample()), rules(machine)) == (["OK"] * 3, 3, [])
    assert (pm.EnumCounters(None), rules(machine)) == ("BAD_ENUMERATOR", ["NVPM-BAD-ENUMERATOR"])


def test_the_table_is_the_only_export(machine, table):
    assert (table.table.struct_size, hasattr(table.binding.library, "NVPMInit")) == (
        8 * (42 if ON_WINDOWS else 38),
        False,
    )
    assert table.binding.NVPMGetExportTable(buffer(16), ctypes.c_void_p()) == "NVPM_ERROR_INVALID_PARAMETER"
    assert rules(machine) == []


def test_the_tables_callbacks(table):
    seen = set()
    with_data = ctypes.CFUNCTYPE(ctypes.c_int, c_uint32, ctypes.c_char_p, ctypes.c_void_p)
    assert table.EnumCountersByContextUserData(with_data(lambda _, name, data: seen.add(data) or 0), 2**40) == "OK"
    assert seen == {2**40}
    assert table.RegisterNewDataProviderCallback(ctypes.CFUNCTYPE(c_uint64)(lambda: 0)) == "OK"
    assert table.RegisterNewDataProviderCallback(None) == "INVALID_PARAMETER"


def test_contexts_are_apart_and_each_new_handle_takes_the_next_gpu():
    with Machine(["rtx3090", "rtx4090"], violations="ignore") as machine:
        first, second, handle, rate = Client("table"), Client("table"), c_uint64(), c_float()
        first.start()
        assert second.CreateContextFromCudaContext(2, handle) == "OK"
        second.context = handle.value
        second.GetCounterClockRate("gpu_idle", rate)
        assert rate.value == 2520
        first.add("gpu_idle")
        assert (first.begin(), second.sample()) == (1, [])
        assert (first.DestroyContext(), first.EndExperiment()) == ("OK", "INVALID_CONTEXT")
        assert first.create(0) == "INVALID_PARAMETER"
        assert errors(machine) == ["NVPM-EXPERIMENT-LEFT-OPEN", "HANDLE-DESTROYED", "NVPM-INVALID-PARAMETER"]


@pytest.mark.parametrize("kind", ["D3D9Device", "D3D10Device", "D3D11Device", "D3D11Device1"])
def test_a_direct3d_device_gets_a_context_on_its_gpu(machine, kind):
    surface, context = machine._doors.surface("NvPmApi.Core.dll"), ctypes.c_uint64()
    slots = [
        model for model in (LP64, LLP64) if f"CreateContextFrom{kind}" in surface.abi.layout("NvPmApi", model).fields
    ]
    assert slots == [LLP64]
    pm, name = Client("table", machine.cdll), f"NVPMCreateContextFrom{kind}"
    pm.start()
    create = pm.binding.wrap(name, machine.cdll("NvPmApi.Core.dll")._thunks.address(name))
    assert (create(0x1234, context), bool(context.value)) == ("NVPM_OK", True)
    machine.place(0x5678, "rx6800xt")
    assert create(0x5678, context) == "NVPM_ERROR_GPU_UNSUPPORTED"


def test_typed_getters_insist_on_the_type(machine, table):
    machine.pin(0, "l2_hitrate", 2.5)
    machine.pin(0, "vertex_count", 2**63 + 1)
    table.add("l2_hitrate", "vertex_count")
    table.experiment()
    rate, count = table.number("l2_hitrate"), table.number("vertex_count")
    real, whole, cycles, overflow = c_double(), c_uint64(), c_uint64(), c_uint8(9)
    assert table.GetCounterValueFloat64(rate, 0, real, cycles, overflow) == "OK"
    assert table.GetCounterValueUint64(count, 0, whole, cycles, None) == "OK"
    assert (real.value, whole.value, overflow.value, rules(machine)) == (2.5, 2**63 + 1, 0, [])
    assert table.GetCounterValueUint64(rate, 0, whole, cycles, overflow) == "INCORRECT_VALUE_TYPE"
    assert table.GetCounterValueFloat64(count, 0, real, cycles, overflow) == "INCORRECT_VALUE_TYPE"
    assert set(rules(machine)) == {"NVPM-WRONG-VALUE-TYPE"}
