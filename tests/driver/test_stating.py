"""Stated submissions and resets, from Python and through fakeperf.h."""

import ctypes
from types import SimpleNamespace

import pytest

from fakeperf import SettingError
from fakeperf.nvpw.client import QUEUE
from tests.driver.renderer import Queue
from tests.support import rules

A, B = 0x5000, 0x5100
UNMATCHED = "SUBMISSION-UNMATCHED"


@pytest.fixture(params=["Python", "C"])
def steer(machine, request):
    machine.work("*", instructions=1000)
    if request.param == "Python":
        return machine
    control = machine.binding("libfakeperf.so")
    return SimpleNamespace(
        submit=lambda queue, buffers: control.fakeperf_submit(
            queue, (ctypes.c_void_p * len(buffers))(*buffers), len(buffers)
        ),
        reset_buffer=control.fakeperf_reset_buffer,
    )


def test_a_reset_forgets_frames_that_were_never_submitted(machine, steer):
    queue = Queue(machine)
    steer.submit(QUEUE, [])
    with queue.session(), queue.one_pass():
        for _ in range(3):
            steer.reset_buffer(A)
            queue.record(A, ["frame"])
        steer.submit(QUEUE, [A])
    assert (queue.instructions(), rules(machine)) == ({"frame": 1000}, [])


def test_after_a_reset_repeats_are_one_recording(machine, steer):
    queue = Queue(machine)
    steer.reset_buffer(A)
    queue.record(A, ["draw"] * 3)
    with queue.session():
        queue.run()
    assert (queue.instructions(), rules(machine)) == ({"draw": 3000}, [])


def test_a_buffer_that_was_reset_is_not_replayed(machine, steer):
    queue = Queue(machine)
    with queue.session():
        queue.run((A, ["a"]), (B, ["b"]))
    steer.reset_buffer(A)
    with queue.session():
        queue.run()
    assert list(queue.instructions()) == ["b"]


def test_submissions_keep_their_place_among_the_queues_own_ranges(machine, steer):
    queue = Queue(machine, "D3D12")
    queue.record(A, ["list"])
    with queue.session(levels=2):
        for _ in range(2):
            with queue.one_pass():
                queue.record(None, ["first"])
                queue.command(None, "second")
                steer.submit(QUEUE, [A])
                queue.command(None)
    assert (list(queue.instructions()), rules(machine)) == (["first", "second", "second/list"], [])


@pytest.mark.parametrize(
    ("queue_handle", "buffers", "words"),
    [(QUEUE, [0x999], "0x999"), (QUEUE, [A, 0x999], "0x999"), (0x777, [A, B], "submitted to 0x777")],
)
def test_a_submission_that_misses_is_reported(machine, steer, queue_handle, buffers, words):
    queue = Queue(machine)
    with queue.session(), queue.one_pass():
        queue.record(A, ["a"])
        queue.record(B, ["b"])
        steer.submit(queue_handle, buffers)
    [violation] = machine.violations
    assert (violation.rule, words in violation.message, violation.caller is not None) == (UNMATCHED, True, True)


def test_a_buffer_with_no_ranges_is_usual_beside_others_or_after_a_reset(machine, steer):
    queue = Queue(machine)
    with queue.session(), queue.one_pass():
        queue.record(A, ["a"])
        steer.submit(QUEUE, [A, 0x999])
        steer.reset_buffer(B)
        steer.submit(QUEUE, [B])
    assert (queue.instructions(), rules(machine)) == ({"a": 1000}, [])


def test_a_handle_must_be_a_number(machine):
    with pytest.raises(SettingError, match="a handle is a whole number"):
        machine.submit(QUEUE, [ctypes.c_void_p(A)])
