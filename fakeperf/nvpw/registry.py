"""NVPW's handlers. `{}` in a name stands for every flavour that has such a function."""

from fakeperf.core.registry import Registry
from fakeperf.nvidia.structs.params import PARAMS
from fakeperf.nvpw.library import Flavour

handles = Registry(spell=lambda name: {name.format(flavour) for flavour in Flavour}, takes=PARAMS)
