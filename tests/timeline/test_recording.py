"""Threads, processes, marks, tests and limits."""

import os
import tracemalloc

import pytest

from fakeperf import FakeperfWarning, Machine, SettingError, ViolationError
from fakeperf.nvpw import client
from tests.native.children import output
from tests.nvpm.client import Client as Nvpm
from tests.nvpm.client import EnumFunc
from tests.nvpw.profiler.rig import Rig
from tests.support import only_linux
from tests.timeline.reader import Timeline
from tests.vulkan.driver import Device
from tests.vulkan.system import need_lavapipe


def test_each_violation_is_marked_with_its_message_and_place(machine, finish):
    rig = Rig(machine)
    for _ in range(2):
        rig.call("BeginPass")
    [violation], timeline = machine.violations, finish(machine)
    marks, calls = timeline.row("NVPW-NO-SESSION"), timeline.row("thread")[-2:]
    assert [call.holds(mark) for call, mark in zip(calls, marks, strict=True)] == [True, True]
    assert (marks[0].facts["message"], marks[0].facts["called at"]) == (violation.message, violation.location)
    assert (calls[0].kind, calls[0].facts["status"]) == ("error", machine.trace[-1].status)


def test_faults_are_marked_on_the_calls_that_they_strike(machine, finish):
    rig = Rig(machine, "OpenGL").start()
    machine.fail("*_PushRange", "NVPA_STATUS_OUT_OF_MEMORY", nth=2)
    machine.fault("device-lost", nth=2)
    rig.call("BeginPass")
    rig.play(["a"])
    rig.push("never")
    rig.call("EndPass")
    rig.call("EndSession")
    timeline = finish(machine)
    assert timeline.marked_calls() == [("PushRange", "NVPA_STATUS_OUT_OF_MEMORY"), ("EndPass", "device-lost")]
    assert timeline.text("OpenGL") == "session[pass (left open)[a]]"


def test_a_missing_symbol_is_marked_on_no_call(machine, finish):
    machine.fault("missing-symbol", function="NVPW_VK_LoadDriver")
    assert output(machine, "say(hasattr(lib, 'NVPW_VK_LoadDriver')); call('InitializeHost')") == ["False"]
    timeline = finish(machine)
    assert (timeline.text("fault missing-symbol"), timeline.marked_calls()) == ("!missing-symbol", [])


def test_what_is_left_at_the_end_is_marked_there(machine, finish):
    rig = Rig(machine, "OpenGL").start()
    rig.nv.CounterDataBuilder_Create(pChipName="GA102")
    rig.call("BeginPass")
    rig.push("a")
    machine.work("absent", draws=1)
    timeline = finish(machine)
    assert timeline.text("OpenGL") == "session (never ended)[pass (never ended)[a (never ended)]]"
    assert [mark.name for mark in timeline.marks] == [violation.rule for violation in machine.violations]
    assert len(timeline.marks) == 3
    assert timeline.marks[0].begin > timeline.row("thread")[-1].end
    assert timeline.row("OpenGL")[0].holds(timeline.marks[0])


def test_a_call_holds_those_of_its_callbacks(machine, finish):
    (pm := Nvpm("flat")).start()
    pm.EnumCounters(EnumFunc(lambda number, name: pm.AddCounter(number) and 1))
    assert finish(machine).text("thread") == "NVPMInit; NVPMEnumCounters[NVPMAddCounter]"


def test_a_waiting_thread_has_a_row_of_its_own(machine, finish):
    script = """
        start(); begin()
        (server := threading.Thread(target=serve)).start()
        server.join(0.1)
        end(); server.join()
    """
    output(machine, script)
    main, [waiting] = finish(machine).rows("thread")
    assert (waiting.facts["function"], main[-1].name) == ("NVPW_VK_Queue_ServicePendingGpuOperations", "EndSession")
    assert waiting.end > main[-2].end


@only_linux("fork")
def test_each_process_has_its_own_rows_and_marks(machine, finish):
    script = """
        start()
        if not os.fork():
            begin(); say(os.getpid()); os._exit(0)
        os.wait(); new_builder(); say(os.getpid())
    """
    fork, parent = (f"process (pid {pid})" for pid in output(machine, script))
    timeline = finish(machine)
    assert timeline.processes == [parent, fork]
    assert timeline.text("Vulkan queue", fork) == "session (never ended)"
    assert (timeline.text("NVPW", fork), timeline.text("HANDLE", parent)) == (
        "!NVPW-SESSION-LEFT-OPEN",
        "!HANDLE-LEAKED",
    )


@only_linux("fork")
def test_a_fork_of_the_test_leaves_the_file_to_its_parent(machine, finish, path):
    nv = machine.binding()
    if not (pid := os.fork()):
        try:
            nv.InitializeHost()
            machine.close()
        finally:
            os._exit(0)
    os.waitpid(pid, 0)
    assert not path.exists()
    assert finish(machine).text("thread", f"process (pid {pid})") == "InitializeHost"


