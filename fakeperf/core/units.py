"""Amounts as people write them, such as "2ms", "75%" and "64 MiB"."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from fakeperf.core.errors import SettingError, quote

Units = Mapping[str, Decimal]
"""What each unit is worth, in the unit of a plain number."""

SECONDS: Units = {
    **{unit: Decimal(10) ** -power for unit, power in {"s": 0, "ms": 3, "us": 6, "µs": 6, "ns": 9}.items()},
    "min": Decimal(60),
    "h": Decimal(3600),
}
BYTES: Units = {
    "B": Decimal(1),
    **{f"{prefix}B": Decimal(1000) ** power for power, prefix in enumerate("kMGT", 1)},
    **{f"{prefix}iB": Decimal(1024) ** power for power, prefix in enumerate("KMGT", 1)},
}
FRACTION: Units = {"%": Decimal("0.01")}
COUNT: Units = {}

_AMOUNT = re.compile(r"([+-]?(?:[0-9][0-9_]{0,40}\.?[0-9]{0,40}|\.[0-9]{1,40})(?:[eE][+-]?[0-9]{1,3})?)\s*(\D*)")


def in_unit(units: Units, unit: str) -> Units:
    """The same units, for a number that is counted in `unit`."""
    return {name: worth / units[unit] for name, worth in units.items()}


def amount(name: str, value: Any, units: Units) -> Any:
    """The number that a text stands for. Anything else is left for the caller to check."""
    if not isinstance(value, str):
        return value
    worths = {"": Decimal(1)} | {unit.casefold(): worth for unit, worth in units.items()}
    match = _AMOUNT.fullmatch(value.strip())
    if not match or match[2].casefold() not in worths:
        choices = f", by itself or followed by {', '.join(units)}" if units else " with no unit"
        comma = "; a comma could mean decimals or thousands" if "," in value else ""
        raise SettingError(f"{name} must be a number{choices}, not {quote(value)}{comma}")
    number = Decimal(match[1]) * worths[match[2].casefold()]
    return int(number) if number == number.to_integral_value() else float(number)
