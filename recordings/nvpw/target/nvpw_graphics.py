"""NVPW alone: the graphics range profilers on a GPU that they do not support, so never in a session."""

import ctypes as C

from recordings.nvpw.target._graphics import Egl, Gl, Vk
from recordings.nvpw.target._steps import OTHER_CHIP, Image


def case_vk_refuses_this_gpu(nv):
    vk = Vk(nv)
    return {"supported": vk.supported(), "availability": vk.availability(), "begin_session": vk.begin_session()}


def case_egl_refuses_this_gpu(nv):
    egl = Egl(nv)
    index = nv.EGL_GraphicsContext_GetDeviceIndex()
    return {
        "index": [index.status, index.deviceIndex],
        "supported": egl.supported(),
        "availability": egl.availability(),
        "begin_session": egl.begin_session(),
    }


def case_gl_no_current_context(nv):
    gl = Gl(nv)
    return {
        "supported": gl.supported(),
        "context": nv.OpenGL_GetCurrentGraphicsContext().status,
        "index": nv.OpenGL_GraphicsContext_GetDeviceIndex().status,
        "availability": gl.availability(),
        "begin_session": gl.begin_session(),
    }


def case_vk_no_load_driver(nv):
    vk = Vk(nv, load=False)
    return {
        "supported": vk.supported(),
        "availability": vk.availability(),
        "begin_session": vk.begin_session(),
        "image": Image(vk, vk.config()).statuses,
    }


def case_vk_no_session(nv):
    vk = Vk(nv)
    config = vk.config()
    return {
        "SetConfig": vk.set_config(config),
        **{short: vk.call(short).status for short in ("ClearConfig", "BeginPass", "EndPass", "EndSession")},
        "DecodeCounters": vk.call("DecodeCounters", **Image(vk, config).fields).status,
        "ServicePendingGpuOperations": nv.VK_Queue_ServicePendingGpuOperations(
            queue=vk.queue, numOperations=1, timeout=10
        ).status,
    }


def case_vk_ranges_without_session(nv):
    vk = Vk(nv)
    commands = vk.commands()

    def push(**fields):
        return vk.profiler("CommandBuffer_PushRange", **{"commandBuffer": commands, "pRangeName": "a", **fields}).status

    def pop(**fields):
        return vk.profiler("CommandBuffer_PopRange", **{"commandBuffer": commands, **fields}).status

    return {
        "pop_first": pop(),
        "push": push(),
        "pop": pop(),
        "null_name": push(pRangeName=None),
        "empty_name": push(pRangeName=""),
        "short_length": push(pRangeName="abcdef", rangeNameLength=3),
        "null_buffer": [push(commandBuffer=0), pop(commandBuffer=0)],
    }


def case_vk_begin_session_arguments(nv):
    vk = Vk(nv)
    return {
        name: vk.begin_session(**{name: 0})
        for name in ("numTraceBuffers", "traceBufferSize", "maxRangesPerPass", "maxLaunchesPerPass", "queue", "device")
    }


def case_vk_image(nv):
    vk = Vk(nv)
    image = Image(vk, vk.config())
    chip = nv.CounterData_GetChipName(pCounterDataImage=image.data, counterDataImageSize=image.size)
    return {
        "statuses": image.statuses,
        "count": image.count(),
        "chip": [chip.status, chip.pChipName and C.string_at(chip.pChipName).decode()],
        "other_chip": Image(vk, vk.config(chip=OTHER_CHIP)).statuses,
    }


def case_vk_image_options(nv):
    vk = Vk(nv)
    config = vk.config()
    return {
        "no_ranges": Image(vk, config, ranges=0, nodes=4).statuses,
        "fewer_nodes": Image(vk, config, ranges=4, nodes=2).statuses,
        "no_name_length": Image(vk, config, name_length=0).statuses,
    }


def case_vk_trace_buffer_size(nv):
    vk = Vk(nv)
    sizes = {
        f"{ranges}x{length}": vk.profiler("CalcTraceBufferSize", maxRangesPerPass=ranges, avgRangeNameLength=length)
        for ranges, length in ((0, 64), (16, 0), (16, 64), (4096, 64), (4096, 256))
    }
    size = {label: params.traceBufferSize for label, params in sizes.items()}
    return {
        **{label: params.status for label, params in sizes.items()},
        "grows_with_ranges": size["4096x64"] > size["16x64"],
        "grows_with_names": size["4096x256"] > size["4096x64"],
    }


def case_egl_no_session(nv):
    egl = Egl(nv)
    return {
        "SetConfig": egl.set_config(egl.config()),
        "PushRange": egl.call("PushRange", pRangeName="a").status,
        **{
            short: egl.call(short).status for short in ("PopRange", "ClearConfig", "BeginPass", "EndPass", "EndSession")
        },
    }
