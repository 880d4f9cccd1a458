"""The images that live in a client's buffers, in fakeperf's own format. docs/images.md describes it."""

from fakeperf.nvidia.images.access import image_faults, open_counter_data, read_description
from fakeperf.nvidia.images.counter_data import CounterData
from fakeperf.nvidia.images.descriptions import Availability, Config, Prefix
from fakeperf.nvidia.images.gpu_facts import GpuFacts
from fakeperf.nvidia.images.header import BadImage, Kind
from fakeperf.nvidia.images.shape import ImageShape, Mode

__all__ = [
    "Availability",
    "BadImage",
    "Config",
    "CounterData",
    "GpuFacts",
    "ImageShape",
    "Kind",
    "Mode",
    "Prefix",
    "image_faults",
    "open_counter_data",
    "read_description",
]
