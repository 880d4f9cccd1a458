"""Names and amounts as people type them, faults that end, and the arguments in the trace."""

import ctypes
import subprocess

import pytest

from fakeperf import Machine, SettingError, ViolationError
from fakeperf.nvpw import client
from tests.native.children import python
from tests.support import rules, status

TIME, READ, HIT = "gpu__time_duration.sum", "dram__bytes_read.sum", "lts__t_sector_hit_rate"


def scenario(tmp_path, text):
    (tmp_path / "scenario.toml").write_text(text, encoding="utf-8")
    return Machine(scenario=tmp_path / "scenario.toml", drop_ins=False, violations="ignore")


@pytest.mark.parametrize(
    "ask", [lambda calls, name: calls[name], lambda calls, name: name in calls, lambda c, n: c.get(n)]
)
def test_a_mistyped_function_cannot_count_as_never_called(machine, ask):
    assert not any(
        ask(machine.calls, name) for name in ("NVPW_InitializeHost", "GPA_Initialize", "cuptiGetResultString")
    )
    with pytest.raises(KeyError, match='the nearest is "NVPW_InitializeHost"'):
        ask(machine.calls, "NVPW_InitialiseHost")
    with pytest.raises(KeyError, match=r'the nearest is "NVPW_\w+_EndSession"'):
        ask(machine.calls, "NVPW_EndSesion")


def test_names_match_in_any_letter_case(tmp_path):
    machine = scenario(
        tmp_path,
        """
        devices = ["RTX3090"]
        work = {range = "a", shape = "Idle"}
        fault = [{call = "NVPW_InitializeHost", status = "nvpa_status_error"}, {preset = "MIG", device = "Rtx3090"}]
        """,
    )
    nv = machine.binding().unchecked
    assert (status(nv.InitializeHost()), client.start_vulkan(nv)[1]) == ("ERROR", "GA102")
    assert (nv.Device_GetMigAttributes().isMigPartition, machine.expected("a", "smsp__inst_executed.sum")) == (1, 0)


@pytest.mark.parametrize(
    ("entry", "metric", "value"),
    [
        ('work = {range = "a", duration = "2ms"}', TIME, 2e6),
        ('work = {range = "a", duration = " 1.5 µs"}', TIME, 1500),
        ('work = {range = "a", l2_hit_rate = "75%"}', f"{HIT}.pct", 75),
        ('work = {range = "a", bytes_read = "64 MiB"}', READ, 64 << 20),
        ('work = {range = "a", bytes_read = "1.6mb"}', READ, 1_600_000),
        ('work = {range = "a", instructions = "5e9"}', "smsp__inst_executed.sum", 5e9),
        (f'pin = {{range = "a", metric = "{TIME}", value = "2 ms"}}', TIME, 2e6),
        (f'pin = {{range = "a", metric = "{READ}", value = "1 KiB"}}', READ, 1024),
        (f'pin = {{range = "a", metric = "{HIT}.pct", value = "75%"}}', f"{HIT}.pct", 75),
        (f'pin = {{range = "a", metric = "{HIT}.ratio", value = "75%"}}', f"{HIT}.ratio", 0.75),
        ('pin = {range = 1, metric = "GPUTime", value = "2ms"}', "GPUTime", 2e6),
    ],
)
def test_amounts_are_read_with_their_units(tmp_path, entry, metric, value):
    assert scenario(tmp_path, entry).expected(1 if metric == "GPUTime" else "a", metric) == pytest.approx(
        value, rel=1e-6
    )


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ('work = {range = "a", duration = "2 MiB"}', "followed by s, ms"),
        ('work = {range = "a", instructions = "1,000"}', "a comma could mean"),
        ('work = {range = "a", bytes_read = "0.3 B"}', "whole number"),
        ('work = {range = "a", l2_hit_rate = "150%"}', "from 0 to 1"),
        (f'pin = {{range = "a", metric = "{TIME}", value = "5%"}}', "followed by s, ms"),
        ('work = {range = "a", duration = true}', "not True"),
        (f'pin = {{range = "a", metric = "{TIME}", value = true}}', "not True"),
        ("clock = {poll_step = true}", "not by True"),
        ('fault = {preset = "mig", device = true}', '"True"'),
        ('fault = {preset = "mig", chance = true}', "not True"),
        ('fault = {call = "NVPW_InitializeHost", status = true}', '"True"'),
        ("format = true", "format True"),
        ("seed = true", "not True"),
        ("allow = [true]", "not True"),
    ],
)
def test_what_is_no_such_amount_is_refused(tmp_path, entry, words):
    with pytest.raises(SettingError, match=words):
        scenario(tmp_path, entry)


def test_a_scenario_and_the_machine_both_allow(tmp_path):
    (tmp_path / "scenario.toml").write_text('allow = "NVPW-NO-SESSION"')
    with Machine(scenario=tmp_path / "scenario.toml", allow=["ARG-NULL-POINTER"]) as machine:
        machine.binding().unchecked.VK_Profiler_Queue_EndPass(queue=1)
        machine.cdll().NVPW_GetDeviceCount(None)
    assert [violation.allowed for violation in machine.violations] == [True, True]


def test_a_fault_ends_with_its_block_and_is_still_reported_if_it_never_struck(machine):
    nv = machine.binding().unchecked
    client.start_vulkan(nv)
    with machine.fail("NVPW_InitializeHost", 1), machine.fault("mig"), machine.fault("vgpu"):
        assert (status(nv.InitializeHost()), nv.Device_GetMigAttributes().isMigPartition) == ("ERROR", 1)
    assert (status(nv.InitializeHost()), nv.Device_GetMigAttributes().isMigPartition) == ("SUCCESS", 0)
    machine.close()
    assert [violation.message for violation in machine.violations] == ["the fault vgpu never applied"]


@pytest.mark.parametrize("door", ["cdll", "drop-in"])
def test_the_trace_has_each_calls_arguments_as_they_were_after_it(machine, nv, door):
    nv = machine.binding().unchecked if door == "cdll" else nv
    client.start_vulkan(nv)
    assert machine.trace[-1].arguments["pChipName"] == "GA102"
    name = ctypes.create_string_buffer(b"n" * 300)
    nv.VK_Profiler_CommandBuffer_PushRange(commandBuffer=0x50, pRangeName=name)
    name.value = b"refused"
    with machine.fail("*PushRange", 1):
        nv.VK_Profiler_CommandBuffer_PushRange(commandBuffer=0x50, pRangeName=name)
    name.value = b"overwritten"
    assert [(call.arguments["commandBuffer"], call.arguments["pRangeName"]) for call in machine.trace[-2:]] == [
        ("0x50", "n" * 300),
        ("0x50", "refused"),
    ]


def test_a_childs_calls_have_their_arguments_too(machine):
    subprocess.run(python("start(); call('Device_GetNames', 0, 0, 0)"), check=True)
    assert machine.trace[-1].arguments == {
        "structSize": 40, "pPriv": None, "deviceIndex": 0,
        "pDeviceName": "NVIDIA GeForce RTX 3090", "pChipName": "GA102",
    }  # fmt: skip
    assert rules(machine) == []


@pytest.mark.parametrize("leave", [pytest.skip, lambda: exec("raise SystemExit(0)")])
def test_leaving_the_block_early_hides_no_mistake(leave):
    def block():
        with Machine() as machine:
            machine.cdll().NVPW_GetDeviceCount(None)
            leave()

    with pytest.raises(ViolationError, match="ARG-NULL-POINTER"):
        block()
