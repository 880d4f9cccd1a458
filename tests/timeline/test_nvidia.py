"""What NVPW, CUPTI, CUDA and NVPM draw."""

import ctypes

import pytest

from fakeperf import StatusError
from fakeperf.nvpw import client
from tests.cupti.kernels import AUTO, KERNEL_REPLAY, SAXPY, USER, USER_REPLAY, Profiler, Program
from tests.cupti.test_older_calls import Session
from tests.cupti.test_sampling import Rig as PmSampler
from tests.driver.renderer import Queue
from tests.nvpm.client import SONAMES
from tests.nvpm.client import Client as Nvpm
from tests.nvpw.profiler.rig import CYCLES, FLAVOURS, TIME, TREE, Rig
from tests.nvpw.profiler.test_cupti import Cupti
from tests.nvpw.sampler.rig import CPU, Sampler
from tests.nvpw.sampler.test_mini_trace import Tracer
from tests.support import CUDA_DROP_INS, only_linux

ROWS = {"VK": "Vulkan queue (0x4000)", "D3D12": "D3D12 queue (0x4000)"}
FIRST = "pass 0, level 1"


def row_of(api):
    return ROWS.get(api, f"{api} context")


@pytest.mark.parametrize("api", FLAVOURS)
def test_sessions_passes_and_ranges_nest(machine, finish, api):
    rig = Rig(machine, api, metrics=(TIME, CYCLES)).start()
    for _ in range(2):
        rig.one_pass(TREE)
    rig.call("EndSession")
    timeline, frame = finish(machine), "a[b[c]; d]; e"
    assert timeline.text(row_of(api)) == f"session[{FIRST}[{frame}]; pass 1, level 1[{frame}]]"
    assert timeline.marks == []
    [session], calls = (
        timeline.row(row_of(api)),
        {call.name: call for call in timeline.row("thread")},
    )
    assert (session.begin, session.end) == (calls["BeginSession"].begin, calls["EndSession"].end)
    assert (session.inside[1].begin, session.inside[1].end) == (calls["BeginPass"].begin, calls["EndPass"].end)


@pytest.mark.parametrize("api", ["VK", "OpenGL"])
@pytest.mark.parametrize(
    ("steps", "drawn", "call", "rule"),
    [
        ("BeginPass a EndPass", f"{FIRST}[a (left open)]", "EndPass", "NVPW-RANGE-OPEN-AT-END-PASS"),
        ("BeginPass a - - EndPass", f"{FIRST}[a; pop]", "EndPass", "NVPW-POP-WITHOUT-PUSH"),
        ("BeginPass BeginPass a - EndPass", f"{FIRST}[a]", "BeginPass", "NVPW-PASS-ALREADY-OPEN"),
        ("BeginPass", "pass (left open)", "EndSession", "NVPW-PASS-ABANDONED"),
    ],
)
def test_order_mistakes_are_drawn_and_marked(machine, finish, api, steps, drawn, call, rule):
    rig = Rig(machine, api).start()
    for step in steps.split():
        rig.pop() if step == "-" else rig.push(step) if step.islower() else rig.call(step)
    rig.call("EndSession")
    timeline = finish(machine)
    assert timeline.text(row_of(api)) == f"session[{drawn}]"
    assert timeline.marked_calls()[0] == (call, rule)


def test_a_buffer_is_drawn_where_it_is_recorded_and_wherever_it_is_guessed_to_run(machine, finish):
    client.profile(machine.binding(), [TIME], {"a": {"b": {}}})
    timeline = finish(machine)
    assert timeline.text("command buffer (0x5000)") == "a[b]"
    assert timeline.text("Vulkan queue") == f"session[{FIRST}[a[b]]; pass 0, level 2[a[b]]]"
    facts = timeline.events("Vulkan queue")[2].facts
    assert (facts["submission"], facts["recorded in"]) == ("guessed", "command buffer (0x5000)")


def test_of_a_buffer_that_is_recorded_each_frame_the_last_frame_runs(machine, finish):
    queue = Queue(machine)
    for _ in range(3):
        queue.record(1, {"a": {"b": {}}})
    with queue.session():
        queue.run()
    timeline = finish(machine)
    assert (timeline.text("command buffer"), timeline.text("Vulkan")) == ("a[b]; a[b]; a[b]", f"session[{FIRST}[a[b]]]")


def test_a_guessed_buffer_runs_inside_the_queue_s_own_range(machine, finish):
    with Queue(machine, "D3D12").session() as queue, queue.one_pass():
        queue.command(None, "frame")
        queue.record(1, ["a", "b"])
        queue.command(None)
    assert finish(machine).text("D3D12 queue") == f"session[{FIRST}[frame[a; b]]]"


