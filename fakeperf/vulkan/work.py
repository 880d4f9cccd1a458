"""Draws, dispatches and transfers, as a command buffer's work."""

from collections.abc import Mapping

from fakeperf.core.call import Call
from fakeperf.core.surface import Relay
from fakeperf.driver.tallies import MADE_UP, TRANSFERS, Tally
from fakeperf.values.peaks import peaks_of
from fakeperf.vulkan.library import Vulkan, handles, read_all

_USUAL_VERTICES, _USUAL_BLOCKS, _USUAL_THREADS = 3000, 64, 256
"""For a command whose size only the GPU learns."""
_MADE_UP = "Its size is made up."


def _add(vulkan: Vulkan, handle: int, work: Mapping[str, int]) -> None:
    if buffer := vulkan.observed.buffers.get(handle):
        buffer.commands.add(+Tally(work))


def _with_suffixes(name: str, *suffixes: str) -> list[str]:
    return [name + suffix for suffix in ("", *suffixes)]


@handles("vkCmdDraw", "vkCmdDrawIndexed", relay=Relay.BEFORE)
def draw(vulkan: Vulkan, call: Call, buffer: int, vertices: int, instances: int, *offsets: int) -> None:
    _add(vulkan, buffer, {"draws": 1, "vertices": vertices * instances})


@handles("vkCmdDrawMultiEXT", "vkCmdDrawMultiIndexedEXT", relay=Relay.BEFORE)
def draw_several(
    vulkan: Vulkan, call: Call, buffer: int, count: int, infos: int, instances: int, first: int, stride: int, *_: int
) -> None:
    # The indexed struct has its count in the same place.
    vertices = sum(one["vertexCount"] for one in read_all(call, "VkMultiDrawInfoEXT", infos, count, stride))
    _add(vulkan, buffer, {"draws": count, "vertices": vertices * instances})


def _draw_unknown(vulkan: Vulkan, buffer: int, draws: int) -> None:
    _add(vulkan, buffer, {"draws": draws, "vertices": draws * _USUAL_VERTICES, MADE_UP["vertices"]: draws})


@handles(
    "vkCmdDrawIndirect", "vkCmdDrawIndexedIndirect", "vkCmdDrawMeshTasksIndirectEXT", relay=Relay.BEFORE, note=_MADE_UP
)
def draw_indirect(vulkan: Vulkan, call: Call, buffer: int, source: int, offset: int, draws: int, stride: int) -> None:
    _draw_unknown(vulkan, buffer, draws)


@handles(
    *_with_suffixes("vkCmdDrawIndirectCount", "KHR"),
    *_with_suffixes("vkCmdDrawIndexedIndirectCount", "KHR"),
    "vkCmdDrawIndirectByteCountEXT",
    "vkCmdDrawMeshTasksEXT",
    "vkCmdDrawMeshTasksIndirectCountEXT",
    relay=Relay.BEFORE,
    note=f"It counts as one draw. {_MADE_UP}",
)
def draw_once(vulkan: Vulkan, call: Call, buffer: int, *_: int) -> None:
    _draw_unknown(vulkan, buffer, 1)


def _dispatch(vulkan: Vulkan, handle: int, blocks: int, *, made_up: bool) -> None:
    # With no workgroup, nothing is launched.
    if blocks and (buffer := vulkan.observed.buffers.get(handle)):
        threads, lanes = vulkan.bound_threads.get(handle), peaks_of(buffer.commands.gpu.device).lanes
        made_up, threads = made_up or not threads, threads or _USUAL_THREADS
        grid = {"blocks": blocks, "threads": blocks * threads, "warps": blocks * -(-threads // lanes)}
        _add(vulkan, handle, {"dispatches": 1, **grid, MADE_UP["blocks"]: made_up})


@handles("vkCmdDispatch", *_with_suffixes("vkCmdDispatchBase", "KHR"), relay=Relay.BEFORE)
def dispatch(vulkan: Vulkan, call: Call, buffer: int, *bases_and_counts: int) -> None:
    width, height, depth = bases_and_counts[-3:]
    _dispatch(vulkan, buffer, width * height * depth, made_up=False)


@handles("vkCmdDispatchIndirect", "vkCmdTraceRaysKHR", "vkCmdTraceRaysIndirectKHR", relay=Relay.BEFORE, note=_MADE_UP)
def dispatch_unknown(vulkan: Vulkan, call: Call, buffer: int, *_: int) -> None:
    _dispatch(vulkan, buffer, _USUAL_BLOCKS, made_up=True)


_COPIES = ("CopyBuffer", "CopyImage", "CopyBufferToImage", "CopyImageToBuffer", "BlitImage", "ResolveImage")
_FILLS = ("FillBuffer", "UpdateBuffer", "ClearColorImage", "ClearDepthStencilImage", "ClearAttachments")


@handles(
    *(name for verb in _COPIES for name in _with_suffixes(f"vkCmd{verb}", "2", "2KHR")),
    *(f"vkCmd{verb}" for verb in _FILLS),
    relay=Relay.BEFORE,
    note=_MADE_UP,
)
def transfer(vulkan: Vulkan, call: Call, buffer: int, *_: int) -> None:
    _add(vulkan, buffer, {TRANSFERS: 1})
