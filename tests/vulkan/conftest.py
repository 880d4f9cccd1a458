import pytest

from fakeperf import Machine
from tests.vulkan.driver import Device
from tests.vulkan.system import need_lavapipe


@pytest.fixture
def machine():
    need_lavapipe()
    with Machine(["rtx3090", "rx6800xt", "rtx3090"], vulkan=True, violations="ignore", drop_ins=False) as made:
        yield made


@pytest.fixture
def device(machine):
    return Device(machine)
