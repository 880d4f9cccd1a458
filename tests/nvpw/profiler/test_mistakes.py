"""What each mistake answers, what it leaves behind, and the rule that names it."""

import pytest

from fakeperf.binding import buffer
from fakeperf.driver.recording import MAX_DEPTH
from tests.nvpw.profiler.rig import CYCLES, TIME, Rig
from tests.support import rules, status


@pytest.mark.parametrize(
    ("api", "verb", "answer"),
    [
        *(
            ("VK", verb, "INVALID_OBJECT_STATE")
            for verb in ("SetConfig", "ClearConfig", "BeginPass", "EndPass", "EndSession")
        ),
        ("VK", "DecodeCounters", "INVALID_ARGUMENT"),
        *(("EGL", verb, "SUCCESS") for verb in ("SetConfig", "ClearConfig", "BeginPass", "EndPass", "PopRange")),
        ("EGL", "EndSession", "INVALID_CONTEXT_STATE"),
    ],
)
def test_calls_with_no_session(machine, api, verb, answer):
    assert status(Rig(machine, api).call(verb)) == answer
    [violation] = machine.violations
    assert (violation.rule, violation.state, violation.legal) == ("NVPW-NO-SESSION", "no session", ("BeginSession",))


def test_refused_calls_leave_the_position_alone(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES))
    rig.begin_session()
    assert status(rig.call("BeginPass")) == "INVALID_OBJECT_STATE"
    rig.set_config()
    assert status(rig.call("EndPass")) == rig.begin_session() == "INVALID_OBJECT_STATE"
    rig.call("BeginPass")
    assert status(rig.call("BeginPass")) == rig.set_config() == "INVALID_OBJECT_STATE"
    assert rig.call("EndPass").passIndex == 1
    assert rules(machine) == [
        "NVPW-NO-CONFIG",
        "NVPW-NO-PASS",
        "NVPW-SESSION-ALREADY-OPEN",
        "NVPW-PASS-ALREADY-OPEN",
        "NVPW-SET-CONFIG-IN-PASS",
    ]


def test_a_second_queue_finds_the_counters_taken(machine):
    rig = Rig(machine).start()
    assert rig.begin_session(queue=99) == "RESOURCE_UNAVAILABLE"
    rig.call("EndSession")
    assert rig.begin_session(queue=99) == "SUCCESS"
    assert rules(machine) == ["NVPW-SESSION-ALREADY-OPEN"]


@pytest.mark.parametrize("verb", ["ClearConfig", "EndSession"])
def test_a_pass_can_be_abandoned_and_is_lost(machine, verb):
    rig = Rig(machine).start()
    rig.call("BeginPass")
    rig.play(["a"])
    assert status(rig.call(verb)) == "SUCCESS"
    assert rules(machine) == ["NVPW-PASS-ABANDONED"]
    assert status(rig.call("EndPass")) == "INVALID_OBJECT_STATE"


def test_a_range_outside_a_pass_is_accepted_and_not_collected(machine):
    rig = Rig(machine, "OpenGL").start()
    assert status(rig.push("early")) == "SUCCESS"
    rig.one_pass(["a"])
    assert (rig.paths(), rules(machine)) == (["a"], ["NVPW-RANGE-OUTSIDE-PASS"])


@pytest.mark.parametrize("api", ["VK", "D3D11"])
def test_a_stray_pop_is_ignored_and_an_open_range_is_closed(machine, api):
    rig = Rig(machine, api).start()
    rig.call("BeginPass")
    assert status(rig.pop()) == status(rig.push("open")) == status(rig.call("EndPass")) == "SUCCESS"
    rig.decode()
    assert rig.collected() == {"open": [True]}
    assert rules(machine) == ["NVPW-POP-WITHOUT-PUSH", "NVPW-RANGE-OPEN-AT-END-PASS"]
    message = machine.violations[1].message
    assert 'ended pass 0 with "open" still open, pushed by call' in message
    assert "PushRange) at " in message


