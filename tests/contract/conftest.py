import shutil

import pytest


@pytest.fixture
def stand_in(build_client, tmp_path):
    """The path of a small library that is not fakeperf's."""
    (tmp_path / "real").mkdir()
    built = build_client("stand_in", "-shared", "-fPIC", "-Wl,-soname,libnvperf_host.so")
    return shutil.copy(built, tmp_path / "real" / "libnvperf_host.so")
