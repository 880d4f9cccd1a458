import ctypes
import math

import pytest

from fakeperf import Machine, SettingError
from tests.nvpm.client import Client
from tests.support import NVIDIA_DEVICES, rules


def everything(pm, objects=1):
    names = pm.names()
    pm.add(*names)
    pm.AllocObjects(objects)
    pm.experiment(range(objects))
    return [{name: pm.read_as_its_type(name, number) for name in names} for number in range(objects)]


def bottleneck(pm, read):
    name = ctypes.create_string_buffer(64)
    assert pm.GetGPUBottleneckName(read["GPU Bottleneck"][0], name) == "OK"
    return name.value.decode()


@pytest.mark.parametrize("generation", ["flat", "table"])
@pytest.mark.parametrize("device", NVIDIA_DEVICES, ids=lambda device: device.name)
def test_seeded_counters_agree_with_each_other(device, generation):
    with Machine(device.name) as machine:
        pm = Client(generation)
        pm.start()
        for number, read in enumerate(everything(pm, objects=4)):
            value = {name: pair[0] for name, pair in read.items()}
            assert value["gpu_busy"] + value["gpu_idle"] == read["gpu_busy"][1] > 0
            for access in ("global_load", "local_load", "local_store"):
                lookups = f"l1_{access}_transactions"
                assert value[f"{lookups}_hit"] + value[f"{lookups}_miss"] == value[lookups]
                assert read[f"l1_{access}_hitrate"] == (value[f"{lookups}_hit"], value[lookups])
                assert value[f"l1_{access}_bytes"] == 32 * value[lookups]
            ratios = [name for name in read if any(word in name for word in ("_busy", "_waits_", "rate", " SOL"))]
            assert [name for name in ratios if read[name][0] > read[name][1]] == []
            units = {name: count for name, count in value.items() if name.endswith(" Bottleneck") and "GPU" not in name}
            assert units[f"{bottleneck(pm, read)} Bottleneck"] == max(units.values())
            for name in ("gpu_idle", "SHD Bottleneck", "OGL FPS"):
                assert value[name] == machine.expected(number, name, catalog=f"nvpm-{generation}")
        pm.Shutdown()


def test_counters_follow_declared_work(machine, pm):
    machine.work(0, vertices=300, pixels=5e9, instructions=7, bytes_read=4096, l2_hit_rate=0.75, duration=0.02)
    (read,) = everything(pm)
    exact = ("vertex_count", "triangle_count", "shaded_pixel_count", "sm_inst_executed", "l2_read_bytes_mem")
    assert [read[name][0] for name in (*exact, "OGL frame time", "D3D FPS")] == [300, 100, 5e9, 7, 4096, 20, 50]
    assert read["l2_hitrate"][0] / read["l2_hitrate"][1] == 0.75
    assert read["gpu_idle"][1] == 0.02 * 1695e6


@pytest.mark.parametrize(("shape", "unit"), [("compute-bound", "SHD"), ("memory-bound", "FB"), ("copy", "FB")])
def test_the_shape_of_the_work_decides_the_bottleneck(machine, pm, shape, unit):
    machine.work(0, shape)
    assert bottleneck(pm, everything(pm)[0]) == unit


def test_passes_grow_with_the_units_examined(pm):
    counts = []
    for name in ("gpu_idle", "FB SOL", "FB Bottleneck", "TEX SOL", "GPU Bottleneck"):
        pm.add(name)
        counts.append(pm.experiment())
    assert counts == [1, 2, 2, 3, {"flat": 9, "table": 11}[pm.generation]]


def test_an_object_adds_up_and_one_never_drawn_reads_zero(machine, pm):
    machine.work("*", vertices=30)
    pm.add("vertex_count")
    pm.AllocObjects(3)
    pm.experiment([2, 1, 2])
    assert [pm.read("vertex_count", number)[0] for number in range(3)] == [0, 30, 60]
    assert machine.expected(2, "vertex_count") == 60


def test_related_counters_follow_a_pin(machine, pm):
    machine.pin(0, "OGL vertex count", 3 * 2**53 + 3)
    machine.pin(0, "gpu_idle", 0)
    machine.pin(0, "l1_global_load_bytes", 3200)
    machine.pin(0, "l1_global_load_transactions_miss", 25)
    machine.pin(0, "TEX Bottleneck", 100)
    (read,) = everything(pm)
    assert (read["vertex_count"][0], read["triangle_count"][0]) == (3 * 2**53 + 3, 2**53 + 1)
    assert read["gpu_busy"][0] == read["gpu_busy"][1]
    assert (read["l1_hitrate"], bottleneck(pm, read)) == ((75, 100), "TEX")


def test_pinning_the_bottleneck_makes_its_unit_the_highest(machine, pm):
    machine.pin(0, "GPU Bottleneck", 4)
    machine.pin(1, "GPU Bottleneck", 77)
    first, second = everything(pm, objects=2)
    units = [name for name in first if name.endswith(" Bottleneck") and "GPU" not in name]
    assert max(units, key=first.get) == f"{bottleneck(pm, first)} Bottleneck" == units[4]
    assert pm.GetGPUBottleneckName(second["GPU Bottleneck"][0], ctypes.create_string_buffer(64)) == "INVALID_PARAMETER"


def test_pins_that_cannot_hold_are_refused(machine, pm):
    for value in (0.5, math.nan):
        with pytest.raises(SettingError, match="whole number"):
            machine.pin(0, "vertex_count", value)
    machine.pin(0, "vertex_count", 3)
    with pytest.raises(SettingError, match="conflicts"):
        machine.pin(0, "OGL vertex count", 6)
    machine.pin("*", "OGL vertex count", 6)
    pm.add("vertex_count")
    pm.experiment()
    assert (pm.read("vertex_count"), rules(machine)) == ("INVALID_PARAMETER", ["SCENARIO-PIN-CONFLICT"])


def test_a_pin_that_no_collected_counter_shows_is_reported(machine, pm):
    machine.pin(0, "vertex_count", 3)
    machine.pin(0, "sm_inst_executed", 3)
    pm.add("triangle_count")
    pm.experiment()
    assert (pm.read("triangle_count")[0], pm.Shutdown()) == (1, "OK")
    machine.close()
    assert [violation.message for violation in machine.violations] == [
        'the pin "sm_inst_executed" = 3 in "0" never applied'
    ]
