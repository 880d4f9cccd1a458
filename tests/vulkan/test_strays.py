"""NVPW's ranges that a pass went without: who is blamed, and who is not."""

import random

import pytest

from tests.support import rules
from tests.vulkan.driver import COUNTS, Device, Profiler, words

VERTICES = COUNTS[1]


@pytest.fixture
def profiler(device):
    return Profiler(device, [VERTICES])


def found(machine):
    return {(violation.rule.removeprefix("VULKAN-"), violation.severity) for violation in machine.violations}


@pytest.mark.parametrize("seed", range(24))
def test_a_correct_renderer_is_never_blamed_and_gets_exact_counts(machine, device, seed):
    chance, profiler = random.Random(seed), Profiler(device, [VERTICES, COUNTS[0]])
    ahead, static, parts = chance.randrange(3), chance.random() < 0.3, chance.randint(1, 3)
    ring = [[device.begin() for _ in range(parts)] for _ in range(ahead + chance.randint(1, 3))]
    recorded = shown = 0

    def frame():
        nonlocal recorded, shown
        while recorded <= shown + ahead:
            for part, commands in enumerate(ring[recorded % len(ring)] if recorded < len(ring) or not static else ()):
                profiler.record({f"part {part}": 3 * part + 3}, commands)
            recorded += 1
        device.submit(*ring[shown % len(ring)])
        shown += 1

    def unprofiled_frames():
        for _ in range(chance.randrange(3)):
            frame()

    unprofiled_frames()
    profiler.start()
    for _ in range(4):
        unprofiled_frames()
        profiler.run_pass(frame)
    unprofiled_frames()
    profiler.call("EndSession")
    unprofiled_frames()
    assert {path: row[VERTICES] for path, row in profiler.values().items()} == {
        f"part {part}": 3 * part + 3 for part in range(parts)
    }
    assert rules(machine) == []


@pytest.mark.parametrize("fate", ["kept", "begun again", "reset", "pool reset", "freed", "pool destroyed"])
def test_one_forgotten_buffer_among_others(machine, device, profiler, fate):
    vk = device.vk

    def frame():
        device.submit(profiler.record({"scene": 3}))
        forgotten = profiler.record({"overlay": 6})
        {
            "kept": lambda: None,
            "begun again": lambda: device.submit(profiler.record({}, forgotten)),
            "reset": lambda: (vk.vkResetCommandBuffer(forgotten, 0), device.submit(forgotten)),
            "pool reset": lambda: (vk.vkResetCommandPool(device.handle, device.pool, 0), device.submit(forgotten)),
            "freed": lambda: vk.vkFreeCommandBuffers(device.handle, device.pool, 1, words(forgotten)),
            "pool destroyed": lambda: vk.vkDestroyCommandPool(device.handle, device.pool, None),
        }[fate]()

    assert (profiler.profile(frame), found(machine)) == ({"scene": [3]}, {("NEVER-SUBMITTED", "error")})
    (violation,) = machine.violations
    assert '"overlay"' in violation.message
    assert violation.function.endswith("EndSession" if fate == "kept" else "EndPass")


def test_a_secondary_buffer_that_no_primary_executes(machine, device, profiler):
    profiler.profile(lambda: (profiler.record({"inner": 3}), device.submit(profiler.record({"outer": 3}))))
    assert found(machine) == {("NEVER-SUBMITTED", "error")}


def test_buffers_from_before_the_session_that_no_pass_runs(machine, profiler):
    profiler.record({"scene": 3})
    assert (profiler.profile(lambda: None), found(machine)) == ({}, {("NEVER-SUBMITTED", "error")})


def test_a_pass_is_one_frame_behind_its_buffers(machine, device, profiler):
    recorded = []
    profiler.start()
    for _ in range(2):
        profiler.run_pass(lambda: (device.submit(*recorded[-1:]), recorded.append(profiler.record({"scene": 3}))))
    assert found(machine) == {("SUBMITTED-OUTSIDE-PASS", "error")}


def test_ranges_on_a_second_queue_only_warn_and_are_not_counted(machine, device, profiler):
    other = device.another_queue()

    def frame():
        device.submit(profiler.record({"scene": 3}))
        device.submit(profiler.record({"scene": 30}), profiler.record({"async": 6}), queue=other)

    assert (profiler.profile(frame), found(machine)) == ({"scene": [3]}, {("WRONG-QUEUE", "warning")})


def test_a_frame_that_was_recorded_ahead_under_another_name_only_warns(machine, device, profiler):
    first = profiler.record({"frame 1": 3})
    profiler.profile(lambda: (profiler.record({"frame 2": 3}), device.submit(first)))
    assert found(machine) == {("NEVER-SUBMITTED", "warning")}


def test_a_pass_with_nothing_to_measure_is_no_mistake(machine, device, profiler):
    later = profiler.record({"scene": 3})
    profiler.start().run_pass(lambda: device.submit(profiler.record({})))
    profiler.run_pass(lambda: device.submit(later))
    profiler.call("EndSession")
    assert rules(machine) == []


def test_sessions_on_two_gpus_keep_their_own_buffers(machine, device, profiler):
    second = Device(machine, 2, fresh=True)
    other = Profiler(second, [VERTICES])
    other.queue = {"queue": second.queue}
    other.start(device=second.handle)

    def both():
        commands = other.record({"right": 6})
        device.submit(profiler.record({"left": 3}))
        other.run_pass(lambda: second.submit(commands))

    assert (profiler.profile(both), other.paths(), rules(machine)) == ({"left": [3]}, ["right"], [])


def test_a_failed_submission_excuses_the_client(machine, device, profiler):
    machine.fail("vkQueueSubmit", "VK_ERROR_OUT_OF_HOST_MEMORY")
    device.vk = device.vk.unchecked
    assert (profiler.profile_frame({"scene": 3}), rules(machine)) == ({}, [])


def test_handles_that_the_driver_lacks_are_guessed_with_one_warning(machine):
    profiler = Profiler(Device(machine, fresh=True), [VERTICES])
    counts = profiler.profile(lambda: profiler.play(["a", "b"]))
    assert (list(counts), rules(machine)) == (["a", "b"], ["VULKAN-HANDLES-HIDDEN"])
    assert machine.violations[0].count == 1
