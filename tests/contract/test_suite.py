import json

import pytest

from fakeperf.cli import main
from fakeperf.contract import suite
from fakeperf.contract.cases import CASES
from fakeperf.contract.libraries import identify, versioned_surfaces
from tests.support import NVPW_NAME, SEGFAULT

EVERY_LIBRARY = {f"{surface.name}-{surface.abi.version}": (api, surface) for api, surface in versioned_surfaces()}


@pytest.mark.parametrize(("api", "surface"), EVERY_LIBRARY.values(), ids=EVERY_LIBRARY)
def test_no_case_that_may_meet_a_gpu_breaks_a_rule_or_sets_the_clocks(api, surface):
    runs = [suite.run_on_fakeperf(case, api, surface, gpu=True) for case in suite.cases_for(surface).values()]
    called = {seen.function for run in runs for seen in run}
    assert called
    assert not any("Clock" in function for function in called)


def test_the_gpu_case_runs_to_its_end():
    seen = suite.run_on_fakeperf(CASES["nvpw_target.nested_ranges"], *EVERY_LIBRARY["nvpw-cuda-12.4"], gpu=True)
    assert {"outer": [True, True], "outer/inner": [True, True]} in [observation.value for observation in seen]
    assert seen[-1].function == "cuptiProfilerDeInitialize"


@pytest.mark.parametrize(("case", "collected"), [("user_ranges", {"outer": True}), ("pm_sampling", {"first": True})])
def test_cuptis_gpu_cases_run_to_their_ends(case, collected):
    seen = suite.run_on_fakeperf(CASES[f"cupti_target.{case}"], *EVERY_LIBRARY["nvpw-cuda-13.0"], gpu=True)
    assert collected in [observation.value for observation in seen]
    assert seen[-1].function == "cuptiProfilerDeInitialize"


def test_differences_and_crashes_are_listed_by_function(stand_in, capsys, monkeypatch):
    monkeypatch.setattr(suite, "has_gpu", lambda vendor: False)
    assert main(["contract", "--library", str(stand_in)]) == 1
    printed = capsys.readouterr().out
    assert 'NVPW_InitializeTarget\n  status: "NVPA_STATUS_UNSUPPORTED_GPU" from the library' in printed
    assert f'NVPW_GetSupportedChipNames\n  status: "crashed with {SEGFAULT}" from the library' in printed
    assert "NVPW_GetDeviceCount\n  exported: false from the library" in printed


@pytest.mark.exhaustive
def test_wrong_calls_never_run_beside_a_gpu(stand_in, monkeypatch):
    monkeypatch.setattr(suite, "has_gpu", lambda vendor: True)
    result = suite.compare(identify(stand_in))
    assert [name for name in result.ran if "misuse" in name] == []
    assert "nvpw_misuse.config_order" in result.skipped


def test_what_is_no_real_library_is_explained(tmp_path, capsys, build_client):
    main(["libs", str(tmp_path)])
    (tmp_path / "text.so").write_text("no library")
    other = build_client("careless", "-shared")
    causes = {
        "absent.so": "is no file",
        "text.so": "cannot load",
        NVPW_NAME: "own libraries",
        other: "no function",
    }
    for name, cause in causes.items():
        assert main(["contract", "--library", str(tmp_path / name)]) == 2
        assert cause in capsys.readouterr().err


def test_with_no_library_it_says_so(capsys, monkeypatch):
    monkeypatch.setattr("fakeperf.contract.command.find_libraries", lambda given: [])
    monkeypatch.delenv("FAKEPERF_REQUIRE_REAL", raising=False)
    assert main(["contract", "--json"]) == 0
    out, err = capsys.readouterr()
    assert (json.loads(out), f"compared nothing, and ran {len(CASES)} cases" in err) == ([], True)
    monkeypatch.setenv("FAKEPERF_REQUIRE_REAL", "1")
    assert main(["contract"]) == 2
