"""What NVPW and CUPTI share in one process, since the real CUPTI is built on NVPW."""

from fakeperf.core.process import Process
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.queues import Api
from fakeperf.model.computer import Computer
from fakeperf.nvidia.catalog import Catalogs, Chip


class Nvidia:
    def __init__(self, process: Process) -> None:
        self.computer: Computer = process.computer
        self.catalogs = Catalogs(self.computer.settings.catalogs)
        self.gpus = self.computer.gpus_of(Vendor.NVIDIA)
        self.target_initialized = False
        self.drivers: set[Api] = set()
        """The APIs whose driver is loaded."""
        self.asked_about: set[Gpu] = set()
        """The GPUs that the client has named by their index."""
        self.stand_ins: dict[str, set[str]] = {}
        """For the chip of an availability image from a guessed GPU, the chips that it may have been meant to be."""

    def chip_of(self, gpu: Gpu) -> Chip:
        chip = self.catalogs.chip(gpu.device.chip)
        assert chip, "every device's chip is shipped"
        return chip
