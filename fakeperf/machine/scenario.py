"""Scenario files: a machine's settings, work, pins, measurements and faults as TOML."""

import os
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fakeperf.core.errors import SettingError, unknown
from fakeperf.core.presets import PRESETS
from fakeperf.core.setting_list import SETTINGS
from fakeperf.machine.injection import Injection
from fakeperf.machine.options import Options
from fakeperf.machine.steering import LAUNCH_KEYS
from fakeperf.values.work import QUANTITIES

FORMAT = 1
_SETTINGS = [name for name, setting in SETTINGS.items() if setting.in_scenarios]
_TABLES = ("card", "work", "pin", "measured", "fault")
_TRIGGER = ("nth", "times", "chance")
_PRESET_OPTIONS = {option for info in PRESETS.values() for option in info.options}


class Scenario:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with self._at(""):
            try:
                self._data = tomllib.loads(self.path.read_text(encoding="utf-8-sig"))
            except OSError as error:
                raise SettingError(f"cannot be read: {error.strerror}") from None
            except UnicodeDecodeError:
                raise SettingError("is not UTF-8; save it as UTF-8") from None
            except (tomllib.TOMLDecodeError, RecursionError) as error:
                raise SettingError(f"is not valid TOML: {error}") from None
            if self._data.get("format", FORMAT) != FORMAT or self._data.get("format") is True:
                raise SettingError(f"has format {self._data['format']!r}, and this fakeperf reads format {FORMAT}")
            _check_keys(self._data, (), (*_SETTINGS, *_TABLES, "clock", "format"))

    def options(self) -> dict[str, Any]:
        """The settings in the file, as arguments of Machine."""
        options = {key: self._data[key] for key in _SETTINGS if key in self._data}
        if "catalogs" in options:
            options["catalogs"] = self.path.parent / str(options["catalogs"])
        cards: list[dict[str, Any]] = []
        for place, card in self._entries("card"):
            with self._at(place):
                Options.of(cards=(cards := [*cards, card]), catalogs=options.get("catalogs"))
        for key, value in options.items():
            with self._at(key):
                Options.of(**{"catalogs": options.get("catalogs") if cards else None, key: value}, cards=cards)
        return options | ({"cards": cards} if cards else {})

    def apply(self, machine: Injection) -> None:
        for place, entry in self._entries("measured"):
            with self._at(place):
                _check_selection(entry, ("values",), LAUNCH_KEYS)
                machine._measure(entry)
        for place, entry in self._entries("work"):
            with self._at(place):
                _check_selection(entry, (), QUANTITIES)
                machine.work(**entry)
        if "pin" in self._data:
            self._apply_pins(machine)
        for place, entry in self._entries("fault"):
            with self._at(place):
                if "preset" in entry:
                    _check_keys(entry, ("preset",), (*_TRIGGER, "device", *_PRESET_OPTIONS))
                    machine.fault(**entry)
                else:
                    _check_keys(entry, ("call", "status"), (*_TRIGGER, "preset"))
                    machine.fail(**entry)
        for place, entry in self._entries("clock"):
            with self._at(place):
                _check_keys(entry, ("poll_step",), ())
                machine.clock.set_poll_step(entry["poll_step"])

    def _apply_pins(self, machine: Injection) -> None:
        with machine._trying_pins_together() as checks:
            for place, entry in self._entries("pin"):
                with self._at(place):
                    _check_selection(entry, ("metric", "value"), ())
                    machine.pin(**{"range": "*", **entry})
        if conflicts := dict(checks.conflicts()):
            first = min(conflicts, key=checks.pins.__getitem__)
            with self._at(f"pin {checks.pins[first] + 1}"):
                raise conflicts[first]

    def _entries(self, table: str) -> Iterator[tuple[str, dict[str, Any]]]:
        # A single [pin] means the same as one [[pin]].
        entries = self._data.get(table, [])
        for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
            if not isinstance(entry, dict):
                raise SettingError(f"{self.path}: {table}: must be a table, begun with a line [[{table}]]")
            yield f"{table} {number}", entry

    @contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except SettingError as error:
            raise SettingError(": ".join(filter(None, [str(self.path), place, str(error)]))) from None


def _check_selection(entry: dict[str, Any], required: Collection[str], optional: Collection[str]) -> None:
    """An entry is about a range, a kernel, or that kernel in those ranges."""
    selecting = "kernel" if "kernel" in entry else "range"
    _check_keys(entry, (selecting, *required), ("range", "kernel", "device", *optional))


def _check_keys(table: dict[str, Any], required: Collection[str], optional: Collection[str]) -> None:
    for key in table:
        if key not in required and key not in optional:
            if key in _SETTINGS:
                raise SettingError(f"{key} belongs at the top of the file, before any [[table]]")
            raise unknown("key", key, [*required, *optional])
    for key in required:
        if key not in table:
            raise SettingError(f"the key {key} is missing")
