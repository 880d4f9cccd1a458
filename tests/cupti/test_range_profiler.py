"""The order, modes and faults of cuptiRangeProfiler."""

import threading

import pytest

from fakeperf import Machine
from tests.cupti.kernels import (
    APPLICATION_REPLAY,
    AUTO,
    BLOCKS,
    GRID,
    KERNEL_REPLAY,
    THROUGHPUT,
    USER,
    USER_REPLAY,
    Profiler,
    Program,
)
from tests.support import CUDA_DROP_INS, only_linux, rules

THREE = [("a", 3, 64), ("b", 5, 33), ("a", 7, 256)]
GRIDS = [[3, 6, 192], [5, 10, 165], [7, 56, 1792]]
NESTED = ["outer", ("a", 2, 32), ["inner", *THREE], ["idle"]]


@pytest.fixture
def machine():
    with Machine("h100", cuda=True, violations="ignore") as made:
        yield made


def grids(table):
    return {name: values[:3] for name, values in table.items()}


@pytest.mark.parametrize("replay", [KERNEL_REPLAY, USER_REPLAY])
def test_auto_ranges_count_the_launches_and_go_on_after_the_image_is_cleared(machine, replay):
    profiler = Profiler(machine, replay=replay)
    profiler.launch()
    assert grids(profiler.collect(*THREE)) == dict(zip("012", GRIDS, strict=True))
    assert profiler.runs == (1 if replay == KERNEL_REPLAY else profiler.passes) <= profiler.passes > 1
    profiler.clear()
    assert grids(profiler.collect(*THREE)) == dict(zip("345", GRIDS, strict=True))
    profiler.close()
    assert (rules(machine), machine.left_open()) == ([], [])


def test_a_range_with_no_launch_still_takes_time(machine):
    profiler = Profiler(machine, ["gpu__time_duration.sum"], ranges=USER, replay=USER_REPLAY, numNestingLevels=2)
    table = profiler.collect(["outer", ["empty"], ["busy", ("a", 2, 32)]])
    [outer], [empty], [busy] = (table[name] for name in ("outer", "outer/empty", "outer/busy"))
    assert 0 < empty == outer - busy


def test_user_ranges_hold_their_launches_and_a_second_round_reuses_them(machine):
    profiler = Profiler(machine, ranges=USER, replay=USER_REPLAY, numNestingLevels=2)
    first = profiler.collect(NESTED)
    assert grids(first) == {"outer": [17, 74, 2213], "outer/inner": [15, 72, 2149], "outer/idle": [0, 0, 0]}
    assert first["outer/idle"][3] == 0 < first["outer"][3]
    assert (profiler.runs, profiler.collect(NESTED), rules(machine)) == (2 * profiler.passes, first, [])


def test_a_config_for_each_pass_resumes_the_round_and_still_compares_its_passes(machine):
    profiler = Profiler(machine, ranges=USER, replay=USER_REPLAY, numNestingLevels=2)
    stop = profiler.one_pass(NESTED)
    assert (stop.passIndex, stop.targetNestingLevel, stop.isAllPassSubmitted) == (0, 2, 0)
    profiler.configure(targetNestingLevel=2)
    stop = profiler.one_pass(NESTED)
    assert (stop.passIndex, stop.targetNestingLevel, rules(machine)) == (1, 1, [])
    profiler.configure(passIndex=1)
    profiler.one_pass(["other"])
    assert rules(machine) == ["NVPW-RANGES-DIFFER"]


def test_application_replay_runs_the_pass_that_it_is_given(machine):
    profiler = Profiler(machine, replay=APPLICATION_REPLAY)
    profiler.configure(passIndex=profiler.passes - 1)
    assert profiler.one_pass(*THREE).isAllPassSubmitted


@pytest.mark.parametrize("ranges", [AUTO, USER])
def test_passes_with_other_launches_are_named(machine, ranges):
    profiler = Profiler(machine, ranges=ranges, replay=USER_REPLAY)
    for blocks in (3, 4):
        profiler.one_pass(*([("k", blocks, 32)] if ranges == AUTO else [["a", ("k", blocks, 32)]]))
    assert rules(machine) == ["CUPTI-LAUNCHES-DIFFER"]
    assert "0 launches of 'k' with 3 blocks of 32 threads" in machine.violations[0].message.replace('"', "'")


