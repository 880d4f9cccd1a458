"""Start-up, versions, devices, and the header of every params struct."""

import ctypes

import pytest

from fakeperf import Machine
from fakeperf.binding import buffer, text, texts
from fakeperf.nvpw import client
from tests.support import FIXTURES, native, rules, status

SDK, D3D12_PROFILER = 0x1E128B6F001423FC, 0xC0C2D46DD7C7AD78


@pytest.mark.parametrize("soname", ["libnvperf_grfx_host.so", "libnvperf_host.so", "libnvperf_target.so"])
def test_every_name_is_exported_and_found_by_get_proc_address(nv, soname):
    library = ctypes.CDLL(native(soname))
    library.NVPA_GetProcAddress.restype = ctypes.c_void_p
    assert set((FIXTURES / "abi/nvpw-core-functions.txt").read_text().split()) <= nv.abi.functions.keys()
    for name in nv.abi.functions:
        assert library.NVPA_GetProcAddress(name.encode()) == ctypes.cast(library[name], ctypes.c_void_p).value


def test_an_unknown_name_is_an_ordinary_no(machine, nv):
    assert (nv.NVPA_GetProcAddress("NVPW_VK_NoSuchFunction"), rules(machine)) == (0, [])


@pytest.mark.parametrize(
    ("version", "has", "lacks", "sdk"),
    [
        ("cuda-11.7", "NVPW_CUDA_MetricsContext_Create", "NVPW_GPU_PeriodicSampler_CpuTrigger", (0, 0)),
        ("cuda-12.4", "NVPW_CUDA_MetricsContext_Create", "NVPW_D3D12_LoadDriver", (2023, 5)),
        ("cuda-13.0", "NVPW_CUDA_RawCounterConfig_Create", "NVPW_CUDA_MetricsContext_Create", (2025, 4)),
        ("perfsdk-2021", "NVPW_D3D12_LoadDriver", "NVPW_GPU_PeriodicSampler_CpuTrigger", (0, 0)),
        ("perfsdk-2022.3", "NVPW_GPU_PeriodicSampler_CpuTrigger", "NVPW_EGL_LoadDriver", (2022, 3)),
        ("perfsdk-2025", "NVPW_EGL_LoadDriver", "NVPW_CUDA_RawMetricsConfig_Create", (2025, 1)),
    ],
)
def test_a_version_selects_exports_and_numbers(version, has, lacks, sdk):
    with Machine(nvpw=version, drop_ins=False) as machine:
        nv = machine.binding().unchecked
        assert (hasattr(machine.cdll(), has), hasattr(machine.cdll(), lacks)) == (True, False)
        assert (bool(nv.NVPA_GetProcAddress(has)), nv.NVPA_GetProcAddress(lacks)) == (True, 0)
        numbers = nv.QueryVersionNumber(apiSet=SDK)
        assert (numbers.major, numbers.minor) == sdk
        assert (status(nv.QueryVersionNumber(apiSet=D3D12_PROFILER)) == "SUCCESS") == version.startswith("perfsdk")


def test_devices_appear_with_a_driver(machine, nv):
    assert (nv.GetDeviceCount().numDevices, status(nv.Device_GetNames())) == (0, "INVALID_ARGUMENT")
    assert status(nv.OpenGL_LoadDriver()) == "NOT_INITIALIZED"
    assert client.start_vulkan(nv) == ("NVIDIA GeForce RTX 3090", "GA102")
    assert (nv.GetDeviceCount().numDevices, status(nv.Device_GetNames(deviceIndex=1))) == (1, "INVALID_ARGUMENT")
    assert status(nv.D3D12_Profiler_IsGpuSupported()) == "DRIVER_NOT_LOADED"
    assert rules(machine) == [
        "NVPW-COUNT-BEFORE-LOAD-DRIVER",
        "NVPW-DRIVER-NOT-LOADED",
        "NVPW-NOT-INITIALIZED",
        "NVPW-DEVICE-INDEX",
        "NVPW-DRIVER-NOT-LOADED",
    ]


def test_a_machine_with_no_driver():
    with Machine("none") as machine:
        nv = machine.binding().unchecked
        assert status(nv.InitializeHost()) == status(nv.InitializeTarget()) == "SUCCESS"
        assert (status(nv.VK_LoadDriver(instance=1)), nv.GetDeviceCount().numDevices) == ("ERROR", 0)
    assert rules(machine) == []


@pytest.fixture
def two_gpus():
    with Machine(["rtx3090", "a100"], violations="ignore") as machine:
        nv = machine.binding()
        client.start_vulkan(nv)
        yield machine, nv


def test_each_gpu_has_an_identity_of_its_own(two_gpus):
    _, nv = two_gpus
    ids = (nv.type("NVPW_PciBusId") * 3)()
    nv.Device_GetPciBusIds(pBusIds=ids, numDevices=3)
    assert [entry.bus for entry in ids] == [1, 2, 0]
    assert len({bytes(nv.Device_GetUUID(deviceIndex=index).uuidString) for index in (0, 1)}) == 2
    assert not nv.Device_GetMigAttributes().isMigPartition
    assert [nv.Adapter_GetDeviceIndex(pAdapter=handle).deviceIndex for handle in (5, 6, 5)] == [0, 1, 0]


