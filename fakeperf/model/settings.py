"""What a machine is made of."""

import os
from dataclasses import dataclass
from pathlib import Path

from fakeperf.core.errors import SettingError, unknown
from fakeperf.driver.cards import DEVICES, NO_DEVICE
from fakeperf.driver.device import Device


@dataclass(frozen=True)
class Settings:
    """Two machines with equal settings can share their libraries' state."""

    devices: tuple[str, ...] = ("rtx3090", "rx6800xt")
    nvpw: str = "all"
    gpa: str = "3.17"
    cupti: bool = False
    cuda: bool = False
    vulkan: bool = False
    windows: bool = False
    catalogs: Path | None = None
    cards: tuple[Device, ...] = ()
    """The user's own, which `devices` can name."""

    def __post_init__(self) -> None:
        known = self.known_devices
        for name in self.devices:
            if name not in known and name != NO_DEVICE:
                raise unknown("device", str(name), [*known, NO_DEVICE])
        if len(known) < len(DEVICES) + len(self.cards):
            raise SettingError("two cards have the same name")
        if NO_DEVICE in self.devices and len(self.devices) > 1:
            raise SettingError(f'the device "{NO_DEVICE}" is a machine with no driver, so it stands alone')
        for name in ("cupti", "cuda", "vulkan", "windows"):
            if type(value := getattr(self, name)) is not bool:
                raise SettingError(f"{name} must be true or false, not {value!r}")
        if self.catalogs and not os.path.isdir(self.catalogs):  # noqa: PTH112 (Path.is_dir can raise)
            raise SettingError(f"catalogs must be a folder made by `fakeperf capture`, and {self.catalogs} is none")

    @property
    def known_devices(self) -> dict[str, Device]:
        return DEVICES | {card.name: card for card in self.cards}

    @property
    def hardware(self) -> list[Device]:
        known = self.known_devices
        return [known[name] for name in self.devices if name != NO_DEVICE]
