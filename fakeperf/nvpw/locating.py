"""Which GPU a graphics call means."""

from collections.abc import Sequence
from typing import NamedTuple

from fakeperf.core.call import Answer, Call
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.observed import Observed
from fakeperf.driver.placement import HandleKind
from fakeperf.driver.seat import first_free
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.library import CURRENT_CONTEXTS, Flavour, Nvpw
from fakeperf.nvpw.status import Status

_PROPERTIES_BYTES = 824


class Location(NamedTuple):
    gpu: Gpu
    possible: Sequence[Gpu] = ()
    """Every GPU that it could be, if `gpu` is a guess."""


def _capable(gpus: Sequence[Gpu]) -> Sequence[Gpu]:
    return [gpu for gpu in gpus if gpu.device.graphics_profiling] or gpus


def ask_vulkan_driver(call: Call, p: Params) -> Gpu | None:
    """The loader wraps a physical device. So ask for its properties, and see which GPU the question arrives for."""
    described, look_up = call.process.state(Observed).last_described, getattr(p, "pfnGetInstanceProcAddr", 0)
    if not (described and look_up and p.instance):
        return None
    get_properties = call.call_back(look_up, p.instance, b"vkGetPhysicalDeviceProperties", result_bits=64)
    if not (get_properties and (properties := call.memory.malloc(_PROPERTIES_BYTES))):
        return None
    described[thread := call.thread] = None
    call.call_back(get_properties, p.physicalDevice, properties)
    call.memory.free(properties)
    return described[thread]


def of_vulkan_queue(nvpw: Nvpw, instance: int, physical_device: int, device: int, queue: int) -> Location:
    placements = nvpw.placements
    known = (
        placements.stated(queue, device, physical_device)
        or placements.settled(Vendor.NVIDIA, HandleKind.VULKAN_PHYSICAL_DEVICE).get(physical_device)
        or placements.settled(Vendor.NVIDIA, HandleKind.VULKAN_DEVICE).get(device)
    )
    if known:
        return Location(known)
    possible = _capable(nvpw.gpus)
    gpu = placements.in_turn(Vendor.NVIDIA, physical_device or device, (Flavour.VK, instance))
    return Location(gpu if gpu and gpu in possible else possible[0], possible)


def of_direct3d_queue(nvpw: Nvpw, queue: int, last_session: Gpu | None) -> Location:
    """A queue does not name its device, so it is on one of those that the client asked about, the latest first."""
    if stated := nvpw.placements.stated(queue):
        return Location(stated)
    asked = reversed(nvpw.placements.settled(Vendor.NVIDIA, HandleKind.DIRECT3D_DEVICE).values())
    possible = _capable(list(dict.fromkeys(asked)) or nvpw.gpus)
    return Location(first_free(sorted(possible, key=lambda gpu: gpu is not last_session)), possible)


def of_current_context(nvpw: Nvpw, call: Call, flavour: Flavour, unloaded: int = Status.DRIVER_NOT_LOADED) -> Location:
    nvpw.require_driver(call, flavour, unloaded)
    placements, context = nvpw.placements, CURRENT_CONTEXTS[flavour]
    if known := placements.stated(context) or placements.settled(Vendor.NVIDIA, HandleKind.GL_CONTEXT).get(context):
        return Location(known)
    possible = _capable(nvpw.gpus)
    if flavour is Flavour.OPENGL and not possible[0].device.graphics_profiling:
        # Such a GPU drives no display. Asking is how a client finds out.
        raise Answer(Status.INVALID_CONTEXT_STATE)
    return Location(possible[0], possible)
