"""Symptoms that users reported in the issues of GPUOpen-Tools/gpu_performance_api."""

import ctypes

from fakeperf.binding import buffer
from fakeperf.gpa import Status
from tests.gpa.client import OUT, SECONDARY, Client
from tests.support import rules


def test_issue_62_a_supported_card_is_refused_for_its_driver(make_client):
    gpa = make_client("3.7", "gl")
    gpa.machine.fault("old-driver")
    messages = gpa.log()
    gpa.Initialize(0)
    assert gpa.status("OpenContext", gpa.device(), 0, OUT) == -24
    assert [kind for kind, _ in messages] == [1] * 4
    assert "driver is too old" in messages[0][1]


def test_issue_82_a_command_list_cannot_be_reused_in_the_next_pass(gpa):
    session, native, commands = gpa.running(passes=2), gpa.native(), ctypes.c_void_p()
    gpa.BeginCommandList(session, 0, *native, commands)
    gpa.EndCommandList(commands.value)
    assert gpa.status("BeginCommandList", session, 1, *native, commands) == -10
    assert rules(gpa.machine) == ["GPA-LIST-HANDLE-REUSED"]
    commands.value = None
    assert gpa.status("BeginCommandList", session, 1, *native, commands) == Status.OK


def test_issue_38_early_polling_logs_an_error_each_time(gpa):
    session, messages = gpa.session("GPUTime"), gpa.log()
    assert [gpa.status("IsSessionComplete", session) for _ in range(3)] == [-36] * 3
    assert (len(messages), rules(gpa.machine)) == (3, ["GPA-SESSION-ORDER"])


def test_issue_79_two_sessions_at_once(gpa):
    gpa.running()
    assert gpa.status("BeginSession", gpa.session("GPUTime")) == -42
    Client(gpa.machine, "gl").open().running()
    assert rules(gpa.machine) == ["GPA-OTHER-SESSION-ACTIVE", "GPA-SESSIONS-OVERLAP"]


def test_issue_58_only_the_copies_of_secondary_samples_have_results(gpa):
    session = gpa.running()
    secondary, primary = gpa.commands(session, 1, type_=SECONDARY, end=True), gpa.commands(session)
    gpa.CopySecondarySamples(secondary, primary, 1, (ctypes.c_uint32 * 1)(11))
    gpa.EndCommandList(primary)
    gpa.EndSession(session)
    assert gpa.read(session, 11)["GPUBusy"] > 0
    assert gpa.status("GetSampleResult", session, 1, 8, buffer(8)) == Status.SAMPLE_IN_SECONDARY_COMMAND_LIST
    assert rules(gpa.machine) == ["GPA-RESULT-OF-SECONDARY"]


def test_issue_47_vertex_shader_counters_read_zero_on_a_5700_xt(make_client):
    gpa = make_client("3.7", device="rx5700xt").open()
    gpa.machine.work("*", "draw", vertices=3000)
    for name in ("VSVALUInstCount", "VSSALUInstCount"):
        gpa.machine.pin("*", name, 0)
    results = gpa.profile("VSVerticesIn", "VSVALUInstCount", "VSSALUInstCount", samples=(1, 2))
    assert [list(values.values()) for values in results] == [[3000, 0, 0]] * 2
