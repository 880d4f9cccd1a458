"""Each mistake gets the real library's status, and a rule of its own."""

import copy
import ctypes

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fakeperf import Machine
from fakeperf.binding import buffer
from fakeperf.gpa import Status
from tests.gpa.client import HARDWARE_COUNTERS, OUT, SECONDARY, Client
from tests.support import rules


def check(gpa, status, rule, name, *arguments):
    """One call gives this status, and breaks this rule alone."""
    before = [violation.count for violation in gpa.machine.violations]
    assert gpa.status(name, *arguments) == Status[status]
    counts = zip(gpa.machine.violations, [*before, 0, 0], strict=False)
    assert [violation.rule.removeprefix("GPA-") for violation, was in counts if violation.count > was] == [rule]


def ids(*numbers):
    return (ctypes.c_uint32 * len(numbers))(*numbers)


def test_initializing(make_client):
    gpa = make_client()
    check(gpa, "GPA_NOT_INITIALIZED", "NOT-INITIALIZED", "Destroy")
    check(gpa, "OK", "NOT-INITIALIZED", "OpenContext", gpa.device(0x2100), 0, OUT)
    check(gpa, "INVALID_PARAMETER", "BAD-ARGUMENT", "Initialize", 2)
    gpa = make_client().open()
    check(gpa, "GPA_ALREADY_INITIALIZED", "INITIALIZED-TWICE", "Initialize", 0)
    check(gpa, "OK", "DESTROYED-WITH-CONTEXT", "Destroy")
    check(gpa, "FAILED", "NOT-INITIALIZED", "GetNumCounters", gpa.context, OUT)
    check(make_client("4.3"), "GPA_NOT_INITIALIZED", "NOT-INITIALIZED", "OpenContext", gpa.device(), 0, OUT)


def test_opening_contexts(gpa):
    check(gpa, "CONTEXT_ALREADY_OPEN", "CONTEXT-OPEN-TWICE", "OpenContext", gpa.device(), 0, OUT)
    check(gpa, "INVALID_PARAMETER", "BAD-ARGUMENT", "OpenContext", gpa.device(1), 0x18, OUT)
    check(gpa, "HARDWARE_NOT_SUPPORTED", "BAD-ARGUMENT", "OpenContext", gpa.device(0), 0, OUT)
    check(gpa, "FAILED", "NO-COUNTERS-SHOWN", "OpenContext", gpa.device(1), 1, OUT)
    check(gpa, "OK", "UNKNOWN-FLAGS", "OpenContext", gpa.device(1), 0x4000, OUT)
    check(gpa, "OK", "COUNTER-LIST-REPLACED", "OpenContext", gpa.device(2), HARDWARE_COUNTERS, OUT)
    assert gpa.GetNumCounters(gpa.context, OUT) == 3830


def test_choosing_counters(gpa):
    session = gpa.session()
    check(gpa, "NO_COUNTERS_ENABLED", "NO-COUNTERS-ENABLED", "BeginSession", session)
    check(gpa, "INDEX_OUT_OF_RANGE", "COUNTER-INDEX", "EnableCounter", session, 143)
    check(gpa, "NOT_ENABLED", "COUNTER-TOGGLED-TWICE", "DisableCounter", session, 0)
    gpa.EnableCounter(session, 0)
    check(gpa, "ALREADY_ENABLED", "COUNTER-TOGGLED-TWICE", "EnableCounter", session, 0)
    gpa.BeginSession(session)
    check(gpa, "CANNOT_CHANGE_COUNTERS_WHEN_SAMPLING", "COUNTERS-CHANGED-RUNNING", "EnableCounter", session, 4)
    gpa.finish(session)
    check(gpa, "OK", "COUNTERS-CHANGED-AFTER-END", "EnableCounter", session, 4)
    check(gpa, "READING_SAMPLE_RESULT", "RESULT-NOT-COLLECTED", "GetSampleResult", session, 1, 16, buffer(16))


def test_the_order_of_a_session(gpa):
    session = gpa.session("GPUTime")
    check(gpa, "SESSION_NOT_STARTED", "SESSION-ORDER", "EndSession", session)
    check(gpa, "SESSION_NOT_STARTED", "SESSION-ORDER", "BeginCommandList", session, 0, *gpa.native(), OUT)
    gpa.BeginSession(session)
    check(gpa, "SESSION_ALREADY_STARTED", "SESSION-ORDER", "BeginSession", session)
    check(gpa, "SESSION_NOT_ENDED", "SESSION-ORDER", "GetSampleCount", session, OUT)
    check(gpa, "FAILED", "PASS-INDEX", "BeginCommandList", session, 1, *gpa.native(), OUT)
    gpa.finish(session)
    check(gpa, "OK", "RECORDING-AFTER-END", "BeginCommandList", session, 0, *gpa.native(), OUT)


