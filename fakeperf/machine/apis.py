"""The APIs that a machine has."""

from fakeperf.core.surface import Surface
from fakeperf.gpa.api import API as GPA
from fakeperf.machine.control import CONTROL
from fakeperf.model.api import Metrics
from fakeperf.model.computer import Computer
from fakeperf.model.device import Gpu
from fakeperf.model.settings import Settings
from fakeperf.nvpm.api import API as NVPM
from fakeperf.nvpw.api import API as NVPW

APIS = (NVPW, GPA, NVPM)


def surfaces(settings: Settings) -> list[Surface]:
    return [*(surface for api in APIS for surface in api.surfaces(settings)), CONTROL]


def catalogs(computer: Computer, gpus: list[Gpu]) -> list[Metrics]:
    return [metrics for gpu in gpus for api in APIS for metrics in api.metrics(computer, gpu)]
