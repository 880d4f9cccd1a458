import subprocess

import pytest

from fakeperf.nvidia.catalog import Catalogs, Family, MetricType
from tests.support import FAKEPERF


@pytest.mark.perf_version("cuda-12.4")
def test_the_manuals_capture_gives_the_shipped_catalog(perf_backend, tmp_path, build_client):
    if perf_backend.is_fake:
        pytest.skip("test_capture.py captures from fakeperf")
    capture = ["capture", "--library", perf_backend.path, "--chip", "GM200", "--output", tmp_path]
    for arguments in (capture, ["run", "--catalogs", tmp_path, "--", build_client("nvpw_frame")]):
        subprocess.run([*FAKEPERF, *arguments], check=True)
    captured, shipped = (
        Catalogs(extra_folder=folder).chip("GM200").metrics(Family.GRAPHICS) for folder in (tmp_path, None)
    )
    assert captured is not shipped
    assert [captured.names(kind) for kind in MetricType] == [shipped.names(kind) for kind in MetricType]
