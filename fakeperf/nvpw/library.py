"""NVPW's state in one process, shared by the host, target and CUPTI libraries.

A part with state of its own keeps it in `call.process.library(ItsClass)`.
"""

from enum import StrEnum
from functools import cache

from fakeperf.core.call import Answer, Call
from fakeperf.model.computer import Computer, GpuAssignment
from fakeperf.model.device import Gpu, Vendor
from fakeperf.nvpw import rules
from fakeperf.nvpw.catalog import Catalogs, Family
from fakeperf.nvpw.status import Status


class Flavour(StrEnum):
    """The API that a function is spelled for."""

    CUDA = "CUDA"
    DEVICE = "Device"
    VK = "VK"
    OPENGL = "OpenGL"
    EGL = "EGL"
    D3D11 = "D3D11"
    D3D12 = "D3D12"

    @property
    def family(self) -> Family:
        return Family.COMPUTE if self is Flavour.CUDA else Family.GRAPHICS


CURRENT_CONTEXTS = {Flavour.OPENGL: 0x5F10_0000, Flavour.EGL: 0x5F20_0000}
"""A process has one context of each kind, on its first GPU."""


@cache
def flavour_of(function: str) -> Flavour:
    return Flavour.CUDA if function.startswith("cupti") else Flavour(function.split("_")[1])


class Nvpw:
    def __init__(self, computer: Computer) -> None:
        self.computer = computer
        self.catalogs = Catalogs(computer.settings.catalogs)
        self.installed_gpus = computer.gpus_of(Vendor.NVIDIA)
        self.physical_devices = GpuAssignment(self.installed_gpus)
        self.direct3d_devices = GpuAssignment(self.installed_gpus)
        self.adapters = GpuAssignment(self.installed_gpus)
        self.last_direct3d_gpu: Gpu | None = None
        """A Direct3D queue does not name its device, so it belongs to the one that was last asked about."""
        self.target_initialized = False
        self.drivers: set[Flavour] = set()
        """The APIs whose LoadDriver has run."""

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
        return self.gpus[index]

    def require_driver(self, call: Call, flavour: Flavour | None, status: int = Status.DRIVER_NOT_LOADED) -> None:
        """End the call unless the driver of `flavour`, or with None any driver, is loaded."""
        if flavour in self.drivers or (flavour is None and self.drivers):
            return
        raise call.refuse(rules.DRIVER_NOT_LOADED, status, f"came before {flavour or 'any'} LoadDriver had succeeded")

    def current_context_gpu(self, call: Call, flavour: Flavour, unloaded: int = Status.DRIVER_NOT_LOADED) -> Gpu:
        self.require_driver(call, flavour, unloaded)
        if flavour is Flavour.OPENGL and not self.gpus[0].device.graphics_profiling:
            # Such a GPU drives no display. Asking is how a client finds out.
            raise Answer(Status.INVALID_CONTEXT_STATE)
        return self.gpus[0]