@only_linux("fork")
def test_a_fork_can_ask_for_one(path):
    with Machine() as machine:
        if not (pid := os.fork()):
            try:
                machine.timeline(path)
                machine.binding().InitializeHost()
            finally:
                os._exit(0)
        os.waitpid(pid, 0)
    assert Timeline(path).text("thread") == "InitializeHost"


@pytest.mark.parametrize("name", ['"}], \\u0000 </script><b>', "a\nb\u2028c", "{0} %s {:#x}", "影"])
def test_names_stay_text(machine, finish, name):
    rig = Rig(machine).start()
    rig.one_pass([name])
    assert [event.name for event in finish(machine).events("Vulkan queue") if event.kind == "range"] == [name]


def test_a_test_s_timeline_has_only_its_own_calls_and_is_written_before_it_fails(path):
    with Machine() as machine:
        rig = Rig(machine, "OpenGL").start()

        @machine.scope()
        def one_test():
            machine.timeline(path)
            rig.one_pass(["a"])
            rig.call("EndPass")

        with pytest.raises(ViolationError):
            one_test()
        rig.call("EndSession")
    timeline = Timeline(path)
    assert timeline.text("OpenGL") == "session (still open)[pass 0, level 1[a]]"
    assert (len(timeline.row("thread")), len(timeline.marks)) == (6, 1)


def test_the_fixture_writes_one_for_a_test_that_fails(pytester):
    pytester.makepyfile("""
        def test_it(fake_gpu):
            fake_gpu.timeline("timeline.json")
            fake_gpu.binding().CounterDataBuilder_Create(pChipName="GA102")
            fake_gpu.binding().unchecked.VK_Profiler_Queue_EndPass(queue=1)
            raise KeyError
    """)
    pytester.runpytest_inprocess().assert_outcomes(failed=1)
    timeline = Timeline(pytester.path / "timeline.json")
    assert [call for call, _ in timeline.marked_calls()] == ["EndPass"]
    assert timeline.marks[-1].name == "HANDLE-LEAKED"


def test_a_bad_path_or_a_closed_machine_is_refused_at_once(tmp_path):
    with Machine() as machine:
        for bad in (tmp_path, tmp_path / "absent/file"):
            with pytest.raises(SettingError, match="cannot write"):
                machine.timeline(bad)
    with pytest.raises(SettingError, match="closed"):
        machine.timeline(tmp_path / "late")
    assert list(tmp_path.iterdir()) == []


def test_past_the_limit_each_kind_of_violation_is_still_marked(machine, finish, monkeypatch):
    monkeypatch.setattr("fakeperf.timeline.axis.MOST_STEPS", 100)
    rig = Rig(machine, "OpenGL").start()
    rig.call("BeginPass")
    rig.play(map(str, range(100)))
    for _ in range(50):
        rig.call("BeginPass")
    with pytest.warns(FakeperfWarning, match=f"limit of 100 steps, .* with {machine.calls.total() - 100} calls"):
        timeline = finish(machine)
    assert len(timeline.row("thread")) == 100
    assert [mark.name for mark in timeline.marks] == [violation.rule for violation in machine.violations]
    assert timeline.text("OpenGL").startswith("session (still open)[pass (still open)[0; 1; ")


def test_a_secondary_buffer_costs_no_memory_for_each_primary_that_holds_it(start):
    need_lavapipe()
    device = Device(start(vulkan=True))

    def cost_of_executing(draws):
        secondary, primaries = device.begin(), [device.begin() for _ in range(50)]
        for _ in range(draws):
            device.draw(secondary, 3)
        tracemalloc.start()
        for primary in primaries:
            device.execute(primary, secondary)
        cost, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return cost

    assert cost_of_executing(2000) < 2 * cost_of_executing(1)


def test_running_a_buffer_again_costs_no_memory_for_its_commands(start, path):
    def peak(submissions):
        machine = start()
        Rig(machine).play(map(str, range(500)))
        tracemalloc.start()
        machine.submit(client.QUEUE, [client.COMMAND_BUFFER] * submissions)
        machine.close()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(Timeline(path).row("Vulkan queue")) == 500 * submissions
        return most

    assert peak(30) < 1.5 * peak(3)


def test_the_limit_can_fall_inside_a_submission(machine, finish, monkeypatch):
    Rig(machine).play({"a": {"b": {}, "c": {}}})
    monkeypatch.setattr("fakeperf.timeline.axis.MOST_STEPS", machine.calls.total() + 4)
    machine.submit(client.QUEUE, [client.COMMAND_BUFFER] * 2)
    with pytest.warns(FakeperfWarning, match="limit"):
        assert finish(machine).text("Vulkan queue") == "a (still open)[b]"


def test_recording_changes_no_value_and_no_call(path):
    def run(records):
        with Machine(seed=3) as machine:
            if records:
                machine.timeline(path)
            return client.profile(machine.binding(), ["gpu__time_duration.sum"], {"a": {"b": {}}}), machine.calls

    _, calls = unrecorded = run(records=False)
    assert run(records=True) == unrecorded
    assert [len(row) for row in Timeline(path).rows("thread")] == [calls.total()]
