"""The fixture clients, built for Windows and for Linux."""

import subprocess

import pytest

from fakeperf import Machine
from tests.support import FAKEPERF, only_linux, rules

pytestmark = only_linux("the other half of these comparisons")


def printed_and_broken(command, **options):
    with Machine(seed=7, violations="ignore", drop_ins=False, **options) as machine:
        done = machine.run(command, text=True, capture_output=True, timeout=120)
    return done.returncode, done.stdout, done.stderr, rules(machine)


@pytest.fixture
def on_both(wine, build_client, build_exe):
    """Checks that a client does the same on both, and gives its status, output, complaints and broken rules."""

    def run(name, *arguments, flags=(), **options):
        on_windows = printed_and_broken([*wine, build_exe(name, *flags), *arguments], windows=True, **options)
        assert on_windows == printed_and_broken([build_client(name, *flags), *arguments], **options)
        return on_windows

    return run


@pytest.mark.parametrize("api", ["D3D12", "D3D11", "VK"])
def test_nvpw_gives_the_same_values_and_image(wine, build_client, build_exe, tmp_path, api):
    linux, windows = tmp_path / "linux", tmp_path / "windows"
    here = printed_and_broken([build_client("nvpw_frame"), "--api", api, "--save", linux])
    there = printed_and_broken([*wine, build_exe("nvpw_frame"), "--api", api, "--save", windows], windows=True)
    assert (there, windows.read_bytes()) == (here, linux.read_bytes())
    assert (there[0], len(there[1].splitlines()), there[3]) == (0, 3, [])


@pytest.mark.parametrize("version", ["3.7", "3.17"])
def test_gpa_gives_the_same_values(on_both, version):
    status, printed, _, broken = on_both("gpa_session", "GPUTime", "FetchSize", "GPUBusy", gpa=version)
    assert (status, len(printed.splitlines()), broken) == (0, 10, [])


@pytest.mark.parametrize("generation", ["-DFLAT", "-DTABLE"])
def test_nvpm_gives_the_same_values(on_both, generation):
    status, printed, _, broken = on_both("nvpm_frame", flags=[generation])
    assert (status, len(printed.splitlines()), broken) == (0, 30, [])


@pytest.mark.parametrize("api", ["D3D12", "D3D11"])
@pytest.mark.parametrize(
    ("mistake", "rule"),
    [
        ("no-config", "NVPW-NO-CONFIG"),
        ("open-range", "NVPW-RANGE-OPEN-AT-END-PASS"),
        ("struct-size", "NVPW-STRUCT-SIZE"),
        ("session-left-open", "NVPW-SESSION-LEFT-OPEN"),
    ],
)
def test_nvpws_mistakes_are_named(on_both, api, mistake, rule):
    assert on_both("nvpw_frame", "--api", api, "--mistake", mistake)[3][0] == rule


def test_gpas_mistake_is_named_and_logged(on_both):
    _, _, log, broken = on_both("gpa_session")
    assert (broken[0], log.startswith("log 1: ")) == ("GPA-NO-COUNTERS-ENABLED", True)


def test_nvpms_mistake_is_named(on_both, tmp_path):
    (tmp_path / "fault.toml").write_text('[[fault]]\ncall = "NVPMBeginPass"\nstatus = "NVPM_FAILURE"\n')
    assert on_both("careless", scenario=tmp_path / "fault.toml")[3][0] == "NVPM-EXPERIMENT-LEFT-OPEN"


def test_the_command_needs_the_flag_and_says_so(wine, build_exe):
    command = ["--", *wine, build_exe("nvpw_frame", "-g"), "--api", "D3D12", "--mistake", "stray-pop"]
    done = subprocess.run([*FAKEPERF, "run", "--windows", *command], text=True, capture_output=True)
    assert (done.returncode, "NVPW-POP-WITHOUT-PUSH" in done.stderr) == (3, True)
    assert "called at attempt (" in done.stderr
    assert "needs `--windows`" in subprocess.run([*FAKEPERF, "run", *command], text=True, capture_output=True).stderr
