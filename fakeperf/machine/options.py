"""A machine's options, checked in one place whether they come from Python, a marker, a flag or a file."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from fakeperf.core.errors import SettingError, unknown
from fakeperf.machine.apis import surfaces
from fakeperf.model.settings import Settings

_HARDWARE = tuple(field.name for field in fields(Settings))


@dataclass(frozen=True)
class Options:
    settings: Settings
    seed: int = 0
    violations: str = "fail"
    drop_ins: bool = True

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """None stands for the default."""
        known = [*_HARDWARE, *(field.name for field in fields(cls)[1:])]
        for name in given:
            if name not in known:
                raise unknown("setting", name, [*known, "scenario"])
        rest = {name: value for name, value in given.items() if value is not None}
        hardware = {name: rest.pop(name) for name in _HARDWARE if name in rest}
        if "devices" in hardware:
            devices = hardware["devices"]
            hardware["devices"] = tuple(map(str, devices if isinstance(devices, list | tuple) else [devices]))
        if "catalogs" in hardware:
            hardware["catalogs"] = Path(hardware["catalogs"]).absolute()
        # A version such as 3.17 is easily typed without quotes.
        hardware.update({name: str(hardware[name]) for name in ("nvpw", "gpa") if name in hardware})
        if type(rest.get("seed", 0)) is not int:
            raise SettingError(f"seed must be a whole number, not {rest['seed']!r}")
        settings = Settings(**hardware)
        surfaces(settings)  # Each API checks its own version.
        return cls(settings, **rest)
