"""The cost of one hot call."""

import ctypes
import itertools
import socket
import statistics
import subprocess
import time
from unittest.mock import MagicMock

import pytest

from fakeperf import Binding
from fakeperf.nvpw.tables import nvpw_abi

pytestmark = pytest.mark.fakeperf(violations="ignore")
ROUNDS = {"rounds": 20_000, "warmup_rounds": 500}


@pytest.fixture
def against_a_mock(benchmark, report):
    """Times a call, with a MagicMock call after each, so that both meet the same load on the machine."""

    def measure(what, function, arguments, undo):
        mock, seconds = MagicMock(), []

        def between(*_):
            undo()
            start = time.perf_counter()
            mock(1)
            seconds.append(time.perf_counter() - start)

        benchmark.pedantic(function, setup=lambda: (arguments(), {}), teardown=between, **ROUNDS)
        ours = benchmark.stats["median"]
        report(f"{what}, same process, traced", "A `MagicMock` call", 0.7, ours, statistics.median(seconds))

    return measure


def test_push_range(against_a_mock, fake_gpu):
    library = ctypes.CDLL("libnvperf_host.so")
    nv = Binding(library, nvpw_abi())
    push = ctypes.byref(
        nv.struct("NVPW_VK_Profiler_CommandBuffer_PushRange_Params", commandBuffer=1, pRangeName="shadow")
    )
    pop = ctypes.byref(nv.struct("NVPW_VK_Profiler_CommandBuffer_PopRange_Params", commandBuffer=1))
    against_a_mock(
        "PushRange",
        library.NVPW_VK_Profiler_CommandBuffer_PushRange,
        lambda: (push,),
        lambda: library.NVPW_VK_Profiler_CommandBuffer_PopRange(pop),
    )
    assert fake_gpu.violations == []


def test_begin_sample(against_a_mock, fake_gpu):
    gpa, ids = ctypes.CDLL("libGPUPerfAPIVK.so"), itertools.count()
    context, session, commands = (ctypes.c_void_p() for _ in range(3))
    gpa.GpaInitialize(0)
    gpa.GpaOpenContext((ctypes.c_void_p * 3)(1, 2, 3), 0, ctypes.byref(context))
    gpa.GpaCreateSession(context, 0, ctypes.byref(session))
    gpa.GpaEnableCounterByName(session, b"GPUTime")
    gpa.GpaBeginSession(session)
    gpa.GpaBeginCommandList(session, 0, ctypes.c_void_p(4), 1, ctypes.byref(commands))
    against_a_mock("BeginSample", gpa.GpaBeginSample, lambda: (next(ids), commands), lambda: gpa.GpaEndSample(commands))
    assert fake_gpu.violations == []


def bare_round_trip(program):
    ours, theirs = socket.socketpair()
    with (
        ours,
        subprocess.Popen([program, str(theirs.fileno())], pass_fds=[theirs.fileno()], stdout=subprocess.PIPE) as child,
    ):
        theirs.close()
        while message := ours.recv(64):
            ours.sendall(message)
        return float(child.stdout.read())


@pytest.mark.parametrize(
    ("call", "what", "target"),
    [
        ("push", "PushRange", 1.8),
        ("sample", "BeginSample", 1.8),
        pytest.param(
            "repeat",
            "A repeated `cudaDeviceGetAttribute`",
            0.1,
            marks=pytest.mark.fakeperf(cuda=True, violations="ignore"),
        ),
    ],
)
def test_from_a_child_process(report, fake_gpu, call_loop, call, what, target):
    # Alternated, since a round trip's cost depends on where the scheduler has put the two ends.
    pairs = [
        (float(fake_gpu.run([call_loop, call], capture_output=True, check=True).stdout), bare_round_trip(call_loop))
        for _ in range(7)
    ]
    assert fake_gpu.calls.total() > 70_000
    ours, bare = map(statistics.median, zip(*pairs, strict=True))
    report(f"{what} from a child process", "A bare socket round trip", target, ours, bare)
