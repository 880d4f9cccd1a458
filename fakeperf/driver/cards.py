"""The shipped cards, and those that a user describes."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from fakeperf.core.errors import SettingError, quote, unknown
from fakeperf.driver.device import Device, Vendor

Card = Mapping[str, Any]

NO_DEVICE = "none"
_SHIPPED: list[Card] = tomllib.loads((Path(__file__).parent / "data" / "cards.toml").read_text("utf-8"))["card"]
_NVIDIA_DEFAULTS = {"revision": 0xA1, "graphics_profiling": True}
_LARGEST_FIGURE = 1 << 24


def _nvidia_parts(card: Card) -> dict[str, Any]:
    sms = card["sms"]
    major, minor = card["compute_capability"].split(".")
    return {
        "vendor": Vendor.NVIDIA,
        "units": {
            "gpc": card["gpcs"], "tpc": (sms + 1) // 2, "sm": sms, "smsp": 4 * sms, "l1tex": sms,
            "lts": card["l2_slices"], "fbpa": card["memory_partitions"], "dram": card["dram_channels"],
        },
        "instructions_per_cycle": 4 * sms,
        "vertices_per_cycle": card["gpcs"],
        "compute_capability": (int(major), int(minor)),
        "graphics_profiling": card["graphics_profiling"],
    }  # fmt: skip


def _amd_parts(card: Card) -> dict[str, Any]:
    simds = card["compute_units"] * card["simds_per_unit"]
    units = {"se": card["shader_engines"], "cu": card["compute_units"]}
    units |= {"wave_slots": simds * card["waves_per_simd"], "vgprs": simds * card["vgprs_per_simd"]}
    return {
        "vendor": Vendor.AMD,
        "units": {unit: count for unit, count in units.items() if count},
        "instructions_per_cycle": simds,
        "vertices_per_cycle": card["vertices_per_cycle"],
    }


def _whole(card: Card) -> Card:
    return {**_NVIDIA_DEFAULTS, **card} if "sms" in card else card


@cache
def _device(items: frozenset[tuple[str, Any]]) -> Device:
    """Equal cards are one object, so that machines with them have equal settings."""
    card = dict(items)
    plain = ("name", "product", "chip", "device_id", "revision", "base_mhz", "core_mhz", "memory_mhz", "memory_mib")
    return Device(
        **{key: card[key] for key in plain},
        **(_nvidia_parts(card) if "sms" in card else _amd_parts(card)),
        bytes_per_ns=card["gb_per_second"],
        pixels_per_cycle=card["rops"],
    )


DEVICES = {card["name"]: _device(frozenset(_whole(card).items())) for card in _SHIPPED}


def own_device(card: object) -> Device:
    """What `card` leaves out is as on the shipped card whose chip's name is most like its own."""
    if not isinstance(card, Mapping):
        raise SettingError(f"a card is a table with a name and a chip, not {card!r}")
    for key in ("name", "chip"):
        if not isinstance(card.get(key), str):
            raise SettingError(f"a card needs a {key}, in quotes")
    name, chip = card["name"].strip().casefold(), card["chip"].strip()
    if not re.fullmatch(r"[a-z][\w.-]*", name) or name in (*DEVICES, NO_DEVICE):
        raise SettingError(f"the card {quote(name)} needs a name of its own: one word that begins with a letter")
    chip = chip.lower() if chip.lower().startswith("gfx") else chip.upper()
    model = _whole(max(_SHIPPED, key=lambda shipped: _same_letters(shipped["chip"] + " ", chip + " ")))
    for key, value in card.items():
        if key not in model:
            raise unknown(f"key of the card {quote(name)}:", str(key), model)
        _check(f"{key} of the card {quote(name)}", key, value, model[key])
    own = {**model, "product": card["name"], **card, "name": name, "chip": chip}
    own |= {"base_mhz": min(own["base_mhz"], own["core_mhz"]), "compute_capability": str(own.get("compute_capability"))}
    return _device(frozenset(own.items()))


def _same_letters(first: str, second: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first, second)))


def _check(what: str, key: str, value: object, usual: object) -> None:
    if key == "compute_capability":
        # It is easily typed without quotes.
        right, wanted = bool(re.fullmatch(r"\d\d?\.\d", str(value))), 'a version such as "8.6"'
    elif type(usual) is int:
        right = type(value) is int and min(usual, 1) <= value <= _LARGEST_FIGURE
        wanted = f"a whole number from {min(usual, 1)} to {_LARGEST_FIGURE}"
    else:
        right, wanted = type(value) is type(usual), "text" if type(usual) is str else "true or false"
    if not right:
        raise SettingError(f"{what} must be {wanted}, not {value!r}")
