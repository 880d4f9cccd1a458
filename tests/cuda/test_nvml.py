"""NVML's life cycle, finding devices, its mistakes and its faults."""

import ctypes
import os
from types import SimpleNamespace

import pytest

from fakeperf import Machine
from tests.cuda.nvml_client import Client
from tests.support import errors, only_linux, rules

SUCCESS, UNINITIALIZED, INVALID_ARGUMENT, NOT_SUPPORTED, NO_PERMISSION = range(5)
NOT_FOUND, INSUFFICIENT_SIZE, DRIVER_NOT_LOADED, GPU_IS_LOST, VERSION_MISMATCH = 6, 7, 9, 15, 25
TDP, UNLIMITED = 0xFFFF_FF01, 0xFFFF_FF02
SM = 1


@pytest.fixture
def machine():
    with Machine(["h100", "rx6800xt", "rtx3090"], cuda=True, violations="ignore", drop_ins=False) as made:
        yield made


@pytest.fixture
def nvml(machine):
    return Client(machine)


@pytest.fixture
def nvpw(machine):
    nv = machine.binding("libnvperf_host.so")
    nv.InitializeTarget()
    nv.VK_LoadDriver(instance=0x1000)
    return nv


@pytest.mark.parametrize(("start", "flags"), [("Init", ()), ("Init_v2", ()), ("InitWithFlags", (2,))])
def test_it_counts_its_users(machine, nvml, start, flags):
    assert [nvml.status(start, *flags), nvml.status("Shutdown")] == [SUCCESS, SUCCESS]
    assert nvml.ask("DeviceGetCount") == nvml.ask("DeviceGetCount_v2") == 2
    assert (nvml.status("Shutdown"), rules(machine)) == (SUCCESS, [])
    assert nvml.refusal("DeviceGetCount_v2") == nvml.refusal("DeviceGetIndex", nvml.first) == UNINITIALIZED
    assert nvml.status("Shutdown") == UNINITIALIZED
    assert rules(machine) == ["NVML-NOT-INITIALIZED", "NVML-NOT-INITIALIZED", "NVML-EXTRA-SHUTDOWN"]


def test_a_handle_outlives_a_shutdown(machine, nvml):
    nvml.status("Shutdown"), nvml.status("Init")
    assert nvml.ask("DeviceGetHandleByIndex", 0) == nvml.first


def test_never_shutting_down_is_a_warning(machine, nvml):
    machine.close()
    assert (rules(machine), errors(machine)) == (["NVML-LEFT-INITIALIZED"], [])


@pytest.mark.parametrize("device", ["none", "rx6800xt"])
def test_with_no_driver_it_does_not_start(device):
    with Machine(device, cuda=True, drop_ins=False) as machine:
        library = machine.cdll("libnvidia-ml.so")
        assert [library.nvmlInit_v2(), library.nvmlShutdown()] == [DRIVER_NOT_LOADED, UNINITIALIZED]
        assert not machine.violations


@pytest.mark.parametrize(
    ("version", "driver", "cuda"), [("all", "580.178.04", 13000), ("cuda-12.4", "550.54.15", 12040)]
)
def test_versions_follow_nvpw(version, driver, cuda):
    with Machine("a100", cuda=True, nvpw=version, drop_ins=False, violations="ignore") as machine:
        nvml = Client(machine)
        assert nvml.ask("SystemGetDriverVersion") == driver
        assert nvml.ask("SystemGetNVMLVersion") == f"{cuda // 1000}.{driver}"
        assert nvml.ask("SystemGetCudaDriverVersion") == nvml.ask("SystemGetCudaDriverVersion_v2") == cuda
        assert nvml.ask("UnitGetCount") == nvml.ask("GetExcludedDeviceCount") == 0


def test_an_old_driver_works_and_says_that_it_is_old(machine, nvml):
    machine.fault("old-driver")
    assert nvml.ask("SystemGetCudaDriverVersion") < 13000
    assert nvml.ask("SystemGetDriverVersion") < "580"
    assert nvml.ask("DeviceGetName", nvml.first) == "NVIDIA H100 80GB HBM3"


def test_statuses_have_words(nvml):
    words = [ctypes.string_at(nvml.nv.nvmlErrorString(status)).decode() for status in (0, 3, 4, 9, 12345)]
    assert words == ["Success", "Not Supported", "Insufficient Permissions", "Driver Not Loaded", "Unknown Error"]