def test_dropping_a_running_session_blocks_its_context(gpa):
    check(gpa, "OK", "SESSION-DROPPED-RUNNING", "DeleteSession", gpa.running())
    check(gpa, "OTHER_SESSION_ACTIVE", "OTHER-SESSION-ACTIVE", "BeginSession", gpa.session("GPUTime"))


def test_closing_a_context_deletes_its_sessions(gpa):
    session = gpa.running()
    check(gpa, "OK", "SESSION-DROPPED-RUNNING", "CloseContext", gpa.context)
    check(gpa, "SESSION_NOT_FOUND", "HANDLE-DESTROYED", "EndSession", session)


@pytest.mark.parametrize(("version", "status"), [("3.7", "OK"), ("3.17", "FAILED"), ("4.3", "OK")])
def test_another_sessions_pass_count_loses_the_results(make_client, version, status):
    gpa = make_client(version).open()
    session = gpa.running()
    gpa.commands(session, 1, end=True)
    gpa.GetPassCount(gpa.session("GPUTime"), OUT)
    check(gpa, status, "SCHEDULE-REPLACED", "EndSession", session)
    check(gpa, "READING_SAMPLE_RESULT", "RESULT-NOT-COLLECTED", "GetSampleResult", session, 1, 8, buffer(8))


def test_an_incomplete_session_keeps_running_and_can_be_repaired(gpa):
    session, uneven = gpa.running(passes=2), "VARIABLE_NUMBER_OF_SAMPLES_IN_PASSES"
    gpa.commands(session, 1, 2, end=True)
    check(gpa, "NOT_ENOUGH_PASSES", "PASSES-MISSING", "EndSession", session)
    gpa.commands(session, 1, pass_=1, end=True)
    check(gpa, uneven, "SAMPLES-DIFFER", "EndSession", session)
    commands = gpa.commands(session, 2, pass_=1)
    check(gpa, uneven, "LIST-NOT-ENDED", "EndSession", session)
    gpa.EndCommandList(commands)
    gpa.EndSession(session)
    assert list(gpa.read(session, 2)) == ["GPUBusy", "GPUTime"]


def test_differing_ids_pass_until_they_are_read(gpa):
    session = gpa.running(passes=2)
    for index in range(2):
        gpa.commands(session, index, pass_=index, end=True)
    check(gpa, "OK", "SAMPLES-DIFFER", "EndSession", session)
    check(gpa, "INVALID_PARAMETER", "RESULT-NOT-COLLECTED", "GetSampleResult", session, 0, 16, buffer(16))
    check(gpa, "SAMPLE_NOT_FOUND", "SAMPLE-UNKNOWN", "GetSampleResult", session, 1, 16, buffer(16))
    check(gpa, "READING_SAMPLE_RESULT", "RESULT-BUFFER", "GetSampleResult", session, 0, 15, buffer(16))


def test_a_sample_left_open_in_a_single_pass_never_gets_ready(gpa):
    session = gpa.running()
    gpa.BeginSample(1, commands := gpa.commands(session))
    assert gpa.status("IsPassComplete", session, 0) == Status.COMMAND_LIST_NOT_ENDED
    gpa.EndCommandList(commands)
    check(gpa, "OK", "SAMPLE-NOT-ENDED", "EndSession", session)
    assert gpa.status("IsSessionComplete", session) == Status.RESULT_NOT_READY
    check(gpa, "TIMEOUT", "RESULT-NOT-COLLECTED", "GetSampleResult", session, 1, 8, buffer(8))


def test_samples(gpa):
    session = gpa.running()
    commands = gpa.commands(session, 1)
    check(gpa, "FAILED", "SAMPLE-NOT-BEGUN", "EndSample", commands)
    check(gpa, "FAILED", "SAMPLE-ID-REUSED", "BeginSample", 1, commands)
    gpa.BeginSample(2, commands)
    check(gpa, "FAILED", "SAMPLE-NESTED", "BeginSample", 3, commands)
    gpa.EndSample(commands)
    gpa.EndCommandList(commands)
    check(gpa, "FAILED", "LIST-ENDED", "BeginSample", 3, commands)
    check(gpa, "COMMAND_LIST_ALREADY_ENDED", "LIST-ENDED", "EndCommandList", commands)
    gpa.IsPassComplete(session, 0)
    check(gpa, "OK", "PASS-ALREADY-COMPLETE", "BeginCommandList", session, 0, *gpa.native(), OUT)


