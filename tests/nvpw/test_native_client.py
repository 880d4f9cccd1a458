"""An unmodified C client, from start-up to values."""

import ctypes
import subprocess

import pytest

from fakeperf import Binding, Machine
from fakeperf.nvpw import client
from fakeperf.nvpw.tables import nvpw_abi
from tests.support import FAKEPERF, NVPW_NAME, rules

METRICS = ["gpu__time_duration.sum", "smsp__inst_executed.sum", "sm__throughput.avg.pct_of_peak_sustained_elapsed"]
FRAME = {"frame": {"shadow": {}, "lighting": {}}}


@pytest.fixture
def program(build_client):
    return build_client("nvpw_frame")


def table(output):
    return {path: list(map(float, values)) for path, *values in map(str.split, output.splitlines())}


def test_it_profiles_a_frame_under_the_fixture_and_the_command(fake_gpu, program):
    printed = fake_gpu.run([program], text=True, capture_output=True, check=True).stdout
    assert fake_gpu.violations == []
    assert fake_gpu.calls["NVPW_VK_Profiler_Queue_EndPass"] > 2 * 2
    paths = ("frame", "frame/shadow", "frame/lighting")
    assert table(printed) == {path: [fake_gpu.expected(path, metric) for metric in METRICS] for path in paths}
    done = subprocess.run([*FAKEPERF, "run", "--", program], text=True, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, printed, "")


@pytest.mark.parametrize(
    ("mistake", "rule"),
    [
        ("no-session", "NVPW-NO-SESSION"),
        ("second-session", "NVPW-SESSION-ALREADY-OPEN"),
        ("no-config", "NVPW-NO-CONFIG"),
        ("no-pass", "NVPW-NO-PASS"),
        ("nested-pass", "NVPW-PASS-ALREADY-OPEN"),
        ("config-in-pass", "NVPW-SET-CONFIG-IN-PASS"),
        ("abandoned-pass", "NVPW-PASS-ABANDONED"),
        ("never-decodes", "NVPW-NO-TRACE-BUFFER"),
        ("stray-pop", "NVPW-POP-WITHOUT-PUSH"),
        ("open-range", "NVPW-RANGE-OPEN-AT-END-PASS"),
        ("ranges-differ", "NVPW-RANGES-DIFFER"),
        ("too-many-ranges", "NVPW-TOO-MANY-RANGES"),
        ("trace-overflow", "NVPW-TRACE-BUFFER-FULL"),
        ("image-overflow", "NVPW-IMAGE-FULL"),
        ("truncated-name", "NVPW-RANGE-NAME-TRUNCATED"),
        ("stale-image", "NVPW-STALE-IMAGE"),
        ("other-chip", "NVPW-WRONG-CHIP"),
        ("struct-size", "NVPW-STRUCT-SIZE"),
        ("destroyed-handle", "HANDLE-DESTROYED"),
        ("session-left-open", "NVPW-SESSION-LEFT-OPEN"),
    ],
)
def test_each_mistake_is_named(machine, program, mistake, rule):
    machine.run([program, "--mistake", mistake], capture_output=True, timeout=60)
    assert rules(machine)[0] == rule


def image_of_child(program, folder, seed):
    with Machine(seed=seed) as machine:
        machine.run([program, "--save", folder / "image"], capture_output=True, check=True)
    return (folder / "image").read_bytes()


def image_in_process(binding, seed):
    with Machine(seed=seed) as machine:
        nv = binding(machine)
        with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
            return bytes(client.collect(nv, client.configure(nv, evaluator, METRICS), FRAME))


def test_a_seed_gives_the_same_bytes_through_every_door_and_process(program, tmp_path):
    image = image_of_child(program, tmp_path, 7)
    assert image_in_process(Machine.binding, 7) == image
    assert image_in_process(lambda _: Binding(ctypes.CDLL(NVPW_NAME), nvpw_abi()), 7) == image
    subprocess.run(
        [*FAKEPERF, "run", "--seed", "7", program, "--save", tmp_path / "other"], check=True, capture_output=True
    )
    assert (tmp_path / "other").read_bytes() == image
    assert image_of_child(program, tmp_path, 8) != image


def test_a_32_bit_client_makes_the_same_image(program, build_client, tmp_path):
    assert image_of_child(build_client("nvpw_frame", "-m32"), tmp_path, 7) == image_of_child(program, tmp_path, 7)


def test_a_saved_image_evaluates_in_another_process_with_no_gpu(fake_gpu, program, tmp_path):
    printed = fake_gpu.run([program, "--save", tmp_path / "image"], capture_output=True, check=True).stdout
    command = [*FAKEPERF, "run", "--device", "none", "--seed", "99", "--", program, "--load", tmp_path / "image"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == printed


def test_an_injected_fault_takes_the_clients_error_path(fake_gpu, program):
    fake_gpu.fail("NVPW_VK_Profiler_Queue_BeginSession", "NVPA_STATUS_INSUFFICIENT_PRIVILEGE")
    assert "permission" in fake_gpu.run([program], text=True, capture_output=True).stderr


def test_it_works_under_address_sanitizer(fake_gpu, build_client):
    done = fake_gpu.run([build_client("nvpw_frame", "-fsanitize=address")], text=True, capture_output=True)
    assert (done.returncode, done.stderr, len(table(done.stdout))) == (0, "", 3)
