"""NVPW alone: what it says about the device."""

import ctypes as C

from recordings.nvpw.steps import ok
from recordings.nvpw.target._graphics import Vk
from recordings.nvpw.target._steps import initialize, strings


def names(nv, index):
    params = nv.Device_GetNames(deviceIndex=index)
    return (
        params.status
        if params.status != "SUCCESS"
        else [C.string_at(at).decode() for at in (params.pDeviceName, params.pChipName)]
    )


def queries(nv):
    count, mig, clock = nv.GetDeviceCount(), nv.Device_GetMigAttributes(), nv.Device_GetClockStatus()
    ids = (nv.type("NVPW_PciBusId") * 1)()
    return {
        "count": [count.status, count.numDevices],
        "names": names(nv, 0),
        "pci": nv.Device_GetPciBusIds(pBusIds=ids, numDevices=1).status,
        "mig": [mig.status, bool(mig.isMigPartition), hex(mig.gpuInstanceId), hex(mig.computeInstanceId)],
        "clock": [clock.status, clock.clockStatus],
    }


def case_before_initialize_target(nv):
    ok(nv.InitializeHost())
    return queries(nv)


def case_before_load_driver(nv):
    Vk(nv, load=False)
    return queries(nv)


def case_after_load_driver(nv):
    Vk(nv)
    return queries(nv)


def case_index_out_of_range(nv):
    vk = Vk(nv)
    return {
        "names": names(nv, 1),
        "mig": nv.Device_GetMigAttributes(deviceIndex=1).status,
        "clock": nv.Device_GetClockStatus(deviceIndex=1).status,
        "supported": vk.supported(1),
    }


def case_vk_device_index(nv):
    vk = Vk(nv, load=False)
    seen = {"before_load": nv.VK_Device_GetDeviceIndex(**vk.handles).status}
    seen["load_twice"] = [nv.VK_LoadDriver(instance=vk.instance).status for _ in range(2)]
    params = nv.VK_Device_GetDeviceIndex(**vk.handles)
    return {
        **seen,
        "after_load": [params.status, params.deviceIndex],
        "sli_1": nv.VK_Device_GetDeviceIndex(sliIndex=1, **vk.handles).status,
    }


def case_vk_required_extensions(nv):
    initialize(nv)
    seen = {}
    for minor in (0, 1, 2, 3, 9):
        a = nv.VK_Profiler_GetRequiredInstanceExtensions(apiVersion=1 << 22 | minor << 12)
        b = nv.VK_Profiler_GetRequiredDeviceExtensions(apiVersion=1 << 22 | minor << 12)
        seen[f"1.{minor}"] = {
            "instance": [
                a.status,
                bool(a.isOfficiallySupportedVersion),
                strings(a.ppInstanceExtensionNames, a.numInstanceExtensionNames),
            ],
            "device": [
                b.status,
                bool(b.isOfficiallySupportedVersion),
                strings(b.ppDeviceExtensionNames, b.numDeviceExtensionNames),
            ],
        }
    return seen
