"""The APIs that a machine has."""

from fakeperf.core.surface import Surface
from fakeperf.driver.gpu import Gpu
from fakeperf.gpa.api import API as GPA
from fakeperf.machine.control import CONTROL
from fakeperf.model.api import MetricView
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.nvpm.api import API as NVPM
from fakeperf.nvpw.api import API as NVPW

APIS = (NVPW, GPA, NVPM)


def surfaces(settings: Settings) -> list[Surface]:
    chosen = [surface for api in APIS for surface in api.surfaces(settings)]
    # These are imported only on request, since every start pays for it.
    if settings.cupti or settings.cuda:
        from fakeperf.cupti.api import cupti_surface

        chosen.append(cupti_surface(settings.nvpw))
    if settings.cuda:
        from fakeperf.cuda.api import cuda_surfaces

        chosen += cuda_surfaces(settings.nvpw)
    if settings.vulkan:
        from fakeperf.vulkan.api import vulkan_surface

        chosen.append(vulkan_surface())
    return [*chosen, CONTROL]


def catalogs(computer: Computer, gpus: list[Gpu]) -> list[MetricView]:
    return [metrics for gpu in gpus for api in APIS for metrics in api.metrics(computer, gpu)]
