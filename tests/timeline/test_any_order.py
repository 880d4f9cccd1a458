"""Whatever a client calls, slices nest and every violation is marked."""

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from tests.robustness.test_walks import GpaWalk, NvpmWalk, NvpwWalk
from tests.robustness.walk import SETTINGS
from tests.timeline.reader import Timeline


@pytest.mark.parametrize(
    ("base", "soname"),
    [(NvpwWalk, "libnvperf_host.so"), (GpaWalk, "libGPUPerfAPIVK.so"), (NvpmWalk, "libNVPerfSDK.so")],
)
def test_random_calls(path, base, soname):
    class Recorded(base):
        topic = "D3D12_Profiler"

        def prepare(self):
            self.machine.timeline(path)
            super().prepare()

        def teardown(self):
            super().teardown()
            assert len(Timeline(path).marks) == sum(violation.count for violation in self.machine.violations)

    Recorded.soname = soname
    run_state_machine_as_test(Recorded, settings=settings(SETTINGS, max_examples=SETTINGS.max_examples // 2))
