"""Which command buffers a pass gets when no submission is stated, and what is said about the guess."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fakeperf import Machine
from fakeperf.driver.recording import MAX_DEPTH
from tests.driver.renderer import BUFFERED, INSTRUCTIONS, TIME, Queue
from tests.support import rules

A, B, C, D = range(0x5000, 0x5400, 0x100)
TWO_PASSES = (INSTRUCTIONS, TIME)
GUESSED = "SUBMISSION-GUESSED"


@pytest.fixture
def machine():
    with Machine(["rtx3090", "rtx4090"], violations="ignore", drop_ins=False) as made:
        made.work("*", instructions=1000)
        yield made


@pytest.fixture(params=BUFFERED)
def queue(machine, request):
    return Queue(machine, request.param, metrics=TWO_PASSES)


def severities(machine):
    return {violation.rule: violation.severity for violation in machine.violations}


def test_a_session_that_begins_after_its_first_frame_is_recorded_counts_one_frame(machine, queue):
    for _ in range(10):
        queue.record(A, ["clear", "draw", "draw"])
    with queue.session():
        queue.run()
        queue.record(A, ["clear", "draw", "draw"])
        queue.run()
    assert queue.instructions() == {"clear": 1000, "draw": 2000}


def test_a_later_pass_bears_out_the_guess(machine, queue):
    for frame in range(10):
        queue.record((A, B, C)[frame % 3], ["frame"])
    with queue.session():
        queue.run()
        queue.run((B, ["frame"]))
    assert (queue.instructions(), rules(machine)) == ({"frame": 1000}, [])


def test_a_ring_recorded_once_counts_once_and_says_that_it_guessed(machine, queue):
    for buffer in (A, B, C):
        queue.record(buffer, ["frame"])
    with queue.session():
        queue.run()
        queue.run()
    assert (queue.instructions(), severities(machine)) == ({"frame": 1000}, {GUESSED: "warning"})
    assert "fakeperf_submit" in str(machine.violations[0])


def test_a_guess_is_told_of_though_its_round_never_ends(machine, queue):
    queue.record(A, ["frame", "frame"])
    with queue.session():
        queue.run()
    assert rules(machine) == [GUESSED]


def test_repeats_inside_a_pass_add_up(machine, queue):
    with queue.session():
        for _ in range(2):
            queue.run((A, ["draw", "draw"]), (B, ["draw"]))
    assert (queue.instructions(), rules(machine)) == ({"draw": 3000}, [])


def test_frames_with_other_ranges_before_the_session_are_left_out(machine, queue):
    for frame in range(7):
        queue.record((A, B, C)[frame % 3], ["menu"])
    with queue.session():
        queue.run((B, ["game"]))
        queue.run((C, ["game"]))
    assert (queue.instructions(), rules(machine)) == ({"game": 1000}, [])


def test_a_buffer_that_may_be_static_is_not_left_out_in_silence(machine, queue):
    queue.record(A, ["scene"])
    with queue.session():
        queue.run((B, ["overlay"]))
        queue.run((B, ["overlay"]))
    assert (queue.instructions(), rules(machine)) == ({"overlay": 1000}, [GUESSED])


def test_a_reused_buffer_beside_a_new_one_is_a_guess_and_no_error(machine, queue):
    with queue.session():
        queue.run((A, ["scene"]), (B, ["overlay"]))
        queue.run((B, ["overlay"]))
    assert (list(queue.instructions()), severities(machine)) == (["scene", "overlay"], {GUESSED: "warning"})


def test_ranges_that_differ_under_every_reading_are_an_error(machine, queue):
    with queue.session():
        queue.run((A, ["a"]))
        queue.run((B, ["b"]))
    assert severities(machine) == {"NVPW-RANGES-DIFFER": "error"}


def test_a_limit_passed_only_by_a_guess_is_a_warning_and_hides_no_later_error(machine, queue):
    queue.record(A, ["a"])
    queue.record(B, ["b"])
    for recordings in ([], [(A, ["a", "b"])]):
        with queue.session(ranges=1):
            queue.run(*recordings)
    assert [(v.rule, v.severity, "fakeperf_submit" in v.message) for v in machine.violations] == [
        ("NVPW-TOO-MANY-RANGES", "warning", True),
        ("NVPW-TOO-MANY-RANGES", "error", False),
    ]


def test_an_open_range_in_every_buffer_of_a_ring_is_an_error(machine, queue):
    for buffer in (A, B, C):
        queue.command(buffer, "frame")
    with queue.session():
        queue.run()
    assert severities(machine)["NVPW-RANGE-OPEN-AT-END-PASS"] == "error"


def test_a_range_whose_end_is_recorded_first_is_no_error(machine, queue):
    with queue.session(levels=2):
        for _ in range(4):
            with queue.one_pass():
                queue.command(C)
                queue.record(B, ["draw"])
                queue.command(A, "frame")
    assert (queue.instructions(), rules(machine)) == ({"frame": 2000, "frame/draw": 1000}, [GUESSED])


def test_a_range_that_spans_buffers_may_warm_up_for_any_time(machine, queue):
    def frame():
        queue.record(A, ["clear"])
        queue.command(A, "frame")
        queue.record(B, ["draw"])
        queue.command(C)

    for _ in range(MAX_DEPTH + 1):
        frame()
    with queue.session(levels=2):
        for _ in range(4):
            with queue.one_pass():
                frame()
    assert (queue.instructions(), rules(machine)) == ({"clear": 1000, "frame": 2000, "frame/draw": 1000}, [])


def test_one_list_can_be_recorded_again_for_each_range_on_the_queue(machine):
    queue = Queue(machine, "D3D12")
    with queue.session(levels=2):
        for replayed in (False, True):
            with queue.one_pass():
                for outer, inner in ("ax", "by"):
                    queue.command(None, outer)
                    queue.record(A, [] if replayed else [inner])
                    queue.command(None)
    assert (list(queue.instructions()), rules(machine)) == (["a", "b", "a/x", "b/y"], [])


def test_a_buffer_recorded_once_serves_later_sessions_but_one_frames_buffer_does_not(machine):
    queue = Queue(machine, "D3D12")

    def session(*recordings):
        with queue.session(levels=2):
            for _ in range(2):
                with queue.one_pass():
                    queue.command(None, "frame")
                    for buffer, ranges in recordings:
                        queue.record(buffer, ranges)
                    queue.command(None)
        return list(queue.instructions())

    queue.record(A, ["static"])
    assert session() == session() == ["frame", "frame/static"]
    assert (session((B, ["dynamic"])), session()) == (["frame", "frame/dynamic"], ["frame"])


@pytest.mark.parametrize("other", ["D3D12", "D3D11", "OpenGL", "EGL"])
def test_each_api_has_its_own_queues_and_buffers_whatever_their_numbers(machine, other):
    vulkan, second = Queue(machine, "VK"), Queue(machine, other)
    vulkan.record(A, ["vulkan"])
    with second.session():
        second.run((B if other in BUFFERED else None, ["other"]))
    with vulkan.session():
        vulkan.run()
    assert (vulkan.instructions(), second.instructions(), rules(machine)) == ({"vulkan": 1000}, {"other": 1000}, [])


@pytest.mark.parametrize("api", BUFFERED)
def test_each_queue_replays_its_own_buffers(machine, api):
    queues = [Queue(machine, api, handle=0x4000 + gpu, gpu=gpu, metrics=TWO_PASSES) for gpu in range(2)]
    with queues[0].session(), queues[1].session():
        for queue, buffer, name in zip(queues, (A, B), "lr", strict=True):
            queue.record(buffer, [name])
            queue.run()
        for queue in queues:
            queue.run()
    assert ([queue.instructions() for queue in queues], rules(machine)) == ([{"l": 1000}, {"r": 1000}], [])


@pytest.mark.parametrize("api", BUFFERED)
def test_overlapping_passes_get_the_buffers_of_their_own_threads(machine, api):
    queues = [Queue(machine, api, handle=0x4000 + gpu, gpu=gpu, metrics=TWO_PASSES) for gpu in range(2)]
    together = threading.Barrier(2, timeout=60)

    def render(queue, recordings):
        with queue.session():
            for _ in range(2):
                with queue.one_pass():
                    together.wait()
                    for buffer, name in recordings:
                        queue.record(buffer, [name])
                    together.wait()
        return list(queue.instructions())

    with ThreadPoolExecutor(2) as threads:
        paths = list(threads.map(render, queues, ([(A, "a")], [(B, "b"), (C, "c"), (D, "d")])))
    assert (paths, rules(machine)) == ([["a"], ["b", "c", "d"]], [])
