"""Real programs, on the real loader and lavapipe."""

import ctypes
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from fakeperf import Machine
from fakeperf.binding import text
from fakeperf.core.errors import FakeperfWarning, SettingError
from fakeperf.nvpw import client
from fakeperf.vulkan import lavapipe
from tests.cuda.nvml_client import Client as Nvml
from tests.support import FAKEPERF, ROOT, need, only_linux, rules
from tests.vulkan.system import SYSTEM_PYTHON, build_frames, need_lavapipe, need_programs, need_renderdoc

RANGES = ["frame 3 78 1 8 384", "frame/particles 0 0 1 8 384", "frame/shadow 1 72 0 0 0", "frame/lighting 2 6 0 0 0"]
SAMPLES = ["0 CSThreadGroupsLaunched 8", "0 CSThreadsLaunched 384", "1 PrimitivesIn 24", "2 PrimitivesIn 2"]
AMD = ("--gpu", "1")


@pytest.fixture
def frames(build_client):
    return build_frames(build_client)


def output(machine, *command, **variables):
    done = subprocess.run(command, env=machine.env() | variables, capture_output=True, text=True, timeout=120)
    return done.stdout.splitlines(), done


def gpus_in_vulkaninfo(machine):
    need_programs("vulkan-tools", "vulkaninfo")
    printed = output(machine, "vulkaninfo")[1].stdout.partition("Device Properties and Extensions")[2]
    return [dict(re.findall(r"(\w+) += (.*)", part)) for part in re.split(r"\nGPU\d+:", printed)[1:]]


