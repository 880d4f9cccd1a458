import shutil

import pytest

from tests.support import NVPW_NAME, ON_WINDOWS


@pytest.fixture
def stand_in(build_client, tmp_path):
    """The path of a small library that is not fakeperf's."""
    (tmp_path / "real").mkdir()
    built = build_client("stand_in", "-shared", *["-Wl,-soname,libnvperf_host.so"] * (not ON_WINDOWS))
    return shutil.copy(built, tmp_path / "real" / NVPW_NAME)
