"""A machine's options, checked in one place whether they come from Python, a marker, a flag or a file."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from fakeperf.core.errors import SettingError, spelled, unknown
from fakeperf.core.setting_list import SETTINGS
from fakeperf.driver.cards import DEVICES, NO_DEVICE, own_device
from fakeperf.machine.allowance import Allowance
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings

_HARDWARE = tuple(field.name for field in fields(Settings))


def listed(value: object) -> list[Any]:
    """One value means the same as a list of it."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def merged(*layers: dict[str, Any]) -> dict[str, Any]:
    """Later settings override earlier ones, except that what any of them allows stays allowed."""
    settings = {name: value for layer in layers for name, value in layer.items() if value is not None}
    return settings | {"allow": [entry for layer in layers for entry in listed(layer.get("allow"))]}


def check_names(given: Iterable[str]) -> None:
    for name in given:
        if name not in SETTINGS:
            raise unknown("setting", name, SETTINGS)


@dataclass(frozen=True)
class Options:
    settings: Settings
    seed: int = 0
    violations: str = "fail"
    drop_ins: bool = True
    allow: tuple[Allowance, ...] = ()

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for the default."""
        check_names(given)
        rest = {name: value for name, value in given.items() if value is not None}
        hardware = {name: rest.pop(name) for name in _HARDWARE if name in rest}
        if own := tuple(map(own_device, listed(hardware.pop("cards", None)))):
            hardware = {"devices": [card.name for card in own], **hardware, "cards": own}
        if "devices" in hardware:
            known = [*DEVICES, *(card.name for card in own), NO_DEVICE]
            hardware["devices"] = tuple(spelled("device", name, known) for name in listed(hardware["devices"]))
        rest["allow"] = tuple(map(Allowance.parse, listed(rest.get("allow"))))
        if "catalogs" in hardware:
            hardware["catalogs"] = Path(hardware["catalogs"]).absolute()
        # A version such as 3.17 is easily typed without quotes.
        hardware.update({name: str(hardware[name]) for name in ("nvpw", "gpa") if name in hardware})
        if type(rest.get("seed", 0)) is not int:
            raise SettingError(f"seed must be a whole number, not {rest['seed']!r}")
        if type(rest.get("drop_ins", True)) is not bool:
            raise SettingError(f"drop_ins must be true or false, not {rest['drop_ins']!r}")
        settings = Settings(**hardware)
        surfaces(settings)  # Each API checks its own version.
        return cls(settings, **rest)
