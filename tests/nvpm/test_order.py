from ctypes import c_uint32, c_uint64

import pytest

from fakeperf.nvpm.tables import nvpm_abi
from tests.support import rules

STATE_MACHINE = ("NOT_IN_EXPERIMENT", "EXPERIMENT_RUNNING", "NOT_IN_PASS", "IN_PASS", "NOT_IN_OBJECT", "IN_OBJECT")
STEPS = {
    "experiment": lambda pm: pm.BeginExperiment(c_uint32()),
    "/experiment": lambda pm: pm.EndExperiment(),
    "pass": lambda pm, index: pm.BeginPass(index),
    "/pass": lambda pm, index: pm.EndPass(index),
    "object": lambda pm, number: pm.BeginObject(number),
    "/object": lambda pm, number: pm.EndObject(number),
    "add": lambda pm: pm.AddCounterByName("gpu_idle"),
    "remove": lambda pm: pm.RemoveCounterByName("gpu_idle"),
    "clear": lambda pm: pm.RemoveAllCounters(),
    "alloc": lambda pm, count: pm.AllocObjects(count),
    "delete": lambda pm: pm.DeleteObjects(),
    "sample": lambda pm: pm.Sample(None, c_uint32()),
    "read": lambda pm, number: pm.GetCounterValueByName("FB SOL", number, c_uint64(), c_uint64()),
    "read-other": lambda pm: pm.GetCounterValueByName("gpu_idle", 0, c_uint64(), c_uint64()),
    "init": lambda pm: pm.Init(),
    "shutdown": lambda pm: pm.Shutdown(),
}
WHOLE = "experiment pass:0 /pass:0 pass:1 /pass:1"


def perform(pm, script):
    """Runs the steps on an experiment of two passes and two objects."""
    pm.add("FB SOL")
    assert pm.AllocObjects(2) == "OK"
    steps = (step.split(":") for step in script.split())
    return [STEPS[name](pm, *map(int, arguments)) for name, *arguments in steps]


@pytest.mark.parametrize(
    ("script", "result"),
    [
        ("init", "ALREADY_INITIALIZED"),
        ("shutdown add", "NOT_INITIALIZED"),
        ("shutdown shutdown", "NOT_INITIALIZED"),
        *((step, "NOT_IN_EXPERIMENT") for step in ("/experiment", "pass:0", "/pass:0", "object:0", "/object:0")),
        *((f"experiment {step}", "NOT_IN_PASS") for step in ("/pass:0", "object:0", "/object:0")),
        *(
            (f"experiment {step}", "EXPERIMENT_RUNNING")
            for step in ("add", "clear", "alloc:3", "delete", "pass:0 sample", "experiment", "pass:0 object:0 remove")
        ),
        ("experiment pass:1", "INVALID_PASS"),
        ("experiment pass:-1", "INVALID_PASS"),
        ("experiment pass:0 /pass:0 pass:0", "INVALID_PASS"),
        ("experiment pass:0 /pass:1", "INVALID_PASS"),
        (f"{WHOLE} pass:2", "INVALID_PASS"),
        ("experiment pass:0 pass:1", "IN_PASS"),
        ("experiment pass:0 object:0 pass:1", "IN_PASS"),
        ("experiment pass:0 object:0 object:1", "IN_OBJECT"),
        ("experiment pass:0 /object:0", "NOT_IN_OBJECT"),
        ("experiment pass:0 object:2", "INVALID_OBJECT"),
        ("experiment pass:0 object:-1", "INVALID_OBJECT"),
        ("experiment pass:0 object:0 /object:1", "INVALID_OBJECT"),
        ("delete experiment pass:0 object:1", "INVALID_OBJECT"),
        (f"{WHOLE} /experiment read:2", "INVALID_OBJECT"),
        ("experiment pass:0 /pass:0 /experiment", "EXPERIMENT_INCOMPLETE"),
        (f"{WHOLE} read:0", "EXPERIMENT_INCOMPLETE"),
        ("read:0", "EXPERIMENT_NOT_RUN"),
        (f"{WHOLE} /experiment add read-other", "EXPERIMENT_NOT_RUN"),
        (f"{WHOLE} /experiment delete read:0", "EXPERIMENT_NOT_RUN"),
        (f"{WHOLE} /experiment read-other", "COUNTER_NOT_ENABLED"),
        ("remove", "COUNTER_NOT_ENABLED"),
        ("alloc:0", "INVALID_PARAMETER"),
    ],
)
def test_a_wrong_order_gets_the_result_named_for_it(machine, pm, script, result):
    *before, last = perform(pm, script)
    assert set(before) <= {"OK"}
    assert last == ("STATE_MACHINE" if pm.generation == "table" and result in STATE_MACHINE else result)
    assert rules(machine) == ["NVPM-" + result.replace("_", "-")]


@pytest.mark.parametrize(
    ("script", "rule"),
    [
        ("experiment pass:0 object:0 /pass:0 pass:1 /pass:1 /experiment read:0", "OBJECT-OPEN-AT-END-PASS"),
        ("experiment pass:0 /pass:0 pass:1 /experiment read:0", "PASS-OPEN-AT-END-EXPERIMENT"),
        ("experiment pass:0 /pass:0 pass:1 object:1 /object:1 /pass:1 /experiment", "OBJECTS-DIFFER"),
        ("experiment shutdown init", "EXPERIMENT-LEFT-OPEN"),
        ("clear experiment pass:0 /pass:0 /experiment", "NO-COUNTERS"),
        ("sample", "EXPERIMENT-COUNTER-SAMPLED"),
    ],
)
def test_what_the_library_tidies_is_a_violation(machine, pm, script, rule):
    assert set(perform(pm, script)) == {"OK"}
    assert rules(machine) == [f"NVPM-{rule}"]


def test_an_experiment_that_ended_early_has_no_results_and_another_can_follow(pm):
    assert perform(pm, "experiment /experiment read:0")[1:] == ["EXPERIMENT_INCOMPLETE"] * 2
    assert pm.experiment() == 2
    assert pm.read("FB SOL")[1] == 100


def test_what_is_left_at_the_end_is_reported(machine, pm):
    perform(pm, "experiment")
    machine.close()
    assert rules(machine) == ["NVPM-EXPERIMENT-LEFT-OPEN", "HANDLE-LEAKED"]


def test_the_generations_number_their_results_as_their_headers_do():
    flat, table = (nvpm_abi(generation).enums["NVPMRESULT"] for generation in ("flat", "table"))
    assert [flat[f"NVPM_ERROR_{name}"] for name in ("EXPERIMENT_INCOMPLETE", "IN_OBJECT", "INTERNAL")] == [10, 15, 22]
    assert [table[f"NVPM_ERROR_{name}"] for name in ("EXPERIMENT_INCOMPLETE", "STATE_MACHINE")] == [9, 16]
    assert flat["NVPM_FAILURE_DISABLED"] == table["NVPM_FAILURE_DISABLED"] == -5
