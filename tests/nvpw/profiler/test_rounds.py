"""Correct use: passes, levels, decoding and replay."""

import ctypes

import pytest

from fakeperf import Machine
from tests.nvpw.profiler.rig import CYCLES, FLAVOURS, TIME, TREE, Rig
from tests.support import errors, rules, status

INSTRUCTIONS = "smsp__inst_executed.sum"


@pytest.mark.parametrize("api", FLAVOURS)
def test_every_spelling_collects_the_same_values(api):
    with Machine() as machine:
        rig = Rig(machine, api, (TIME, CYCLES)).start(levels=3)
        done = [rig.one_pass(TREE) and rig.decoded.allPassesCollected for _ in range(6)]
        assert done == [False] * 5 + [True]
        assert status(rig.call("ClearConfig")) == status(rig.call("EndSession")) == "SUCCESS"
        assert rig.paths() == ["a", "e", "a/b", "a/d", "a/b/c"]
        assert rig.values() == {path: {m: machine.expected(path, m) for m in rig.metrics} for path in rig.paths()}
    assert rules(machine) == []


def test_the_level_is_the_inner_loop_and_a_new_round_can_follow(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start(levels=2)
    passes = [rig.one_pass(TREE) for _ in range(5)]
    assert [(p.passIndex, p.targetNestingLevel, p.allPassesSubmitted) for p in passes] == [
        (0, 2, False), (1, 1, False), (1, 2, False), (0, 1, True), (0, 2, False),
    ]  # fmt: skip


def test_what_is_not_collected_yet_is_nan(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start()
    rig.one_pass(["a"])
    assert rig.collected() == {"a": [True, False]}


def test_levels_above_the_first_appear_only_in_paths(machine):
    rig = Rig(machine).start(first=2)
    rig.one_pass(TREE)
    assert rig.paths() == ["a/b", "a/d"]


def test_a_parent_is_its_own_work_plus_its_childrens(machine):
    for path, count in {"a": 1, "a/b": 20, "a/b/c": 300, "a/d": 4000}.items():
        machine.work(path, instructions=count)
    rig = Rig(machine, metrics=(INSTRUCTIONS,)).start()
    rig.one_pass(TREE)
    assert rig.values()["a"][INSTRUCTIONS] == 4321


def test_a_path_twice_in_a_pass_adds_up_and_a_second_round_averages(machine):
    rig = Rig(machine, metrics=(INSTRUCTIONS,)).start()
    machine.work("a", instructions=100)
    rig.one_pass(["a", "b", "a"])
    assert rig.values()["a"][INSTRUCTIONS] == 200
    machine.work("a", instructions=600)
    rig.one_pass(["a"])
    assert rig.values()["a"][INSTRUCTIONS] == 400
    assert rules(machine) == []


def test_each_decode_takes_one_ended_pass(machine):
    rig = Rig(machine, metrics=(TIME, CYCLES)).start()
    assert not rig.decode().onePassCollected
    rig.one_pass(decode=False)
    rig.one_pass(decode=False)
    assert rig.paths() == []
    decodes = [rig.decode() for _ in range(3)]
    assert [(d.onePassCollected, d.allPassesCollected) for d in decodes] == [(1, 0), (1, 1), (0, 0)]
    assert (decodes[1].passIndexDecoded, decodes[1].pConfigDecoded) == (1, ctypes.addressof(rig.configuration.config))
    assert rules(machine) == []


def test_application_replay_fills_one_image_from_a_session_for_each_pass(machine):
    rig, position = Rig(machine, metrics=(TIME, CYCLES)), {"passIndex": 0, "targetNestingLevel": 1}
    for _ in range(4):
        rig.begin_session()
        rig.set_config(2, **position)
        ended = rig.one_pass(TREE)
        position = {name: getattr(ended, name) for name in position}
        rig.call("EndSession")
    assert ended.allPassesSubmitted
    assert rig.collected() == {path: [True, True] for path in ("a", "e", "a/b", "a/d")}
    assert rules(machine) == []


def test_each_physical_device_is_the_next_gpu():
    with Machine(["rtx3090", "rx6800xt", "rtx4090"]) as machine:
        rig = Rig(machine, chip="AD102")
        indices = [rig.nv.VK_Device_GetDeviceIndex(physicalDevice=handle).deviceIndex for handle in (7, 8, 9, 8)]
        assert indices == [0, 1, 0, 1]
        rig.start(physicalDevice=8).one_pass()
        rig.call("EndSession")
        assert rig.values()["a"][TIME] == machine.expected("a", TIME, device="rtx4090")


@pytest.mark.parametrize("api", FLAVOURS)
def test_queries_around_a_session(machine, api):
    rig = Rig(machine, api)
    assert getattr(rig.nv, f"{api}_Profiler_IsGpuSupported")().isSupported
    size = getattr(rig.nv, f"{api}_Profiler_CalcTraceBufferSize")(maxRangesPerPass=1000, avgRangeNameLength=33)
    assert size.traceBufferSize == 193536
    handles = {"device": 1} if api == "VK" else {}
    room = rig.call("GetCounterAvailability").counterAvailabilityImageSize
    fill = {"pCounterAvailabilityImage": bytes(room), "counterAvailabilityImageSize": room, **handles}
    assert status(rig.call("GetCounterAvailability", **fill)) == "SUCCESS"
    assert errors(machine) == []
    rig.begin_session()
    assert status(rig.call("GetCounterAvailability", **fill)) == "RESOURCE_UNAVAILABLE"
    assert errors(machine) == ["NVPW-AVAILABILITY-IN-SESSION"]


@pytest.mark.parametrize(
    ("api", "refusal"), [("VK", "UNSUPPORTED_GPU"), ("EGL", "UNSUPPORTED_GPU"), ("OpenGL", "INVALID_CONTEXT_STATE")]
)
def test_an_h100_refuses_graphics_profiling(api, refusal):
    with Machine("h100") as machine:
        rig = Rig(machine, api, chip="GH100")
        assert not getattr(rig.nv, f"{api}_Profiler_IsGpuSupported")().isSupported
        assert rig.begin_session() == refusal
