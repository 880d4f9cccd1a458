"""Symptoms from public bug reports, as a client of fakeperf sees them."""

import ctypes

import pytest

from fakeperf.nvpw import client
from tests.nvpw.profiler.rig import Rig
from tests.nvpw.sampler.rig import Sampler
from tests.support import rules, status

INSTRUCTIONS = "smsp__inst_executed.sum"


def test_papi_601_an_image_that_is_not_initialized_again_shows_counts_with_no_work(machine):
    rig = Rig(machine, metrics=[INSTRUCTIONS])
    for instructions in (1000, 0):
        machine.work("a", instructions=instructions)
        rig.start().one_pass()
        rig.call("EndSession")
    assert rig.values()["a"][INSTRUCTIONS] > 0
    assert (status(rig.decoded), rules(machine)) == ("SUCCESS", ["NVPW-STALE-IMAGE"])


def passes_as_papi_counts_them(nv, raws, limit):
    """It gives up at the first failure, with its count still 0."""
    config = {"pRawMetricsConfig": nv.CUDA_RawMetricsConfig_Create(activityKind=1, pChipName="GA100").pRawMetricsConfig}
    requests = nv.array("NVPA_RawMetricRequest", [nv.struct("NVPA_RawMetricRequest", pMetricName=raw) for raw in raws])
    nv.RawMetricsConfig_BeginPassGroup(maxPassCount=limit, **config)
    if (
        status(nv.RawMetricsConfig_AddMetrics(pRawMetricRequests=requests, numMetricRequests=len(raws), **config))
        != "SUCCESS"
    ):
        return 0
    nv.RawMetricsConfig_EndPassGroup(**config)
    return nv.RawMetricsConfig_GetNumPasses(**config).numIsolatedPasses


def test_papi_303_a_metric_past_the_pass_limit_ends_with_zero_passes(machine, nv):
    with client.Evaluator(machine.binding(), "GA100", "CUDA") as evaluator:
        raws = evaluator.raw_counters(["sm__throughput.avg.pct_of_peak_sustained_elapsed"])
    assert passes_as_papi_counts_them(nv, raws, limit=1) == 0
    assert passes_as_papi_counts_them(nv, raws, limit=0) > 1
    assert rules(machine) == []


def test_papi_358_a_count_that_a_32_bit_int_prints_as_negative(fake_gpu):
    fake_gpu.work("kernel", "compute-bound", duration=0.02)
    [cycles] = client.profile(fake_gpu.binding(), ["sm__cycles_active.sum"], {"kernel": {}})["kernel"].values()
    assert cycles > 2**31
    assert ctypes.c_int32(int(cycles)).value < 0


def test_renderdoc_3739_passes_outrun_a_gpu_that_is_not_waited_for(machine):
    machine.fault("results-late", polls=3)
    rig = Rig(machine, "D3D11", metrics=["gpu__time_duration.sum", INSTRUCTIONS, "pcie__read_bytes.sum"])
    rig.start(numTraceBuffers=2)
    for _ in range(2):
        rig.one_pass()
        assert not rig.decoded.onePassCollected
    assert status(rig.call("BeginPass")) == "INSUFFICIENT_SPACE"


def test_cugraph_4797_decoding_fails_after_good_samples(machine):
    machine.fault("device-lost", nth=4)
    sampler = Sampler(machine, samples=64).start()
    assert [status(sampler.decode()) for _ in range(4)] == ["SUCCESS", "SUCCESS", "ERROR", "ERROR"]
    assert (len(sampler.triggers()), status(sampler.call("EndSession")), rules(machine)) == (32, "SUCCESS", [])


@pytest.mark.fakeperf(devices=["a100", "a100"])
def test_dcgm_303_one_gpu_yields_no_more_samples(fake_gpu):
    fake_gpu.fault("stalled-sampler", device=1, samples=2)
    samplers = [Sampler(fake_gpu, device=index, samples=64).start() for index in range(2)]
    for _ in range(50):
        fake_gpu.clock.advance(0.001)
        assert {status(sampler.decode()) for sampler in samplers} == {"SUCCESS"}
    assert [len(sampler.triggers()) for sampler in samplers] == [50, 2]
    for sampler in samplers:
        sampler.call("EndSession")
