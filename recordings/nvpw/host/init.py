"""Initialisation, versions, chip names and NVPA_GetProcAddress."""

import ctypes as C

from recordings.memory import texts
from recordings.nvpw.host._steps import OK, PROFILER, Builder, Config, Evaluator, lookup, text_array, version


def chip_names(nv):
    got = nv.GetSupportedChipNames()
    return [got.status, texts(got.ppChipNames, got.numChipNames)]


def case_initialize_host_twice(nv):
    return {"first": nv.InitializeHost().status, "second": nv.InitializeHost().status}


def case_chip_names(nv):
    nv.InitializeHost()
    return {"names": chip_names(nv)}


def case_chip_names_before_initialize(nv):
    before = chip_names(nv)
    nv.InitializeHost()
    return {"status": before[0], "same_as_after": before == chip_names(nv)}


def case_objects_before_initialize(nv):
    return {
        "config": nv.VK_RawMetricsConfig_Create(activityKind=PROFILER, pChipName="GA102").status,
        "cuda_config": nv.CUDA_RawMetricsConfig_Create(activityKind=PROFILER, pChipName="GA102").status,
        "builder": nv.CounterDataBuilder_Create(pChipName="GA102").status,
        "scratch": nv.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName="GA102").status,
    }


def case_version_of_sdk(nv):
    nv.InitializeHost()
    return {"sdk": version(nv, 0x1E128B6F001423FC)}


def case_version_of_api_sets(nv):
    nv.InitializeHost()
    sets = {
        "cuda": 0x18209D0775B2F89D,
        "vulkan": 0x8C56B6A03D779689,
        "opengl": 0xE4CD9EA40F2EE777,
        "d3d12": 0xC0C2D46DD7C7AD78,
        "evaluator": 0x0368A8768D811AF9,
        "context": 0x7C8579F6F2144BEA,
        "ga10x_compute": 0xB5D6391C2E299AB5,
        "ga10x_graphics": 0x6EBC121178B5CE0B,
    }
    return {name: version(nv, value) for name, value in sets.items()}


def case_version_unknown_or_early(nv):
    early = version(nv, 0x8C56B6A03D779689)
    nv.InitializeHost()
    return {"before_initialize": early, "zero": version(nv, 0), "unknown": version(nv, 12345)}


def case_proc_address_known(nv):
    return {
        name: bool(lookup(nv, name))
        for name in (
            "NVPW_InitializeHost",
            "NVPW_InitializeTarget",
            "NVPW_RawMetricsConfig_AddMetrics",
            "NVPW_VK_Profiler_Queue_BeginSession",
            "NVPW_OpenGL_LoadDriver",
            "NVPW_CUDA_MetricsEvaluator_Initialize",
            "NVPW_MetricsContext_Destroy",
            "NVPW_SetLibraryLoadPaths",
            "NVPA_GetProcAddress",
        )
    }


def case_proc_address_unknown(nv):
    return {
        name or "empty": bool(lookup(nv, name))
        for name in (
            "",
            "NVPW_NoSuchFunction",
            "nvpw_initializehost",
            "InitializeHost",
            "NVPW_InitializeHost ",
            "NVPW_D3D12_LoadDriver",
            "NVPW_D3D11_RawMetricsConfig_Create",
        )
    }


def case_proc_address_is_callable(nv):
    params = nv.struct("NVPW_GetSupportedChipNames_Params")
    nv.InitializeHost()
    code = C.CFUNCTYPE(C.c_int, C.c_void_p)(lookup(nv, "NVPW_GetSupportedChipNames"))(C.addressof(params))
    return {
        "status": nv.statuses[code],
        "same_as_export": texts(params.ppChipNames, params.numChipNames) == chip_names(nv)[1],
    }


def case_library_load_paths(nv):
    return {
        "none": nv.SetLibraryLoadPaths().status,
        "missing_folder": nv.SetLibraryLoadPaths(numPaths=1, ppPaths=text_array(["no-such-folder"])).status,
        "initialize_after": nv.InitializeHost().status,
    }


def case_chip_name_spelling(nv):
    return {
        name or "empty": [Config(nv, name).status, Builder(nv, name).status, Evaluator(nv, name).status]
        for name in ("GA102", "ga102", "Ga102", "GA10X", "GA102 ", "", "GB202")
    }


def case_listed_chips_that_work(nv):
    nv.InitializeHost()
    names = chip_names(nv)[1]
    return {
        "no_cuda_evaluator": [n for n in names if Evaluator(nv, n, "CUDA").status != OK],
        "no_vk_evaluator": [n for n in names if Evaluator(nv, n, "VK").status != OK],
        "no_cuda_config": [n for n in names if Config(nv, n, "CUDA").status != OK],
        "no_builder": [n for n in names if Builder(nv, n).status != OK],
    }
