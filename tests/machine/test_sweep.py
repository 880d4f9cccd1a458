import json
import re
import sys

import pytest

from fakeperf import SettingError, sweep
from fakeperf.cli import main
from tests.support import CUDA_DROP_INS, DOES_NOTHING, ON_WINDOWS, native, only_linux


def test_each_call_site_fails_once_and_its_outcome_is_named(build_client):
    results = sweep([build_client("careless")], timeout=10 if ON_WINDOWS else 3)
    assert [(result.site.function, result.site.nth, result.outcome) for result in results] == [
        ("NVPMInit", 1, "failed"),
        ("NVPMAddCounterByName", 1, "crashed"),
        ("NVPMAddCounterByName", 2, "hung"),
        ("NVPMBeginExperiment", 1, "misused"),
        ("NVPMBeginPass", 1, "leaked"),
        ("NVPMEndPass", 1, "survived"),
        ("NVPMEndExperiment", 1, "survived"),
        ("NVPMShutdown", 1, "survived"),
    ]
    assert (
        len({result.site.location for result in results if re.match(r"careless(\.exe)?\+0x", result.site.location)})
        == 8
    )


def test_an_uncaught_python_exception_is_a_crash():
    program = f"import ctypes; assert not ctypes.CDLL('{native('libNVPerfSDK.so')}').NVPMInit()"
    (result,) = sweep([sys.executable, "-c", program], status="NVPM_FAILURE", prepare=lambda m: m.work(0, "idle"))
    assert (result.outcome, result.site.status, "AssertionError" in result.output) == ("crashed", "NVPM_FAILURE", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"devices": "none"}, "exited with 1 with no call failing"),
        ({"calls": "NVPMInt"}, 'nearest is "NVPMInit"'),
        ({"status": "NVPM_FAILUR"}, 'nearest is "NVPM_FAILURE"'),
        ({"timeout": 0}, "above 0"),
    ],
)
def test_a_sweep_that_cannot_work_says_why(build_client, options, message):
    with pytest.raises(SettingError, match=message):
        sweep([build_client("careless")], **options)


def test_the_command(build_client, capsys):
    assert main(["sweep", "--calls", "*BeginPass", "--json", "--", str(build_client("careless"))]) == 1
    assert json.loads(capsys.readouterr().out)[0]["violations"] == ["NVPM-EXPERIMENT-LEFT-OPEN"]
    assert main(["sweep", "--calls", "*Init", "--", str(build_client("careless"))]) == 0
    assert "1 call sites: 1 failed" in capsys.readouterr().out
    assert (main(["sweep", "--", *DOES_NOTHING]), main(["sweep", "--", "/absent"])) == (2, 2)


@only_linux(CUDA_DROP_INS)
def test_a_sweep_covers_cuda_and_cupti(build_client):
    outcomes = {
        result.site.function: result.outcome
        for result in sweep([build_client("cuda_kernels")], cuda=True, devices=["h100"])
    }
    chosen = ("cuDeviceGetCount", "cuptiProfilerHostInitialize", "cuLaunchKernel", "cuptiRangeProfilerStop")
    assert [outcomes[function] for function in chosen] == ["failed", "failed", "leaked", "leaked"]
