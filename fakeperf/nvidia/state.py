"""What NVPW and CUPTI share in one process, since the real CUPTI is built on NVPW."""

from fakeperf.core.process import Process
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.queues import Api
from fakeperf.model.computer import Computer
from fakeperf.model.settings import Settings
from fakeperf.nvidia.catalog import Catalogs, Chip
from fakeperf.nvidia.quirks import quirks_of


def catalogs_of(settings: Settings) -> Catalogs:
    return Catalogs(settings.nvpw, settings.catalogs)


class Nvidia:
    def __init__(self, process: Process) -> None:
        self.computer: Computer = process.computer
        self.catalogs = catalogs_of(self.computer.settings)
        self.quirks = quirks_of(self.computer.settings.nvpw)
        self.gpus = self.computer.gpus_of(Vendor.NVIDIA)
        self.target_initialized = False
        self.drivers: set[Api] = set()
        """The APIs whose driver is loaded."""
        self.asked_about: set[Gpu] = set()
        """The GPUs that the client has named by their index."""
        self.stand_ins: dict[str, set[str]] = {}
        """For the chip of an availability image from a guessed GPU, the chips that it may have been meant to be."""

    def chip_of(self, gpu: Gpu, catalog: str) -> Chip:
        """For a GPU in a session. `catalog` is that of an image which is to hold its counters."""
        chip = self.catalogs.chip_of_image(gpu.device.chip, catalog)
        assert chip, "no session begins on a chip that the version lacks"
        return chip
