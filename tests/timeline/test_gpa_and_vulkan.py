"""What GPA and the Vulkan driver draw."""

import ctypes

import pytest

from tests.gpa.client import OUT, PRIMARY, SECONDARY, Client
from tests.timeline.reader import spelled
from tests.vulkan.driver import Device, Profiler
from tests.vulkan.system import need_lavapipe


@pytest.mark.parametrize(("version", "api"), [("3.7", "gl"), ("3.17", "vk"), ("4.3", "dx12")])
def test_sessions_passes_and_samples_nest(start, finish, version, api):
    gpa = Client(machine := start("rx6800xt", gpa=version), api).open()
    gpa.finish(gpa.running(passes=2), samples=(1, 7))
    gpa.close()
    assert finish(machine).text("GPA context") == "session[pass 0[sample 1; sample 7]; pass 1[sample 1; sample 7]]"


def test_lists_that_are_open_at_once_have_a_row_each(start, finish):
    gpa = Client(machine := start("rx6800xt")).open()
    session = gpa.running()
    first, second = gpa.commands(session), gpa.commands(session)
    secondary = gpa.commands(session, 5, type_=SECONDARY, end=True)
    gpa.BeginSample(1, first)
    gpa.EndCommandList(first)
    gpa.ContinueSampleOnCommandList(1, second)
    gpa.EndSample(second)
    gpa.CopySecondarySamples(secondary, second, 1, ctypes.c_uint32(6))
    gpa.EndCommandList(second)
    gpa.EndSession(session)
    assert list(map(spelled, finish(machine).rows("GPA context"))) == [
        "session[pass 0[sample 1 (open at the list's end)]]",
        "pass 0[sample 1, continued; copied samples]",
        "pass 0, secondary list[sample 5]",
    ]


def test_a_deleted_session_frees_its_rows(start, finish):
    gpa = Client(machine := start("rx6800xt")).open()
    gpa.BeginSample(1, gpa.commands(session := gpa.running()))
    gpa.commands(session)
    gpa.DeleteSession(session)
    gpa.close()
    gpa.open().finish(gpa.running())
    assert list(map(spelled, finish(machine).rows("GPA context"))) == [
        "session (left open)[pass 0 (left open)[sample 1 (left open)]]",
        "pass 0 (left open)",
        "session[pass 0[sample 1]]",
    ]


def test_a_thread_trace(start, finish):
    gpa = Client(machine := start("rx6800xt", gpa="4.3"), "dx12").open()
    gpa.BeginSession(session := gpa.CreateSession(gpa.context, 2, OUT))
    gpa.SqttBegin(session, 8)
    gpa.SqttEnd(session, 8)
    assert finish(machine).text("GPA trace") == "Sqtt"


@pytest.fixture
def vulkan(start):
    need_lavapipe()
    return start("rtx3090", "rx6800xt", vulkan=True)


def test_a_submission_outside_its_pass_is_drawn_outside(vulkan, finish):
    profiler = Profiler(device := Device(vulkan), metrics=["fe__draw_count.sum"]).start()
    commands = profiler.record({"a": 3, "b": lambda commands: device.dispatch(commands, 2)})
    profiler.run_pass(lambda: device.submit(commands))
    profiler.run_pass(lambda: profiler.record({"late": 3}, commands))
    device.submit(commands)
    profiler.call("EndSession")
    timeline = finish(vulkan)
    assert timeline.text("Vulkan queue") == (
        "session[pass 0, level 1[a[Draw]; b[Dispatch]; submit]; pass 0, level 1; late[Draw]; submit]"
    )
    assert timeline.marked_calls() == [("vkQueueSubmit", "VULKAN-SUBMITTED-OUTSIDE-PASS")]


def test_a_secondary_buffer_runs_as_it_was_when_it_was_executed(vulkan, finish):
    profiler = Profiler(device := Device(vulkan))
    secondary = profiler.record({"inner": 3})
    primary = profiler.record({"outer": lambda commands: device.execute(commands, secondary, secondary)})
    device.submit(primary, queue=device.another_queue())
    assert finish(vulkan).text("Vulkan queue") == "outer[ExecuteCommands; inner[Draw]; inner[Draw]]; submit"


def test_gpa_s_samples_hold_their_draws_on_the_queue(vulkan, finish):
    device, gpa = Device(vulkan, 1), Client(vulkan).open()
    samples = gpa.BeginCommandList(session := gpa.running(), 0, commands := device.begin(), PRIMARY, OUT)
    device.draw(commands, 3)
    gpa.BeginSample(1, samples)
    device.draw(commands, 3)
    gpa.EndSample(samples)
    gpa.EndCommandList(samples)
    gpa.EndSession(session)
    device.submit(commands)
    timeline = finish(vulkan)
    assert timeline.text("GPA context (GPU 1)") == "session[pass 0[sample 1]]"
    assert timeline.text("Vulkan queue") == "Draw; sample 1[Draw]; submit"
