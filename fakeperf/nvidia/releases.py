"""The driver that goes with each version of NVPW."""

from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset


class Release(NamedTuple):
    cuda: int
    """As cuDriverGetVersion gives it."""
    driver: str


_RELEASES = {"cuda-11.7": Release(11070, "515.65.01"), "cuda-12.4": Release(12040, "550.54.15")}
_NEWEST = Release(13000, "580.178.04")
_OLD = Release(11020, "460.27.04")


def release_of(nvpw: str) -> Release:
    return _RELEASES.get(nvpw, _NEWEST)


def installed_release(call: Call) -> Release:
    """For the libraries that come with the driver: an old one works, and says how old it is."""
    return _OLD if call.preset(Preset.OLD_DRIVER) else release_of(call.process.computer.settings.nvpw)