@pytest.mark.parametrize(
    ("card", "shown"),
    [
        ("rtx3090", ["0x10de", "0x2204", "NVIDIA GeForce RTX 3090", "DRIVER_ID_NVIDIA_PROPRIETARY"]),
        ("rx6800xt", ["0x1002", "0x73bf", "AMD Radeon RX 6800 XT", "DRIVER_ID_AMD_OPEN_SOURCE"]),
    ],
)
def test_vulkaninfo_shows_the_card(card, shown):
    need_programs("vulkan-tools", "vulkaninfo")
    command = [*FAKEPERF, "run", "--vulkan", "--device", card, "--", "vulkaninfo", "--summary"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert re.findall(r"(?:vendorID|deviceID|deviceName|driverID) += (.*)", done.stdout) == shown
    assert "made no call" in done.stderr


def test_the_gpus_with_graphics_come_in_order_and_agree_with_nvml_and_nvpw():
    need_lavapipe()
    with Machine(["rtx4090", "h100", "rx7900xtx", "rtx3090", "rtx3090"], vulkan=True, cuda=True) as machine:
        first, amd, *twins = gpus_in_vulkaninfo(machine)
        nvml, nv = Nvml(machine), machine.binding()
        client.start_vulkan(nv)
        for index, gpu in zip([0, 2, 3], [first, *twins], strict=True):
            handle = nvml.ask("DeviceGetHandleByIndex_v2", index)
            pci = nvml.ask("DeviceGetPciInfo_v3", handle)
            assert gpu["deviceName"] == nvml.ask("DeviceGetName", handle)
            assert gpu["deviceName"] == text(nv.Device_GetNames(deviceIndex=index).pDeviceName)
            assert f"GPU-{gpu['deviceUUID']}" == nvml.ask("DeviceGetUUID", handle)
            assert (int(gpu["pciBus"]), int(gpu["deviceID"], 16)) == (pci["bus"], pci["pciDeviceId"] >> 16)
            assert gpu["driverInfo"] == nvml.ask("SystemGetDriverVersion")
        nvml.status("Shutdown")
    assert (amd["deviceName"], amd["pciBus"]) == ("AMD Radeon RX 7900 XTX", "3")


def test_a_machine_without_graphics_has_no_driver():
    need_programs("vulkan-tools", "vulkaninfo")
    with Machine("h100", vulkan=True) as machine:
        assert "ERROR_INCOMPATIBLE_DRIVER" in output(machine, "vulkaninfo")[1].stderr


@pytest.mark.parametrize("recording", ["each-frame", "once", "ahead"])
def test_frames_in_flight_give_exact_counts(machine, frames, recording):
    lines, done = output(machine, frames, "--record", recording)
    assert (done.returncode, lines[2:], rules(machine)) == (0, RANGES, [])
    assert min(machine.calls[name] for name in ("vkQueueSubmit", "vkQueueSubmit2", "vkCmdExecuteCommands")) > 0


@pytest.mark.parametrize(("arguments", "wanted"), [((), RANGES), (AMD, SAMPLES)])
def test_the_validation_layer_changes_nothing_and_finds_nothing(machine, frames, arguments, wanted):
    need(any(Path("/usr/share/vulkan").glob("*/VkLayer_khronos_validation.json")), "vulkan-validationlayers")
    layer = "VK_LAYER_KHRONOS_validation"
    lines, done = output(machine, frames, *arguments, VK_INSTANCE_LAYERS=layer, VK_LOADER_DEBUG="layer")
    assert f'Insert instance layer "{layer}"' in done.stderr
    assert (lines, rules(machine)) == (output(machine, frames, *arguments)[0], [])
    assert set(wanted) <= set(lines)


def test_the_second_of_two_equal_cards_is_told_apart(machine, frames):
    machine.fault("no-permission", device=0)
    lines, _ = output(machine, frames, "--gpu", "2")
    assert lines[1:] == ["NVPW device 1: NVIDIA GeForce RTX 3090", *RANGES]
    assert "no permission" in output(machine, frames)[1].stderr


@pytest.mark.parametrize(
    ("gpu", "mistake", "rule", "severity"),
    [
        (0, "never-submitted", "VULKAN-NEVER-SUBMITTED", "error"),
        (0, "submitted-early", "VULKAN-SUBMITTED-OUTSIDE-PASS", "error"),
        (0, "submitted-late", "VULKAN-SUBMITTED-OUTSIDE-PASS", "error"),
        (0, "other-queue", "VULKAN-WRONG-QUEUE", "error"),
        (0, "range-after-end", "VULKAN-BUFFER-NOT-RECORDING", "error"),
        (0, "scene-changes", "VULKAN-WORK-DIFFERS", "warning"),
        (0, "indirect-draw", "VULKAN-WORK-GUESSED", "warning"),
        (1, "never-submitted", "VULKAN-NEVER-SUBMITTED", "error"),
        (1, "submitted-late", "VULKAN-SUBMITTED-OUTSIDE-PASS", "error"),
        (1, "range-after-end", "VULKAN-BUFFER-NOT-RECORDING", "error"),
        (1, "scene-changes", "VULKAN-WORK-DIFFERS", "warning"),
        (1, "indirect-draw", "VULKAN-WORK-GUESSED", "warning"),
        (1, "no-extension", "GPA-EXTENSION-NOT-ENABLED", "warning"),
    ],
)
def test_each_mistake_is_named(machine, frames, gpu, mistake, rule, severity):
    assert output(machine, frames, "--gpu", str(gpu), "--mistake", mistake)[1].returncode == 0
    assert {(violation.rule, violation.severity) for violation in machine.violations} == {(rule, severity)}


def test_a_wait_that_would_never_end_is_named_and_ended(machine, frames, monkeypatch):
    monkeypatch.setattr("fakeperf.gpa.submissions.PATIENCE_SECONDS", 0.1)
    assert "Timeout" in output(machine, frames, *AMD, "--mistake", "awaited-in-vain")[1].stderr
    first = machine.violations[0]
    assert (first.rule, first.function) == ("VULKAN-RESULTS-AWAITED-IN-VAIN", "GPA_IsSessionComplete")


def test_a_late_submission_is_located_in_the_client(machine, frames):
    output(machine, frames, "--mistake", "submitted-late")
    assert "submit_frame" in machine.violations[0].location


def test_a_fault_reaches_the_client_in_lavapipes_place(machine, frames):
    machine.fail("vkQueueSubmit2", "VK_ERROR_DEVICE_LOST")
    assert re.search(r"vkQueueSubmit2.*: -4", output(machine, frames)[1].stderr)


def test_behind_renderdocs_layer_the_run_guesses_and_warns(machine, frames):
    need_renderdoc()
    lines, _ = output(machine, "renderdoccmd", "capture", "--wait-for-exit", frames, "--gpu", "2")
    assert "NVPW device 1: NVIDIA GeForce RTX 3090" in lines
    assert any(line.startswith("frame/particles ") for line in lines)
    assert [(one.rule, one.severity) for one in machine.violations] == [("VULKAN-HANDLES-HIDDEN", "warning")]


def test_renderdoc_fetches_every_amd_counter_of_vkcube(tmp_path):
    need_renderdoc()
    example, capture = ROOT / "examples/renderdoc", tmp_path / "cube.rdc"
    with Machine("rx6800xt", vulkan=True) as machine, pytest.warns(FakeperfWarning, match="made no call"):
        machine.run(["xvfb-run", "-a", SYSTEM_PYTHON, example / "capture.py", capture, "vkcube"], check=True)
    with Machine(scenario=example / "cube.toml") as machine:
        lines, done = output(machine, SYSTEM_PYTHON, example / "counters.py", capture)
        draws = (line.split()[1:] for line in lines if line.startswith("vkCmdDraw"))
        values = {name: float(value) for name, value in draws}
        assert (done.returncode, rules(machine)) == (0, [])
        assert (values["GSVerticesOut"], values["PrimitivesIn"], values["PSPixelsOut"]) == (36, 12, 123456)
        assert values["FetchSize"] == machine.expected("0", "FetchSize")
    assert len(values) == machine.calls["GpaEnableCounter"] > 100


def test_a_program_in_this_process_sees_the_cards():
    need_lavapipe()
    loader, instance, gpus = ctypes.CDLL(lavapipe.LOADER), ctypes.c_void_p(), (ctypes.c_void_p * 2)()
    before, properties = dict(os.environ), ctypes.create_string_buffer(824)
    with Machine(vulkan=True):
        assert loader.vkCreateInstance((ctypes.c_uint64 * 8)(1), None, ctypes.byref(instance)) == 0
        assert loader.vkEnumeratePhysicalDevices(instance, ctypes.byref(ctypes.c_uint32(2)), gpus) == 0
        loader.vkGetPhysicalDeviceProperties(ctypes.c_void_p(gpus[1]), properties)
        loader.vkDestroyInstance(instance, None)
    assert (properties.raw[20:].partition(b"\0")[0], dict(os.environ)) == (b"AMD Radeon RX 6800 XT", before)


def test_without_lavapipe_the_run_names_the_packages(tmp_path):
    need_lavapipe()
    environment = os.environ | dict.fromkeys(("XDG_DATA_DIRS", "XDG_DATA_HOME"), str(tmp_path))
    command = [*FAKEPERF, "run", "--vulkan", "--", "touch", tmp_path / "started"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "mesa-vulkan-drivers" in done.stderr, [*tmp_path.iterdir()]) == (2, True, [])


@only_linux("the Vulkan driver")
def test_without_a_loader_the_machine_names_the_packages(monkeypatch):
    monkeypatch.setattr(lavapipe, "LOADER", "libvulkan.so.0")
    with pytest.raises(SettingError, match="libvulkan1 and mesa-vulkan-drivers"):
        lavapipe.variables.__wrapped__()


def test_lavapipe_is_found_through_a_relative_path_or_by_choice(tmp_path, monkeypatch):
    need_lavapipe()
    real, folder = lavapipe.variables()["FAKEPERF_LAVAPIPE"], tmp_path / "vulkan/icd.d"
    folder.mkdir(parents=True)
    (folder / "own.so").symlink_to("/proc/self/exe")
    for name, library in (("i686", "./gone.so"), ("x86_64", "./own.so")):
        (folder / f"lvp_icd.{name}.json").write_text(json.dumps({"ICD": {"library_path": library}}))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert lavapipe.variables.__wrapped__()["FAKEPERF_LAVAPIPE"] == str(folder / "own.so")
    monkeypatch.setenv("FAKEPERF_LAVAPIPE", real)
    assert lavapipe.variables.__wrapped__()["FAKEPERF_LAVAPIPE"] == real
    monkeypatch.setenv("FAKEPERF_LAVAPIPE", str(folder / "lvp_icd.i686.json"))
    with pytest.raises(SettingError, match="must be the path of libvulkan_lvp"):
        lavapipe.variables.__wrapped__()