def test_devices_are_those_of_nvpw(machine, nvml, nvpw, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    buses = nvpw.array("NVPW_PciBusId", [nvpw.struct("NVPW_PciBusId")] * 2)
    nvpw.Device_GetPciBusIds(pBusIds=buses, numDevices=2)
    for index, bus in enumerate(each.bus for each in buses):
        device = nvml.ask("DeviceGetHandleByIndex_v2", index)
        uuid = bytes(nvpw.Device_GetUUID(deviceIndex=index).uuidString).rstrip(b"\0").decode()
        assert (nvml.ask("DeviceGetUUID", device), nvml.ask("DeviceGetHandleByUUID", uuid)) == (uuid, device)
        assert nvml.ask("DeviceGetIndex", device) == nvml.ask("DeviceGetMinorNumber", device) == index
        long_id = nvml.ask("DeviceGetPciInfo_v3", device)["busId"]
        assert long_id == f"00000000:{bus:02X}:00.0"
        for bus_id in (long_id, f"0:{bus:x}:0", f"{bus:x}:00.0"):
            assert nvml.ask("DeviceGetHandleByPciBusId", bus_id) == device
            assert nvml.ask("DeviceGetHandleByPciBusId_v2", bus_id) == device


@pytest.mark.parametrize("function", ["DeviceGetPciInfo", "DeviceGetPciInfo_v2"])
def test_older_pci_info_stays_within_the_older_struct(nvml, function):
    room = ctypes.create_string_buffer(b"\xff" * 68, 68)
    assert nvml.status(function, nvml.first, room) == SUCCESS
    assert (room.value, room.raw[28:32], room.raw[36:]) == (b"0000:01:00.0", bytes.fromhex("DE103023"), b"\xff" * 32)


def test_looking_for_what_is_not_there_is_no_mistake(machine, nvml):
    assert nvml.refusal("DeviceGetHandleByIndex_v2", 2) == INVALID_ARGUMENT
    assert nvml.refusal("DeviceGetHandleByUUID", "GPU-0") == NOT_FOUND
    assert nvml.refusal("DeviceGetHandleByUUID", "MIG" + nvml.ask("DeviceGetUUID", nvml.first)[3:]) == NOT_FOUND
    for elsewhere in ("0000:02:00.0", "0001:01:00.0", "0000:01:00.1"):
        assert nvml.refusal("DeviceGetHandleByPciBusId_v2", elsewhere) == NOT_FOUND
    assert nvml.refusal("DeviceGetFanSpeed_v2", nvml.ask("DeviceGetHandleByIndex", 1), 2) == INVALID_ARGUMENT
    assert not machine.violations


@pytest.mark.parametrize(
    ("function", "arguments", "status", "rule"),
    [
        ("DeviceGetName", lambda x: (None, x.room, 96), INVALID_ARGUMENT, "HANDLE-NULL"),
        ("DeviceGetName", lambda x: (x.gpu & 0xFFFF_FFFF, x.room, 96), INVALID_ARGUMENT, "HANDLE-TRUNCATED"),
        ("DeviceGetName", lambda x: (x.gpu, x.room, 21), INSUFFICIENT_SIZE, "NVML-BUFFER-SHORT"),
        ("DeviceGetEccMode", lambda x: (x.gpu, x.room, None), INVALID_ARGUMENT, "ARG-NULL-POINTER"),
        ("DeviceGetClockInfo", lambda x: (x.gpu, 4, x.room), INVALID_ARGUMENT, "NVML-BAD-VALUE"),
        ("DeviceGetHandleByPciBusId_v2", lambda x: ("first", x.room), INVALID_ARGUMENT, "NVML-BAD-VALUE"),
        ("DeviceGetFieldValues", lambda x: (x.gpu, -1, x.room), INVALID_ARGUMENT, "NVML-BAD-VALUE"),
        ("DeviceSetGpuLockedClocks", lambda x: (x.gpu, 1500, 1000), INVALID_ARGUMENT, "NVML-BAD-VALUE"),
        ("DeviceSetGpuLockedClocks", lambda x: (x.gpu, 1500, TDP), INVALID_ARGUMENT, "NVML-BAD-VALUE"),
        ("DeviceGetMemoryInfo_v2", lambda x: (x.gpu, x.room), VERSION_MISMATCH, "NVML-STRUCT-VERSION"),
        ("DeviceGetTemperatureV", lambda x: (x.gpu, x.room), VERSION_MISMATCH, "NVML-STRUCT-VERSION"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(machine, nvml, function, arguments, status, rule):
    room = ctypes.create_string_buffer(96)
    assert nvml.status(function, *arguments(SimpleNamespace(gpu=nvml.first, room=room))) == status
    assert (rules(machine), any(room.raw)) == ([rule], False)


def test_the_rest_resolves_and_fails_loudly(machine):
    assert machine.cdll("libnvidia-ml.so.1").nvmlGpmSampleAlloc() == NOT_SUPPORTED
    assert rules(machine) == ["LOAD-NOT-EMULATED"]


@pytest.mark.parametrize(
    ("limits", "mhz", "level"),
    [((TDP, TDP), 1590, 1), ((1000, 1590), 1590, 1), ((1980, 1980), 1980, 2), ((UNLIMITED, UNLIMITED), 1980, 0)],
)
def test_locked_clocks_are_those_that_nvpw_sees(machine, nvml, nvpw, limits, mhz, level):
    assert nvml.status("DeviceSetGpuLockedClocks", nvml.first, *limits) == SUCCESS
    assert nvml.ask("DeviceGetClockInfo", nvml.first, SM) == nvml.ask("DeviceGetClock", nvml.first, SM, 0) == mhz
    assert nvml.ask("DeviceGetMaxClockInfo", nvml.first, SM) == nvml.ask("DeviceGetClock", nvml.first, SM, 3) == 1980
    assert nvml.ask("DeviceGetCurrentClocksEventReasons", nvml.first) == 2 * (mhz < 1980)
    assert nvpw.Device_GetClockStatus(deviceIndex=0).clockLevel == level
    assert nvml.status("DeviceResetGpuLockedClocks", nvml.first) == SUCCESS
    assert nvml.ask("DeviceGetClockInfo", nvml.first, SM) == 1980
    nvml.status("Shutdown"), machine.close()
    assert not machine.violations


def test_settings_end_with_the_test_and_a_lock_that_is_left_warns(machine, nvml):
    with machine.scope():
        nvml.status("DeviceSetGpuLockedClocks", nvml.first, TDP, TDP)
        assert nvml.status("DeviceSetPersistenceMode", nvml.first, 0) == SUCCESS
        assert nvml.ask("DeviceGetPersistenceMode", nvml.first) == 0
    assert [nvml.ask("DeviceGetPersistenceMode", nvml.first), nvml.ask("DeviceGetClockInfo", nvml.first, SM)] == [
        1,
        1980,
    ]
    nvml.status("DeviceSetGpuLockedClocks", nvml.first, TDP, TDP)
    nvml.status("Shutdown"), machine.close()
    assert (rules(machine), errors(machine)) == (["NVML-CLOCKS-LEFT-LOCKED"], [])


def test_without_permission_it_reads_and_does_not_set(machine, nvml):
    machine.fault("no-permission")
    assert nvml.status("DeviceSetGpuLockedClocks", nvml.first, TDP, TDP) == NO_PERMISSION
    assert nvml.status("DeviceResetGpuLockedClocks", nvml.first) == NO_PERMISSION
    assert nvml.status("DeviceSetPersistenceMode", nvml.first, 0) == NO_PERMISSION
    assert (nvml.ask("DeviceGetClockInfo", nvml.first, SM), rules(machine)) == (1980, [])


def test_a_lost_gpu_stays_lost_until_nvml_starts_again(machine, nvml):
    machine.fault("device-lost", device=0, nth=2)
    assert nvml.ask("DeviceGetIndex", nvml.first) == 0
    assert nvml.refusal("DeviceGetPowerUsage", nvml.first) == nvml.refusal("DeviceGetHandleByIndex", 0) == GPU_IS_LOST
    assert nvml.ask("DeviceGetCount") == 2
    assert nvml.ask("DeviceGetIndex", nvml.ask("DeviceGetHandleByIndex", 1)) == 1
    assert [nvml.status("Shutdown"), nvml.status("Init"), nvml.ask("DeviceGetIndex", nvml.first)] == [0, 0, 0]
    assert not machine.violations


def test_the_preset_vgpu_is_a_virtualization_mode(machine, nvml):
    machine.fault("vgpu")
    assert nvml.ask("DeviceGetVirtualizationMode", nvml.first) == 2


def test_the_preset_mig_makes_one_partition(machine, nvml, nvpw):
    machine.fault("mig")
    gpu = nvml.first
    assert (nvml.ask("DeviceGetMigMode", gpu), nvml.ask("DeviceGetMaxMigDeviceCount", gpu)) == ((1, 1), 7)
    assert [nvml.refusal("DeviceGetMigDeviceHandleByIndex", gpu, at) for at in (1, 7)] == [NOT_FOUND, INVALID_ARGUMENT]
    part = nvml.ask("DeviceGetMigDeviceHandleByIndex", gpu, 0)
    uuid = bytes(nvpw.Device_GetUUID(deviceIndex=0).uuidString).rstrip(b"\0").decode()
    assert (nvml.ask("DeviceGetUUID", part), nvml.ask("DeviceGetHandleByUUID", uuid)) == (uuid, part)
    assert nvml.ask("DeviceGetName", part) == "NVIDIA H100 80GB HBM3 MIG 7g.80gb"
    assert nvml.ask("DeviceIsMigDeviceHandle", part) == 1
    assert nvml.ask("DeviceGetDeviceHandleFromMigDeviceHandle", part) == gpu
    assert nvml.refusal("DeviceGetDeviceHandleFromMigDeviceHandle", gpu) == INVALID_ARGUMENT
    ids = nvpw.Device_GetMigAttributes(deviceIndex=0)
    assert nvml.ask("DeviceGetGpuInstanceId", part) == ids.gpuInstanceId
    assert nvml.ask("DeviceGetComputeInstanceId", part) == ids.computeInstanceId
    assert nvml.refusal("DeviceGetUtilizationRates", gpu) == nvml.refusal("DeviceGetPowerUsage", part) == NOT_SUPPORTED
    assert not machine.violations


@only_linux("fork")
def test_a_fork_goes_on_using_the_drop_in():
    with Machine("t4", cuda=True):
        library, device, cores = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p(), ctypes.c_uint()
        assert library.nvmlInit_v2() == library.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)) == SUCCESS
        if not (child := os.fork()):
            os._exit(library.nvmlDeviceGetNumGpuCores(device, ctypes.byref(cores)) or cores.value != 2560)
        assert os.waitpid(child, 0)[1] == library.nvmlShutdown() == 0