def test_a_full_image_drops_ranges_without_counting_them(machine):
    profiler = Profiler(machine, room=2)
    profiler.one_pass(*THREE)
    assert (profiler.call("DecodeData").numOfRangeDropped, list(profiler.read())) == (0, ["0", "1"])
    assert [(found.rule, found.severity) for found in machine.violations] == [("CUPTI-RANGES-DROPPED", "warning")]


@pytest.mark.parametrize(("replay", "broken"), [(KERNEL_REPLAY, []), (USER_REPLAY, ["NVPW-TOO-MANY-RANGES"])])
def test_the_limit_of_a_pass_does_not_bind_kernel_replay(machine, replay, broken):
    table = Profiler(machine, [BLOCKS], replay=replay, maxRangesPerPass=2).collect(*THREE)
    assert (len(table), rules(machine)) == (3 - len(broken), broken)


@pytest.mark.parametrize(
    ("calls", "last", "rule"),
    [
        ("Stop", "INVALID_OPERATION", "CUPTI-RANGE-PROFILER-ORDER"),
        ("Start Start", "INVALID_OPERATION", "CUPTI-RANGE-PROFILER-ORDER"),
        ("Start DecodeData", "INVALID_OPERATION", "CUPTI-RANGE-PROFILER-ORDER"),
        ("PushRange", "SUCCESS", "NVPW-RANGE-OUTSIDE-PASS"),
        ("Start PushRange Stop", "SUCCESS", "NVPW-RANGE-OPEN-AT-END-PASS"),
        ("Start PopRange Stop", "SUCCESS", "NVPW-POP-WITHOUT-PUSH"),
        ("Start Disable", "SUCCESS", "NVPW-PASS-ABANDONED"),
        ("Start Stop Disable", "SUCCESS", "NVPW-PASSES-NOT-DECODED"),
        ("Disable Start", "INVALID_PARAMETER", "HANDLE-DESTROYED"),
        ("GetDevicePartitionInfo", "INVALID_PARAMETER", "NVPW-BAD-VALUE"),
    ],
)
def test_mistakes(machine, calls, last, rule):
    assert (Profiler(machine, ranges=USER, replay=USER_REPLAY).do(calls)[-1], rules(machine)) == (last, [rule])


def test_a_wrong_order_is_told_in_the_words_of_these_calls(machine):
    Profiler(machine).do("Stop")
    assert machine.violations[0].legal == ("SetConfig", "Start", "DecodeData", "Disable")


def test_calls_before_a_size_or_a_config(machine):
    profiler = Profiler(machine)
    profiler.do("Disable")
    profiler.object = profiler.cupti.cuptiRangeProfilerEnable().pRangeProfilerObject
    assert (profiler.clear().status, profiler.do("Start")) == ("CUPTI_ERROR_INVALID_OPERATION", ["INVALID_OPERATION"])
    assert set(rules(machine)) == {"CUPTI-RANGE-PROFILER-ORDER"}


def test_a_push_among_auto_ranges_does_nothing(machine):
    assert list(Profiler(machine).collect(["a", *THREE])) == ["0", "1", "2"]
    assert rules(machine) == ["CUPTI-PUSH-IN-AUTO-RANGES"]


@pytest.mark.parametrize(
    ("changes", "status", "rule"),
    [
        ({"range": 0}, "INVALID_PARAMETER", "NVPW-BAD-VALUE"),
        ({"replayMode": USER_REPLAY, "maxRangesPerPass": 0}, "INVALID_PARAMETER", "NVPW-BAD-VALUE"),
        ({"range": USER}, "NOT_SUPPORTED", "CUPTI-UNSUPPORTED-MODE"),
        ({"range": USER, "replayMode": USER_REPLAY, "targetNestingLevel": 0}, "SUCCESS", "CUPTI-TARGET-LEVEL-UNSET"),
    ],
)
def test_bad_configs(machine, changes, status, rule):
    assert Profiler(machine).configure(**changes).status.endswith(status)
    assert rules(machine) == [rule]


