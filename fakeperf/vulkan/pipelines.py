"""Follows the size of a workgroup from its shader to the command buffers that dispatch it."""

from typing import Any

from fakeperf.core.call import Call
from fakeperf.core.surface import Relay
from fakeperf.vulkan.library import Vulkan, chain, handles, read, read_all
from fakeperf.vulkan.spirv import GroupSize, group_sizes

_COMPUTE = 1


def _sizes_in(call: Call, create_info: int) -> dict[bytes, GroupSize]:
    info = read(call, "VkShaderModuleCreateInfo", create_info)
    return group_sizes(call.memory.read(info["pCode"], info["codeSize"]))


@handles("vkCreateShaderModule", relay=Relay.AFTER)
def create_shader(vulkan: Vulkan, call: Call, device: int, info: int, allocator: int, output: int) -> None:
    vulkan.shaders[call.memory.read_value(output, "Q")] = _sizes_in(call, info)


@handles("vkDestroyShaderModule", relay=Relay.BEFORE)
def destroy_shader(vulkan: Vulkan, call: Call, device: int, module: int, allocator: int) -> None:
    vulkan.shaders.pop(module, None)


@handles("vkCreateComputePipelines", relay=Relay.AFTER)
def create_pipelines(
    vulkan: Vulkan, call: Call, device: int, cache: int, count: int, infos: int, allocator: int, outputs: int
) -> None:
    layout = call.layout("VkPipelineShaderStageCreateInfo")
    made = call.memory.read_array(outputs, "Q", count)
    for pipeline, info in zip(made, read_all(call, "VkComputePipelineCreateInfo", infos, count), strict=True):
        vulkan.group_threads[pipeline] = _threads(vulkan, call, layout.unpack(info["stage"]))


def _threads(vulkan: Vulkan, call: Call, stage: dict[str, Any]) -> int:
    inline = dict(chain(call, stage["pNext"])).get("VkShaderModuleCreateInfo")
    sizes = _sizes_in(call, inline) if inline and not stage["module"] else vulkan.shaders.get(stage["module"], {})
    size = sizes.get(call.memory.string(stage["pName"]))
    return size.threads(_specialized(call, stage["pSpecializationInfo"])) if size else 0


def _specialized(call: Call, address: int) -> dict[int | None, int]:
    if not address:
        return {}
    info = read(call, "VkSpecializationInfo", address)
    data = call.memory.read(info["pData"], info["dataSize"])
    entries = read_all(call, "VkSpecializationMapEntry", info["pMapEntries"], info["mapEntryCount"])
    return {
        entry["constantID"]: int.from_bytes(data[entry["offset"] :][: entry["size"]], "little") for entry in entries
    }


@handles("vkDestroyPipeline", relay=Relay.BEFORE)
def destroy_pipeline(vulkan: Vulkan, call: Call, device: int, pipeline: int, allocator: int) -> None:
    vulkan.group_threads.pop(pipeline, None)


@handles("vkCmdBindPipeline", relay=Relay.BEFORE)
def bind_pipeline(vulkan: Vulkan, call: Call, buffer: int, bind_point: int, pipeline: int) -> None:
    if bind_point == _COMPUTE:
        vulkan.bound_threads[buffer] = vulkan.group_threads.get(pipeline, 0)
