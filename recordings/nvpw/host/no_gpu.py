"""What the target side answers on a machine with no NVIDIA driver."""

from recordings.memory import buffer, texts
from recordings.nvpw.host._steps import api_call


def ready(nv):
    nv.InitializeHost()
    return nv.InitializeTarget().status


def case_initialize_target(nv):
    return {"without_host": nv.InitializeTarget().status, "again": ready(nv)}


def case_device_count(nv):
    def count():
        return [(got := nv.GetDeviceCount(numDevices=99)).status, got.numDevices]

    return {"before_initialize": count(), "initialize": ready(nv), "after": count()}


def case_device_queries(nv):
    ready(nv)
    return {
        "names": nv.Device_GetNames().status,
        "clock": nv.Device_GetClockStatus().status,
        "mig": nv.Device_GetMigAttributes().status,
        "pci_none": nv.Device_GetPciBusIds(pBusIds=buffer(8)).status,
        "pci_one": nv.Device_GetPciBusIds(pBusIds=buffer(8), numDevices=1).status,
        "set_clock": nv.Device_SetClockSetting(clockSetting=1).status,
    }


def case_load_driver(nv):
    early = nv.OpenGL_LoadDriver().status
    ready(nv)
    return {
        "opengl_before_initialize": early,
        "opengl": nv.OpenGL_LoadDriver().status,
        "vk_null_instance": nv.VK_LoadDriver().status,
    }


def case_is_gpu_supported(nv):
    ready(nv)
    return {
        api: [(got := api_call(nv, api, "Profiler_IsGpuSupported")).status, got.isSupported] for api in ("VK", "OpenGL")
    }


def case_opengl_zeroed_calls(nv):
    ready(nv)
    return {
        "device_index": nv.OpenGL_GraphicsContext_GetDeviceIndex().status,
        "begin_session": nv.OpenGL_Profiler_GraphicsContext_BeginSession().status,
    }


def case_opengl_begin_session(nv):
    ready(nv)
    return {
        "status": nv.OpenGL_Profiler_GraphicsContext_BeginSession(
            numTraceBuffers=2, traceBufferSize=1 << 16, maxRangesPerPass=4, maxLaunchesPerPass=4
        ).status
    }


def case_vk_session_calls_null_queue(nv):
    ready(nv)
    return {
        name: getattr(nv, "VK_Profiler_Queue_" + name)().status
        for name in ("BeginSession", "BeginPass", "EndPass", "EndSession", "GetCounterAvailability")
    }


def case_vk_required_extensions(nv):
    ready(nv)
    seen = {}
    for minor in (0, 1, 3):
        wanted = 1 << 22 | minor << 12
        instance, device = (
            nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=wanted),
            nv.VK_Profiler_GetRequiredDeviceExtensions(apiVersion=wanted),
        )
        seen[f"1.{minor}"] = {
            "instance": [
                instance.status,
                texts(instance.ppInstanceExtensionNames, instance.numInstanceExtensionNames) or [],
                instance.isOfficiallySupportedVersion,
            ],
            "device": [
                device.status,
                texts(device.ppDeviceExtensionNames, device.numDeviceExtensionNames) or [],
                device.isOfficiallySupportedVersion,
            ],
        }
    return seen


def case_trace_buffer_size(nv):
    ready(nv)
    seen = {}
    for api in ("VK", "OpenGL"):
        small, large = (
            api_call(nv, api, "Profiler_CalcTraceBufferSize", maxRangesPerPass=n, avgRangeNameLength=32)
            for n in (1, 1000)
        )
        seen[api] = {
            "status": small.status,
            "positive": small.traceBufferSize > 0,
            "grows": large.traceBufferSize > small.traceBufferSize,
        }
    return seen