def test_continuing(gpa, make_client):
    session, name = gpa.running(), "ContinueSampleOnCommandList"
    first = gpa.commands(session, 1)
    gpa.BeginSample(2, first)
    check(gpa, "SAMPLE_NOT_FOUND", "SAMPLE-UNKNOWN", name, 5, first)
    check(gpa, "FAILED", "CONTINUE-WRONG-LIST", name, 2, first)
    check(gpa, "FAILED", "CONTINUE-WRONG-LIST", name, 2, gpa.commands(session, type_=SECONDARY))
    check(gpa, "OK", "CONTINUE-ENDED-SAMPLE", name, 1, gpa.commands(session))
    gpa.ContinueSampleOnCommandList(2, gpa.commands(session))
    check(gpa, "FAILED", "SAMPLE-NOT-BEGUN", "EndSample", first)
    check(make_client(api="gl"), "API_NOT_SUPPORTED", "API-LACKS-CALL", name, 1, None)


def test_copying(gpa):
    session, name = gpa.running(), "CopySecondarySamples"
    inner, outer = gpa.commands(session, 1, 2, type_=SECONDARY), gpa.commands(session)
    check(gpa, "FAILED", "COPY-FROM-OPEN-LIST", name, inner, outer, 2, ids(11, 12))
    gpa.EndCommandList(inner)
    check(gpa, "FAILED", "COPY-WRONG-LISTS", name, outer, inner, 2, ids(11, 12))
    check(gpa, "FAILED", "COPY-COUNT", name, inner, outer, 2**32 - 1, ids(11))
    check(gpa, "FAILED", "SAMPLE-ID-REUSED", name, inner, outer, 2, ids(11, 2))
    check(gpa, "NULL_POINTER", "ARG-NULL-POINTER", name, inner, outer, 2, None)
    check(gpa, "OK", "SAMPLE-ID-REUSED", name, inner, outer, 2, ids(11, 11))


def test_bad_pointers_and_names(gpa):
    session = gpa.session()
    check(gpa, "EXCEPTION", "ARG-NULL-POINTER", "EnableCounterByName", session, None)
    check(gpa, "INVALID_PARAMETER", "ARG-NOT-UTF8", "EnableCounterByName", session, b"\xff")
    check(gpa, "INVALID_PARAMETER", "ARG-BAD-POINTER", "CreateSession", gpa.context, 0, 8)
    check(gpa, "INVALID_PARAMETER", "ARG-BAD-POINTER", "RegisterLoggingCallback", 1, 8)
    check(gpa, "SESSION_NOT_FOUND", "HANDLE-WRONG-KIND", "BeginSession", gpa.context)


def test_what_is_left_behind(gpa):
    gpa.running()
    gpa.machine.close()
    left = [(violation.rule, violation.function) for violation in gpa.machine.violations]
    leaked = [("HANDLE-LEAKED", f"Gpa{name}") for name in ("Initialize", "OpenContext", "CreateSession")]
    assert left == [("GPA-SESSION-LEFT-OPEN", "GpaBeginSession"), *leaked]


def test_a_fork_can_copy_the_state(gpa):
    gpa.read(gpa.finish(gpa.running()))
    gpa.commands(gpa.running(), 1)
    process = gpa.machine._emulator.own_process
    assert copy.deepcopy(process).states.keys() == process.states.keys()
    assert rules(gpa.machine) == []


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(["3.7", "3.17", "4.3"]), st.sampled_from(["vk", "gl", "dx12"]), st.randoms(use_true_random=True))
def test_no_sequence_of_calls_breaks_a_handler(version, api, random):
    with Machine("rx6800xt", gpa=version, violations="ignore", drop_ins=False) as machine:
        gpa = Client(machine, api).open()
        ended, running = gpa.finish(gpa.running(2)), gpa.running(random.choice([1, 2]))
        handles = {
            "Context": [gpa.context],
            "Session": [ended, running, gpa.session()],
            "CommandList": [gpa.commands(running, 1, type_=SECONDARY, end=True), gpa.commands(running)],
        }
        names = sorted(gpa.names.keys() - {"RegisterLoggingCallback", "GetStatusAsStr", "Destroy", "CloseContext"})

        def argument(type_):
            if known := handles.get(type_.replace("GPA_", "").removeprefix("Gpa").removesuffix("Id")):
                return random.choice([*known * 8, 0, 8, gpa.context])
            if type_.endswith("*"):
                return random.choice([0, 8, *[buffer(4096)] * 6, b"GPUTime".ljust(4096, b"\0")])
            return random.choice([0, 0, 1, 1, 2, 3, 16, 2**32 - 1])

        for name in random.choices(names, k=150):
            signature = gpa.dialect.abi.signature(gpa.names[name])

            gpa.status(name, *(argument(type_) for type_, _ in signature.arguments))
        assert machine.crash is None
