"""The part of the driver that a machine's processes share."""

from collections.abc import Iterable

from fakeperf.core.lifetimes import Scopes, Shared
from fakeperf.driver.clock import Clock
from fakeperf.driver.device import Device, Vendor
from fakeperf.driver.gpu import Gpu


class Host(Shared):
    def __init__(self, devices: Iterable[Device]) -> None:
        self.scopes = Scopes()
        self.clock = Clock(self.scopes)
        self.gpus = [Gpu(device, index, self.scopes) for index, device in enumerate(devices)]

    def gpus_of(self, vendor: Vendor) -> list[Gpu]:
        return [gpu for gpu in self.gpus if gpu.device.vendor is vendor]