@pytest.mark.parametrize("api", ["D3D11", "D3D12"])
def test_direct3d_devices(two_gpus, api):
    _, nv = two_gpus
    getattr(nv, f"{api}_LoadDriver")()
    assert [getattr(nv, f"{api}_Device_GetDeviceIndex")(pDevice=handle).deviceIndex for handle in (5, 6)] == [0, 1]
    luids = [buffer(8), buffer(8)]
    for index, luid in enumerate(luids):
        getattr(nv, f"{api}_GetLUID")(deviceIndex=index, luid=luid)
    assert len({bytes(8), *map(bytes, luids)}) == 3


@pytest.mark.parametrize("api", ["OpenGL", "EGL"])
def test_a_context_is_current_on_the_first_gpu(two_gpus, api):
    _, nv = two_gpus
    getattr(nv, f"{api}_LoadDriver")()
    assert getattr(nv, f"{api}_GetCurrentGraphicsContext")().pGraphicsContext
    assert getattr(nv, f"{api}_GraphicsContext_GetDeviceIndex")(deviceIndex=9).deviceIndex == 0


@pytest.mark.parametrize("restored", [False, True])
def test_clocks_lock_and_should_be_put_back(two_gpus, restored):
    machine, nv = two_gpus
    nv.Device_SetClockSetting(deviceIndex=1, clockSetting=2)
    assert [nv.Device_GetClockStatus(deviceIndex=index).clockStatus for index in (0, 1)] == [2, 4]
    nv.Device_SetClockSetting(deviceIndex=int(restored), clockSetting=1)
    machine.close()
    assert rules(machine) == ([] if restored else ["NVPW-CLOCKS-LEFT-LOCKED"])


def test_vulkan_extensions_depend_on_the_version(nv):
    old, new = (nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=1 << 22 | minor << 12) for minor in (0, 9))
    assert texts(old.ppInstanceExtensionNames, old.numInstanceExtensionNames) == [
        "VK_KHR_get_physical_device_properties2"
    ]
    assert (old.isOfficiallySupportedVersion, new.isOfficiallySupportedVersion, new.numInstanceExtensionNames) == (
        1,
        0,
        0,
    )
    assert (
        nv.VK_Profiler_GetRequiredDeviceExtensions(
            apiVersion=1 << 22, numDeviceExtensionNames=5
        ).numDeviceExtensionNames
        == 0
    )


def test_load_paths_are_checked(machine, nv):
    assert status(nv.SetLibraryLoadPaths(numPaths=1, ppPaths=["plugins"])) == "SUCCESS"
    assert status(nv.SetLibraryLoadPathsW(numPaths=1, ppwPaths=(ctypes.c_wchar_p * 1)("plugins"))) == "SUCCESS"
    assert status(nv.SetLibraryLoadPathsW(numPaths=1, ppwPaths=(ctypes.c_wchar_p * 1)())) == "INVALID_ARGUMENT"
    assert rules(machine) == ["ARG-NULL-POINTER"]


def test_an_older_struct_size_bounds_what_is_written(machine, nv):
    client.start_vulkan(nv)
    answer = nv.VK_Profiler_IsGpuSupported(structSize=36, cmpSupportLevel=77)
    assert (answer.isSupported, answer.sliSupportLevel, answer.cmpSupportLevel, rules(machine)) == (1, 2, 77, [])


@pytest.mark.parametrize(
    ("header", "newer", "rule"),
    [
        ({"structSize": 0}, "INVALID_ARGUMENT", "NVPW-STRUCT-SIZE"),
        ({"structSize": 17}, "SUCCESS", "NVPW-STRUCT-SIZE"),
        ({"structSize": 4096}, "SUCCESS", "NVPW-STRUCT-SIZE"),
        ({"pPriv": 1}, "INVALID_ARGUMENT", "NVPW-PRIV-NOT-NULL"),
    ],
)
def test_only_newer_functions_refuse_a_bad_header(machine, nv, header, newer, rule):
    client.start_vulkan(nv)
    assert text(nv.Device_GetNames(**header).pChipName) == "GA102"
    assert status(nv.VK_Profiler_IsGpuSupported(**header)) == newer
    assert rules(machine) == [rule, rule]


def test_sizeof_in_place_of_struct_size_is_a_warning(machine, nv):
    nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=1 << 22, structSize=40)
    assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-STRUCT-SIZE-PADDED", "warning")]


def test_null_params(machine, nv):
    assert (nv.library.NVPW_InitializeHost(None), nv.library.NVPW_GetDeviceCount(None)) == (0, 8)
    assert rules(machine) == ["ARG-NULL-POINTER"] * 2
