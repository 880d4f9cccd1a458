"""The cost of one hot call."""

import ctypes
import itertools
import socket
import statistics
import subprocess
from unittest.mock import MagicMock

import pytest

from fakeperf import Binding
from fakeperf.nvpw.tables import nvpw_abi

pytestmark = pytest.mark.fakeperf(violations="ignore")
ROUNDS = {"rounds": 20_000, "warmup_rounds": 500}


def test_magic_mock(benchmark, report):
    mock = MagicMock()
    benchmark.pedantic(mock, args=(1,), **ROUNDS)
    assert mock.called
    for target in ("push", "sample"):
        report(target, "baseline", benchmark.stats["median"])


def test_push_range(benchmark, report, fake_gpu):
    library = ctypes.CDLL("libnvperf_host.so")
    nv = Binding(library, nvpw_abi())
    push = ctypes.byref(
        nv.struct("NVPW_VK_Profiler_CommandBuffer_PushRange_Params", commandBuffer=1, pRangeName="shadow")
    )
    pop = ctypes.byref(nv.struct("NVPW_VK_Profiler_CommandBuffer_PopRange_Params", commandBuffer=1))

    def close(_):
        library.NVPW_VK_Profiler_CommandBuffer_PopRange(pop)

    benchmark.pedantic(library.NVPW_VK_Profiler_CommandBuffer_PushRange, args=(push,), teardown=close, **ROUNDS)
    assert fake_gpu.violations == []
    report("push", "ours", benchmark.stats["median"])


def test_begin_sample(benchmark, report, fake_gpu):
    gpa, ids = ctypes.CDLL("libGPUPerfAPIVK.so"), itertools.count()
    context, session, commands = (ctypes.c_void_p() for _ in range(3))
    gpa.GpaInitialize(0)
    gpa.GpaOpenContext((ctypes.c_void_p * 3)(1, 2, 3), 0, ctypes.byref(context))
    gpa.GpaCreateSession(context, 0, ctypes.byref(session))
    gpa.GpaEnableCounterByName(session, b"GPUTime")
    gpa.GpaBeginSession(session)
    gpa.GpaBeginCommandList(session, 0, ctypes.c_void_p(4), 1, ctypes.byref(commands))
    benchmark.pedantic(
        gpa.GpaBeginSample,
        setup=lambda: ((next(ids), commands), {}),
        teardown=lambda *_: gpa.GpaEndSample(commands),
        **ROUNDS,
    )
    assert fake_gpu.violations == []
    report("sample", "ours", benchmark.stats["median"])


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


@pytest.mark.parametrize("call", ["push", "sample"])
def test_from_a_child_process(report, fake_gpu, call_loop, call):
    # Alternated, since a round trip's cost depends on where the scheduler has put the two ends.
    pairs = [
        (float(fake_gpu.run([call_loop, call], capture_output=True, check=True).stdout), bare_round_trip(call_loop))
        for _ in range(7)
    ]
    assert fake_gpu.calls.total() > 100_000
    for side, seconds in zip(("ours", "baseline"), zip(*pairs, strict=True), strict=True):
        report(f"child {call}", side, statistics.median(seconds))
