"""The driver's state in one process, and what its handlers share."""

from collections.abc import Iterator
from typing import Any

from fakeperf.abi.memory import bounded
from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.core.registry import Registry
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.observed import Observed
from fakeperf.driver.work import Queues
from fakeperf.model.computer import Computer
from fakeperf.vulkan.spirv import GroupSize

_LONGEST_CHAIN = 1024

handles = Registry()


class Vulkan:
    def __init__(self, process: Process) -> None:
        self.computer: Computer = process.computer
        self.observed = process.state(Observed)
        self.queues = process.state(Queues)
        self.gpus = [gpu for gpu in self.computer.gpus if gpu.device.graphics_profiling]
        self.physical_devices: dict[int, Gpu] = {}
        self.pools: dict[int, set[int]] = {}
        """The command buffers of each."""
        self.shaders: dict[int, dict[bytes, GroupSize]] = {}
        """For each module, by entry point."""
        self.group_threads: dict[int, int] = {}
        """For each compute pipeline."""
        self.bound_threads: dict[int, int] = {}
        """For each command buffer, those of its compute pipeline."""


def read_all(call: Call, struct: str, address: int, count: int, stride: int = 0) -> list[dict[str, Any]]:
    return call.memory.read_structs(address, call.layout(struct), count, stride)


def read(call: Call, struct: str, address: int) -> dict[str, Any]:
    return read_all(call, struct, address, 1)[0]


def chain(call: Call, address: int) -> Iterator[tuple[str, int]]:
    """The names and addresses of the structs that `pNext` links, as far as the table has them."""
    names, length = {code: name for name, code in call.surface.abi.enums["VkStructureType"].items()}, 0
    while address:
        length = bounded("the length of a pNext chain", length + 1, _LONGEST_CHAIN)
        head = read(call, "VkBaseOutStructure", address)
        if head["sType"] in names:
            yield names[head["sType"]], address
        address = head["pNext"]
