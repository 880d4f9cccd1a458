"""NVPW's state in one process, shared by its host and target libraries.

A part with state of its own keeps it in `call.process.state(ItsClass)`.
"""

from enum import StrEnum
from functools import cache, cached_property

from fakeperf.core.call import Call
from fakeperf.core.process import Process
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.placement import Placements
from fakeperf.driver.queues import Api
from fakeperf.driver.work import Queues
from fakeperf.nvidia import rules
from fakeperf.nvidia.catalog import Family
from fakeperf.nvidia.state import Nvidia
from fakeperf.nvpw.status import Status


class Flavour(StrEnum):
    """The API that a function is spelled for."""

    CUDA = "CUDA"
    DEVICE = "Device"
    VK = "VK"
    VKSC = "VKSC"
    OPENGL = "OpenGL"
    EGL = "EGL"
    D3D11 = "D3D11"
    D3D12 = "D3D12"

    @property
    def family(self) -> Family:
        return Family.COMPUTE if self is Flavour.CUDA else Family.GRAPHICS

    @cached_property
    def api(self) -> Api:
        """For any flavour but DEVICE, which has no driver of its own."""
        return Api.VK if self is Flavour.VKSC else Api(self.value)


CURRENT_CONTEXTS = {Flavour.OPENGL: 0x5F10_0000, Flavour.EGL: 0x5F20_0000}
"""A process has one context of each kind."""


@cache
def flavour_of(function: str) -> Flavour:
    return Flavour(function.split("_")[1])


class Nvpw:
    def __init__(self, process: Process) -> None:
        self.nvidia = process.state(Nvidia)
        self.queues = process.state(Queues)
        self.placements = process.state(Placements)
        self.computer, self.catalogs, self.drivers = self.nvidia.computer, self.nvidia.catalogs, self.nvidia.drivers
        self.installed_gpus = self.nvidia.gpus

    @property
    def gpus(self) -> list[Gpu]:
        """By device index. There are none until some driver is loaded."""
        return self.installed_gpus if self.drivers else []

    def gpu(self, call: Call, index: int) -> Gpu:
        if not self.drivers and self.installed_gpus:
            raise call.refuse(rules.DRIVER_NOT_LOADED, Status.INVALID_ARGUMENT, "came before any LoadDriver")
        if index >= len(self.gpus):
            message = f"was given device index {index}, and there are {len(self.gpus)} devices"
            raise call.refuse(rules.DEVICE_INDEX, Status.INVALID_ARGUMENT, message)
        self.nvidia.asked_about.add(self.gpus[index])
        return self.gpus[index]

    def require_driver(self, call: Call, flavour: Flavour | None, status: int = Status.DRIVER_NOT_LOADED) -> None:
        """End the call unless the driver of `flavour`, or with None any driver, is loaded."""
        if flavour.api in self.drivers if flavour else self.drivers:
            return
        raise call.refuse(rules.DRIVER_NOT_LOADED, status, f"came before {flavour or 'any'} LoadDriver had succeeded")
