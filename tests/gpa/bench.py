"""Reads all counters of many samples at once, without the thousands of calls that a client would need."""

import numpy as np

from fakeperf.driver.device import Vendor
from fakeperf.gpa.catalog import load_catalog
from fakeperf.gpa.tables import GENERATIONS
from fakeperf.gpa.values.meters import meters_of
from fakeperf.gpa.values.results import path_of
from fakeperf.model.computer import Computer
from fakeperf.model.settings import DEVICES, Settings
from fakeperf.values.entries import Declaration, Pin, Selector
from fakeperf.values.sheet import Sheet
from fakeperf.values.work import checked

ONE_OF_EACH_CATALOG = [
    (version, name)
    for version, chips in GENERATIONS.items()
    for name, device in DEVICES.items()
    if device.vendor is Vendor.AMD and chips.get(device.chip) == version
]
"""Every AMD device, in each version that has a catalog of its own for it."""


class Bench:
    def __init__(self, version, device, api="vk"):
        self.computer = Computer(Settings(devices=(device,), gpa=version), 0)
        [self.gpu] = self.computer.gpus
        self.catalog = load_catalog(version, api, self.gpu.device.chip)
        self.meters = meters_of(self.catalog, self.gpu.device)

    def work(self, sample, **quantities):
        self.computer.state(Declaration(Selector(str(sample)), checked(quantities)))

    def pin(self, sample, name, value):
        self.computer.state(Pin(Selector(str(sample)), name, (value,)))

    def read(self, samples, counters=None):
        """The values of each sample by name, or None where its pins conflict."""
        sheet = Sheet(self.computer.workload.now(self.gpu), self.meters, dict.fromkeys(map(path_of, samples), 1))
        columns = {
            counter.name: self.meters.bits(counter, sheet).view(np.dtype(counter.data_type)).tolist()
            for counter in counters or self.catalog.public
        }
        rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        return [None if place in sheet.conflicts else row for place, row in enumerate(rows)]