def test_ranges_that_differ_leave_nan(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start()
    rig.one_pass(["a", "b"])
    rig.one_pass(["b", "c"])
    assert rig.collected() == {"a": [True, False], "b": [True, True], "c": [False, True]}
    assert rules(machine) == ["NVPW-RANGES-DIFFER", "NVPW-NOT-COLLECTED"]


def test_ranges_may_change_order_in_a_round_and_change_between_rounds(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start()
    for frame in ("ab", "ba", "c", "c"):
        rig.one_pass(list(frame))
    assert rules(machine) == []


def test_ranges_that_differ_in_application_replay(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES))
    for index, name in enumerate("ab"):
        rig.begin_session()
        rig.set_config(passIndex=index)
        rig.one_pass([name])
        rig.call("EndSession")
    assert rules(machine) == ["NVPW-RANGES-DIFFER"]


def test_only_ranges_of_the_target_level_count_against_the_limit(machine):
    rig = Rig(machine).start(maxRangesPerPass=2)
    rig.one_pass({"a": {name: {} for name in "uvwxyz"}, "b": {}})
    assert rules(machine) == []
    rig.one_pass(list("abcde"))
    assert (rig.decoded.numRangesDropped, rig.paths(), rules(machine)) == (3, ["a", "b"], ["NVPW-TOO-MANY-RANGES"])


def test_a_full_trace_buffer_drops_the_rest(machine):
    rig = Rig(machine).start(traceBufferSize=200)
    rig.one_pass(list("abc"))
    assert (rig.decoded.numTraceBytesDropped, rig.paths(), rules(machine)) == (
        88,
        ["a", "b"],
        ["NVPW-TRACE-BUFFER-FULL"],
    )


def test_trace_buffers_run_out_until_a_pass_is_decoded(machine):
    rig = Rig(machine).start(numTraceBuffers=1)
    rig.one_pass(decode=False)
    assert status(rig.call("BeginPass")) == "INSUFFICIENT_SPACE"
    rig.decode()
    rig.one_pass(decode=False)
    rig.call("EndSession")
    assert rules(machine) == ["NVPW-NO-TRACE-BUFFER", "NVPW-PASSES-NOT-DECODED"]


def test_ranges_beyond_the_image_vanish(machine):
    rig = Rig(machine, ranges=2).start()
    rig.one_pass(list("abcde"))
    assert (rig.decoded.numRangesDropped, rig.paths(), rules(machine)) == (0, ["a", "b"], ["NVPW-IMAGE-FULL"])


def test_a_cut_name_never_matches_itself(machine):
    rig = Rig(machine, name_length=4).start()
    rig.one_pass(["abc", "abcd", "z"])
    assert (rig.paths(), rules(machine)) == (["abc", "abc", "z", "abc"], ["NVPW-RANGE-NAME-TRUNCATED"])


def test_an_image_reused_by_a_later_session_is_a_warning(machine):
    rig = Rig(machine)
    for name in "ab":
        rig.start().one_pass([name])
        rig.call("EndSession")
    assert rig.paths() == ["a", "b"]
    assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-STALE-IMAGE", "warning")]


def test_another_chips_config_is_accepted_and_its_image_is_not(machine):
    rig = Rig(machine, chip="TU104").start()
    assert rules(machine) == ["NVPW-WRONG-CHIP"]
    rig.one_pass()
    assert (status(rig.decoded), rig.paths()) == ("INVALID_ARGUMENT", [])


def test_setting_the_config_again_restarts_the_round(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start()
    rig.one_pass()
    rig.set_config()
    assert (rig.one_pass().passIndex, rules(machine)) == (1, ["NVPW-ROUND-RESTARTED"])


@pytest.mark.parametrize("fields", [{"levels": 0}, {"first": 0}, {"targetNestingLevel": 0}, {"passIndex": 7}])
def test_bad_levels_and_passes_are_accepted(machine, fields):
    rig = Rig(machine)
    rig.begin_session()
    assert rig.set_config(**fields) == "SUCCESS"
    assert rig.one_pass().allPassesSubmitted
    assert rules(machine) == ["NVPW-BAD-LEVEL-OR-PASS"]


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"name": None}, "ARG-NULL-POINTER"),
        ({"name": 0x5000}, "ARG-BAD-POINTER"),
        ({"name": b"caf\xe9"}, "ARG-NOT-UTF8"),
        ({"name": "n" * 100_000}, "ARG-TOO-LARGE"),
        ({"name": "abcdef", "rangeNameLength": 3}, "NVPW-RANGE-NAME-LENGTH"),
        ({"name": "a", "buffer": 0}, "HANDLE-NULL"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_pushes(machine, fields, rule):
    assert (status(Rig(machine).push(**fields)), rules(machine)) == ("INVALID_ARGUMENT", [rule])


def test_nesting_has_a_limit(machine):
    rig = Rig(machine)
    assert [status(rig.push("a")) for _ in range(MAX_DEPTH + 1)][-2:] == ["SUCCESS", "INVALID_ARGUMENT"]


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"maxRangesPerPass": 0}, "NVPW-BAD-VALUE"),
        ({"device": 0}, "HANDLE-NULL"),
        ({"numTraceBuffers": 2**63}, "ARG-TOO-LARGE"),
    ],
)
def test_bad_sessions(machine, fields, rule):
    assert (Rig(machine).begin_session(**fields), rules(machine)) == ("INVALID_ARGUMENT", [rule])


def test_a_scratch_buffer_must_be_initialized(machine):
    rig = Rig(machine).start()
    rig.image["pCounterDataScratchBuffer"] = buffer(rig.image["counterDataScratchBufferSize"])
    assert (status(rig.decode()), rules(machine)) == ("SUCCESS", ["NVPW-SCRATCH-NOT-INITIALIZED"])


def test_a_session_left_open_is_found_at_the_end(machine):
    Rig(machine).start()
    assert rules(machine) == []
    machine.close()
    [violation] = machine.violations
    assert (violation.rule, violation.function) == ("NVPW-SESSION-LEFT-OPEN", "NVPW_VK_Profiler_Queue_BeginSession")
