"""Faults and time, through the simplest of the APIs."""

import ctypes
import subprocess
from datetime import timedelta

import pytest
from freezegun import freeze_time

from fakeperf import Machine, SettingError
from fakeperf.driver.clock import START
from tests.support import native, rules


def failures(calls=8, seed=0, **trigger):
    with Machine(seed=seed) as machine:
        machine.fail("NVPMSetWarning*", "NVPM_FAILURE", **trigger)
        library = ctypes.CDLL(native("libNVPerfSDK.so"))
        return [number for number in range(1, calls + 1) if library.NVPMSetWarningLevel(0) == -1]


@pytest.mark.parametrize(
    ("trigger", "failing"),
    [({}, [1, 2, 3, 4, 5, 6, 7, 8]), ({"nth": 3}, [3]), ({"times": 2}, [1, 2]), ({"nth": 4, "times": 2}, [4, 5])],
)
def test_a_fault_strikes_when_told(trigger, failing):
    assert failures(**trigger) == failing


def test_chance_is_seeded():
    first = failures(1000, chance=0.25)
    assert 200 < len(first) < 300
    assert failures(1000, chance=0.25) == first != failures(1000, seed=1, chance=0.25)


def test_what_never_applied_is_reported(machine):
    machine.fail("NVPMInit", "NVPM_FAILURE", nth=2)
    machine.fault("mig")
    machine.work("frame", "idle")
    machine.pin(0, "GPUTime", 1)
    for metric in ("GPUTime", "gpu_idle", "gpu__time_duration.sum"):
        machine.expected("frame", metric)
    machine.close()
    assert rules(machine) == ["SCENARIO-UNMATCHED"]
    assert all(part in machine.violations[0].message for part in ("NVPMInit", "mig", '"frame"', "GPUTime"))


def test_the_clock_starts_at_a_fixed_instant_and_only_moves_on(machine):
    machine.clock.advance(timedelta(seconds=1.5))
    assert machine.clock.now_ns == (START.timestamp() + 1.5) * 1e9
    with pytest.raises(SettingError, match="forwards"):
        machine.clock.advance(-1)


def test_a_child_sees_frozen_time_and_the_server_does_not_hang(fake_gpu, build_client):
    client = build_client("nvpm_frame")
    with freeze_time("2030-01-01"):
        done = fake_gpu.run([client], stdout=subprocess.PIPE, text=True, check=True)
    assert {line.split("|", 2)[2] for line in done.stdout.splitlines() if line.startswith("sample")} == {"0|0"}
