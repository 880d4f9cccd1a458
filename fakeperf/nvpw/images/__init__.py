"""The images that live in a client's buffers, in fakeperf's own format. docs/images.md describes it."""

from fakeperf.nvpw.images.access import copy_out, image_faults, open_counter_data, read_description
from fakeperf.nvpw.images.counter_data import CounterData, Mode, Shape
from fakeperf.nvpw.images.descriptions import Availability, Config, Prefix
from fakeperf.nvpw.images.header import BadImage, Kind

__all__ = [
    "Availability",
    "BadImage",
    "Config",
    "CounterData",
    "Kind",
    "Mode",
    "Prefix",
    "Shape",
    "copy_out",
    "image_faults",
    "open_counter_data",
    "read_description",
]