def test_a_null_context_is_the_threads_own(machine):
    cupti, statuses = Program(machine).cupti.unchecked, []
    thread = threading.Thread(target=lambda: statuses.append(cupti.cuptiRangeProfilerEnable().status))
    thread.start(), thread.join()
    statuses += [cupti.cuptiRangeProfilerEnable(ctx=context).status for context in (0x100, 0, 0)]
    assert [status.split("_", 2)[-1] for status in statuses] == [*["INVALID_CONTEXT"] * 2, "SUCCESS", "HARDWARE_BUSY"]
    assert set(rules(machine)) == {"CUPTI-NO-CONTEXT", "NVPW-SESSION-ALREADY-OPEN"}


def test_launches_of_another_context_are_not_counted(machine):
    profiler = Profiler(machine)
    profiler.call("Start")
    other = Program(machine)
    profiler.cuda.cuCtxCreate_v2(profiler.cuda.type("CUcontext")(), 0, 0)
    other.launch()
    profiler.do("Stop DecodeData")
    assert profiler.read() == {}


def test_a_context_that_ends_takes_its_session_along(machine):
    profiler = Profiler(machine)
    profiler.cuda.cuDevicePrimaryCtxReset(0)
    assert rules(machine) == ["NVPW-SESSION-LEFT-OPEN"]
    assert grids(Profiler(machine).collect(THREE[0])) == {"0": GRIDS[0]}


@pytest.mark.parametrize(
    ("preset", "status"), [("no-permission", "INSUFFICIENT_PRIVILEGES"), ("counters-busy", "HARDWARE_BUSY")]
)
def test_presets_refuse_to_enable(machine, preset, status):
    cupti = Program(machine).cupti.unchecked
    machine.fault(preset)
    assert (cupti.cuptiRangeProfilerEnable().status, rules(machine)) == (f"CUPTI_ERROR_{status}", [])


def test_a_lost_device_fails_the_pass_and_can_be_disabled(machine):
    profiler = Profiler(machine)
    profiler.call("Start")
    machine.fault("device-lost")
    assert (profiler.do("Stop Disable"), rules(machine)) == (["UNKNOWN", "SUCCESS"], [])


def test_user_ranges_need_no_libcuda():
    with Machine("h100", cupti=True) as machine:
        machine.work("a", blocks=12)
        profiler = Profiler(machine, [*GRID, THROUGHPUT], ranges=USER, replay=USER_REPLAY)
        assert profiler.collect(["a"])["a"][0] == 12
        profiler.close()


@only_linux(CUDA_DROP_INS)
@pytest.mark.parametrize("flags", [[], ["user-replay"]])
def test_a_c_client_profiles_two_gpus_from_two_threads(build_client, flags):
    with Machine(["h100", "rtx3090"], cuda=True, drop_ins=False) as machine:
        machine.work(kernel="saxpy", instructions=[5_000_000, 700_000])
        machine.work(kernel="reduce", device="h100", instructions=900)
        machine.pin("1", "smsp__inst_executed.sum", 1200, device=1)
        done = machine.run([build_client("cuda_kernels"), *flags], capture_output=True, text=True, check=True)
        throughput = machine.expected("2", THROUGHPUT, device=1)
    lines = done.stdout.splitlines()
    assert [line.rpartition(",")[0] for line in lines] == [
        "gpu 0 range 0: 4096 blocks, 32768 warps, 1048576 threads, 5000000 instructions",
        "gpu 0 range 1: 5 blocks, 10 warps, 165 threads, 900 instructions",
        "gpu 0 range 2: 1024 blocks, 4096 warps, 131072 threads, 700000 instructions",
        "gpu 1 range 0: 8192 blocks, 65536 warps, 2097152 threads, 5000000 instructions",
        "gpu 1 range 1: 5 blocks, 10 warps, 165 threads, 1200 instructions",
        "gpu 1 range 2: 1024 blocks, 4096 warps, 131072 threads, 700000 instructions",
    ]
    assert lines[-1].endswith(f" {throughput:.1f}% of peak")
    assert machine.violations == []