@pytest.mark.parametrize("from_c", [False, True])
def test_stated_submissions_run_in_their_order_and_on_their_queue(machine, finish, from_c):
    def submit(queue, *buffers):
        if from_c:
            array = (ctypes.c_void_p * len(buffers))(*buffers)
            machine.binding("libfakeperf.so").fakeperf_submit(queue, array, len(buffers))
        else:
            machine.submit(queue, buffers)

    with Queue(machine).session() as queue:
        queue.command(1, "frame")
        queue.record(2, ["a"])
        queue.command(3)
        submit(client.QUEUE, 2)
        with queue.one_pass():
            submit(client.QUEUE, 1, 2, 2, 3)
            submit(0x4400, 2)
    timeline = finish(machine)
    assert timeline.text("Vulkan queue (0x4000)") == f"session[a; {FIRST}[frame[a; a]]]"
    assert timeline.text("Vulkan queue (0x4400)") == "a"
    assert timeline.text("command buffer (0x1)") == "frame (open at the buffer's end)"


def test_a_sampler_has_the_samples_of_its_triggers(machine, finish):
    sampler = Sampler(machine).start(CPU)
    for verb in ("CpuTrigger", "CpuTrigger", "StopSampling", "EndSession"):
        sampler.call(verb)
    assert finish(machine).text("sampler (GPU 0)") == "sampling session[sampling[sample 1; sample 2]]"


@pytest.mark.parametrize("api", ["VK", "D3D12"])
def test_mini_trace(machine, finish, api):
    tracer = Tracer(machine, api)
    tracer.register()
    tracer.trigger()
    tracer.call("DeviceState_Destroy", **tracer.state)
    timeline = finish(machine)
    assert (timeline.text("MiniTrace queue"), timeline.text("command buffer")) == ("registered", "FrontEndTrigger")


@only_linux(CUDA_DROP_INS)
class TestCuda:
    def test_a_timer_s_samples_are_drawn_up_to_the_call_that_finds_them(self, start, finish):
        sampler = PmSampler(machine := start("h100", cupti=True))
        sampler.start()
        machine.clock.advance("5ms")
        sampler.do("Stop")
        sampler.decode()
        count = sampler.counts()[2]
        sampler.do("Disable")
        assert finish(machine).text("sampler") == f"sampling session[sampling[samples 1 to {count}]]"

    def test_launches_without_a_profiler_are_on_their_contexts(self, start, finish):
        machine = start("h100", "h100", cuda=True)
        Program(machine, 1).launch(SAXPY, 7, 32)
        with pytest.raises(StatusError):
            Program(machine, 0).launch("refused", threads=4096)
        timeline = finish(machine)
        [launch] = timeline.row("CUDA context")
        assert timeline.text("CUDA context (GPU 1)") == "saxpy(int, float, float const*)"
        assert (launch.facts["blocks"], launch.facts["threads"]) == (7, 32)

    @pytest.mark.parametrize(
        ("ranges", "replay", "drawn"),
        [
            (USER, USER_REPLAY, f"{FIRST}[a[k; b[m]]; k]"),
            (AUTO, KERNEL_REPLAY, "all passes, by kernel replay[k; m; k]"),
        ],
    )
    def test_launches_are_inside_their_ranges(self, start, finish, ranges, replay, drawn):
        profiler = Profiler(machine := start("h100", cuda=True), ranges=ranges, replay=replay)
        profiler.launch("before")
        profiler.one_pass(["a", ("k",), ["b", ("m",)]], ("k",))
        profiler.close()
        assert finish(machine).text("CUDA context") == f"session[before; {drawn}]"

    def test_kernel_replay_in_the_older_calls_has_a_pass_until_each_flush(self, start, finish):
        session = Session(machine := start("rtx3090", "h100", cuda=True), AUTO, KERNEL_REPLAY)
        session.do("9 EnableProfiling 3 FlushCounterData 5 7 EndSession")
        replay = "all passes, by kernel replay"
        assert finish(machine).text("CUDA context") == f"session[k; {replay}[k]; {replay}[k; k]]"

    @pytest.mark.parametrize("context", [0, 0x100])
    def test_the_older_calls_without_libcuda(self, start, finish, context):
        cupti = Cupti(machine := start("h100", cupti=True))
        cupti.do("BeginSession SetConfig PushRange BeginPass PushRange PopRange EndPass EndSession", ctx=context)
        assert finish(machine).text("CUDA context") == f"session[{FIRST}[a]]"


@pytest.mark.parametrize("generation", SONAMES)
def test_nvpm(machine, finish, generation):
    (pm := Nvpm(generation)).start()
    pm.add("gpu_busy")
    pm.AllocObjects(2)
    assert pm.experiment([0, 1]) == 1
    pm.sample()
    pm.begin()
    pm.BeginPass(0)
    pm.BeginObject(1)
    pm.Shutdown()
    assert finish(machine).text("NVPM context") == (
        "experiment[pass 0[object 0; object 1]]; sample 1; "
        "experiment (left open)[pass 0 (left open)[object 1 (left open)]]"
    )
