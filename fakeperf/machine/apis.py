"""The APIs that a machine has."""

from fakeperf.core.surface import Surface
from fakeperf.cuda.api import cuda_surfaces
from fakeperf.cupti.api import cupti_surface
from fakeperf.driver.gpu import Gpu
from fakeperf.gpa.api import API as GPA
from fakeperf.machine.control import CONTROL
from fakeperf.model.api import MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.nvpm.api import API as NVPM
from fakeperf.nvpw.api import API as NVPW
from fakeperf.vulkan.api import vulkan_surface

APIS = (NVPW, GPA, NVPM)


def surfaces(settings: Settings) -> list[Surface]:
    cupti = [cupti_surface(settings.nvpw)] if settings.cupti or settings.cuda else []
    cuda = cuda_surfaces(settings.nvpw) if settings.cuda else []
    vulkan = [vulkan_surface()] if settings.vulkan else []
    return [*(surface for api in APIS for surface in api.surfaces(settings)), *cupti, *cuda, *vulkan, CONTROL]


def catalogs(computer: Computer, gpus: list[Gpu]) -> list[MetricView]:
    return [metrics for gpu in gpus for api in APIS for metrics in api.metrics(computer, gpu)]
