"""How a Windows program finds the DLLs, and what it meets there."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path, PureWindowsPath

import pytest

from fakeperf import Machine, SettingError
from fakeperf.cli import main
from fakeperf.native import toolchain
from fakeperf.native.cache import BuildError
from fakeperf.native.loader import RealLibraryError
from tests.gpa.client import OUT, Client
from tests.support import DOES_NOTHING, FAKEPERF, ON_WINDOWS, only_linux, rules

only_windows = pytest.mark.skipif(not ON_WINDOWS, reason="needs a Windows Python; see `tox -e windows`")


@pytest.fixture
def details(machine, wine, build_exe):
    def run(*arguments):
        command = [*wine, build_exe("windows_details"), *arguments]
        return subprocess.run(command, text=True, capture_output=True, check=True, timeout=120).stdout.split()

    return run


def test_each_dll_is_found_under_its_real_name_with_its_real_exports(details):
    assert details("names") == ["10", "0"]


def test_a_bad_pointer_is_a_violation_and_no_crash(machine, details):
    assert details("pointers") == ["8", "8", "8", "0", "8", "8", "8"]
    assert (set(rules(machine)), sum(one.count for one in machine.violations)) == ({"ARG-BAD-POINTER"}, 6)


def test_a_long_has_four_bytes_and_a_wide_character_two(machine, details):
    uuid, canary, last_error = details("layouts")
    assert (canary, last_error, machine.trace[-1].detail) == ("intact", "1234", "C:\\Ā😀")
    gpa = Client(machine, "dx11").open()
    own = gpa.GetCounterUuid(gpa.context, 0, OUT)
    words = ((own.data_1, 4), (own.data_2, 2), (own.data_3, 2))
    assert bytes.fromhex(uuid) == b"".join(word.to_bytes(size, "little") for word, size in words) + bytes(own.data_4)


def test_a_program_steers_through_fakeperf_dll(machine, details):
    assert (details("steering"), machine.expected("frame", "pda__input_verts.sum")) == (["0"], 5e9)


def test_a_lone_copy_that_is_loaded_by_path_finds_the_runtime(machine, details, tmp_path):
    assert main(["libs", "--windows", str(tmp_path)]) == 0
    (tmp_path / "fakeperf_shim.dll").unlink()
    assert (details("none", PureWindowsPath("Z:", tmp_path)), rules(machine)) == ([], [])
    assert machine.calls["NVPW_D3D11_LoadDriver"] == 1


def test_dlls_beside_a_program_say_when_no_emulator_answers(wine, build_exe, tmp_path):
    main(["libs", "--windows", str(tmp_path)])
    command = [*wine, shutil.copy(build_exe("gpa_session"), tmp_path), "GPUTime"]
    assert "no emulator answers" in subprocess.run(command, text=True, capture_output=True).stderr
    assert subprocess.run([*FAKEPERF, "run", "--windows", "--", *command], capture_output=True).returncode == 0


@pytest.mark.parametrize("place", ["program", "working folder"])
def test_a_real_dll_that_would_win_is_a_clear_error(wine, build_exe, tmp_path, capfd, monkeypatch, place):
    for folder in ("program", "working folder"):
        (tmp_path / folder).mkdir()
    command = [*wine, str(shutil.copy(build_exe("nvpw_frame"), tmp_path / "program"))]
    (real := tmp_path / place / "NVPERF_grfx_host.dll").write_text("the real one")
    monkeypatch.chdir(tmp_path / "working folder")
    assert main(["run", "--windows", "--", *command]) == 2
    assert f"would load the real {real}".lower() in capfd.readouterr().err.lower()
    with Machine(windows=True), pytest.raises(RealLibraryError, match="Move it away"):
        subprocess.run(subprocess.list2cmdline(command), shell=True)
    assert (main(["libs", "--windows", str(real.parent)]), real.read_text()) == (2, "the real one")
    assert main(["libs", "--windows", "--force", str(real.parent)]) == main(["run", "--windows", "--", *command]) == 0


def test_a_process_that_has_ended_frees_the_counters_at_once(machine, wine, build_exe):
    for runs in range(1, 4):
        machine.run([*wine, build_exe("nvpw_frame"), "--mistake", "session-left-open"], capture_output=True, check=True)
        assert rules(machine) == ["NVPW-SESSION-LEFT-OPEN"] * runs


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("nvperf_grfx_host.dll", "NVPW_InitializeHost"),
        ("C:\\Program Files\\SDK\\GPUPERFAPIDX12-X64.DLL", "GpaInitialize"),
        ("/opt/libGPUPerfAPICounters.so", "GpaCounterLibGetFuncTable"),
        ("NvPmApi.Core", "NVPMGetExportTable"),
    ],
)
def test_the_python_door_takes_either_platforms_name(fake_gpu, name, function):
    assert hasattr(fake_gpu.cdll(name), function)
    assert not hasattr(fake_gpu.cdll(name), "NVPMInit")


@pytest.mark.parametrize("flag", ["--m32", "--cuda"])
def test_there_are_no_dlls_for_x86_or_cuda(tmp_path, capfd, flag):
    assert (main(["libs", "--windows", flag, str(tmp_path)]), "no DLLs" in capfd.readouterr().err) == (2, True)


@only_linux("Wine")
def test_without_a_compiler_the_machine_names_the_packages(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKEPERF_WINDOWS_CC", "no-such-cc")
    # The fault makes the DLLs differ from those in the cache.
    machine, before = Machine(windows=True), dict(os.environ)
    machine.fault("missing-symbol", function="NVPMGetCounterClockRate")
    with pytest.raises(BuildError, match="apt install gcc-mingw-w64-x86-64"):
        machine.__enter__()
    machine.close()
    assert dict(os.environ) == before


def test_a_long_build_shows_its_progress(monkeypatch):
    monkeypatch.setattr(toolchain, "_PROGRESS_SECONDS", 0.01)
    monkeypatch.setattr(toolchain.Progress, "show", (lines := []).append)

    def build():
        while not lines:
            time.sleep(0.001)
        return Path("built")

    assert toolchain._build([build], time.monotonic(), later=11) == [Path("built")]
    assert "compiling its libraries, 12 to go" in lines[0]


def test_a_pythons_own_sitecustomize_still_runs(machine, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    paths = os.pathsep.join([os.environ["PYTHONPATH"].partition(";")[0], str(tmp_path)])
    done = subprocess.run([sys.executable, "-c", ""], env=os.environ | {"PYTHONPATH": paths}, capture_output=True)
    assert (done.stdout.split(), done.stderr) == ([b"own"], b"")


@only_windows
def test_a_real_dll_in_this_process_fails_the_test(pytester, build_exe):
    real = shutil.copy(build_exe("stand_in", "-shared"), pytester.mkdir("real") / "NVPERF_host.dll")
    pytester.makepyfile(f"import ctypes\ndef test_loads(fake_gpu): ctypes.CDLL({str(real)!r})")
    result = pytester.runpytest_subprocess("-p", "no:faker")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*the real * is loaded in this process*"])


@only_windows
def test_a_child_python_finds_the_dlls_by_name(machine):
    source = "import ctypes; ctypes.CDLL('nvperf_grfx_host.dll').NVPW_InitializeHost((ctypes.c_size_t * 2)(16))"
    subprocess.run([sys.executable, "-c", source], check=True)
    assert machine.calls == {"NVPW_InitializeHost": 1}


@only_windows
def test_what_only_linux_has_is_refused_in_plain_words():
    with pytest.raises(SettingError, match="needs Linux"):
        Machine(vulkan=True)
    with Machine(cuda=True) as machine, pytest.raises(SettingError, match="no DLLs for `cuda`"):
        machine.run(DOES_NOTHING)
