"""Each test that takes perf_backend runs on fakeperf, and on NVIDIA's library where its wheel is installed."""

import nvpw_cffi
import nvpw_ctypes
import pytest

import fakeperf


@pytest.mark.parametrize("module", [nvpw_ctypes, nvpw_cffi], ids=["ctypes", "cffi"])
def test_declarations(module):
    fakeperf.check_binding(module, nvpw="cuda-12.4")


def test_passes(perf_backend):
    nvpw = nvpw_ctypes.Nvpw(perf_backend.path)
    assert nvpw.passes("GA102", ["gpu__time_duration.sum", "dram__bytes_read.sum"]) == 1
    assert nvpw.passes("GA102", ["sm__throughput.avg.pct_of_peak_sustained_elapsed"]) > 1


def test_unknown_names(perf_backend):
    nvpw = nvpw_ctypes.Nvpw(perf_backend.path)
    with pytest.raises(ValueError, match="INVALID_ARGUMENT"):
        nvpw.raw_counters("GA102", "no__such_metric.sum")
    with pytest.raises(ValueError, match="UNSUPPORTED_GPU"):
        nvpw.raw_counters("XY100", "gpu__time_duration.sum")


@pytest.mark.perf_version("cuda-12.4", "cuda-13.0")
def test_hopper_is_listed(perf_backend):
    assert "GH100" in nvpw_cffi.Nvpw(perf_backend.path).chips()


def test_an_image_grows_with_its_ranges(perf_backend):
    nvpw = nvpw_cffi.Nvpw(perf_backend.path)
    assert 0 < len(nvpw.empty_image("GA102", ranges=1)) < len(nvpw.empty_image("GA102", ranges=100))


@pytest.mark.perf_fake_only
def test_the_config_is_destroyed_after_a_failure(perf_backend):
    perf_backend.machine.fail("NVPW_RawMetricsConfig_AddMetrics", "NVPA_STATUS_ERROR")
    with pytest.raises(ValueError, match="AddMetrics: ERROR"):
        nvpw_ctypes.Nvpw(perf_backend.path).passes("GA102", ["gpu__time_duration.sum"])
    assert perf_backend.machine.left_open() == []
