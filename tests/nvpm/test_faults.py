import os
from ctypes import c_uint32

import pytest

from fakeperf import Machine, StatusError
from fakeperf.nvpw import client
from tests.nvpm.client import Client
from tests.support import errors, only_linux, rules


@pytest.mark.parametrize(
    ("preset", "flat_result", "table_result"),
    [
        ("no-permission", "FAILURE_DISABLED", "FAILURE_DISABLED"),
        ("old-driver", "DRIVER_MISMATCH", "DRIVER_MISMATCH"),
        *((preset, "FAILURE", "GPU_UNSUPPORTED") for preset in ("unsupported-gpu", "mig", "vgpu")),
    ],
)
def test_presets_that_keep_a_client_from_starting(machine, loaded, preset, flat_result, table_result):
    machine.fault(preset)
    assert loaded.start() == {"flat": flat_result, "table": table_result}[loaded.generation]
    assert rules(machine) == []


@pytest.mark.parametrize("device", ["none", "rx6800xt"])
def test_init_needs_an_nvidia_gpu(device):
    with Machine(device):
        assert Client("flat").Init() == Client("table").Init() == "FAILURE"


def test_one_status_has_each_generations_number(machine):
    machine.fail("NVPMInit", "NVPM_ERROR_INTERNAL")
    assert Client("flat").Init() == Client("table").Init() == "INTERNAL"


def test_a_missing_symbol_leaves_its_slot_null(machine):
    machine.fault("missing-symbol", function="NVPMSampleEx")
    table = Client("table").table
    assert (bool(table.Sample), bool(table.SampleEx)) == (True, False)


def test_an_experiment_holds_the_counters(machine, flat, table):
    flat.add("gpu_idle")
    table.add("gpu_idle")
    flat.begin()
    assert table.BeginExperiment(c_uint32()) == table.sample() == "FAILURE"
    assert (flat.BeginPass(0), flat.EndPass(0), flat.EndExperiment(), table.experiment()) == ("OK", "OK", "OK", 1)
    machine.fault("counters-busy")
    assert (flat.BeginExperiment(c_uint32()), rules(machine)) == ("FAILURE", [])


def test_presets_on_results(machine, pm):
    machine.fault("unschedulable-metric", metric="gpu_idle")
    machine.fault("results-late", polls=2)
    machine.fault("dropped-ranges", ranges=1)
    machine.fault("stalled-sampler", samples=1)
    assert pm.AddCounterByName("gpu_idle") == "INVALID_COUNTER"
    pm.add("gpu_busy")
    pm.AllocObjects(2)
    pm.experiment([0, 1])
    assert [pm.read("gpu_busy") for _ in range(2)] == ["EXPERIMENT_INCOMPLETE"] * 2
    assert (pm.read("gpu_busy")[0] > 0, pm.read("gpu_busy", 1)) == (True, (0, 0))
    assert [pm.sample()[0][1] > 0 for _ in range(3)] == [True, False, False]
    assert rules(machine) == []


def test_a_lost_device_stays_lost_and_its_experiment_can_be_ended(machine, pm):
    machine.fault("device-lost", nth=2)
    pm.add("FB SOL")
    pm.begin()
    assert (pm.BeginPass(0), pm.EndPass(0), pm.BeginPass(1), pm.BeginPass(1)) == ("OK", "OK", "INTERNAL", "INTERNAL")
    assert (pm.EndExperiment(), pm.Shutdown(), errors(machine)) == ("EXPERIMENT_INCOMPLETE", "OK", [])


def test_an_experiment_and_an_nvpw_session_exclude_each_other(machine, pm):
    nv = machine.binding()
    client.start_vulkan(nv)
    pm.add("gpu_idle")
    with client.vulkan_session(nv):
        assert pm.BeginExperiment(c_uint32()) == "FAILURE"
    pm.begin()
    with pytest.raises(StatusError, match="RESOURCE_UNAVAILABLE"), client.vulkan_session(nv):
        pass
    assert errors(machine) == []


@only_linux("fork")
def test_a_fork_keeps_the_counters_and_loses_the_experiment(machine, pm):
    pm.add("gpu_idle")
    pm.begin()
    if not (child := os.fork()):
        os._exit((pm.BeginPass(0) == "OK") + 2 * (pm.RemoveCounterByName("gpu_idle") != "OK"))
    assert (os.waitpid(child, 0)[1], pm.BeginPass(0)) == (0, "OK")
    assert rules(machine) == ["NVPM-NOT-IN-EXPERIMENT"]
