"""Everything that decides counter values: the seed, declared work and pins.

Values are a pure function of these, the device, the range's path and the counter.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from fakeperf.core.errors import SettingError, quote
from fakeperf.core.rules import PIN_CONFLICT, Misuse
from fakeperf.driver.device import Device
from fakeperf.driver.ranges import RangePath, is_literal, selects, spell
from fakeperf.model.activity import Activity, derive_activity
from fakeperf.model.mixer import Keys, Values, keys, mix, uniform
from fakeperf.model.work import Work


@dataclass(eq=False)
class Declaration:
    range: str
    work: Work
    used: bool = False

    def __str__(self) -> str:
        return f"the work declared for {quote(self.range)}"


@dataclass(eq=False)
class Pin:
    range: str
    metric: str
    value: float
    """An int stays exact, for counters that are 64-bit integers."""
    used: bool = False
    """Set by the API that applied it to a counter that the client collected."""

    def __post_init__(self) -> None:
        if not isinstance(self.value, Real) or isinstance(self.value, bool) or self.value < 0:
            raise SettingError(f"a pin's value must be a number from 0 up, or NaN, not {self.value!r}")
        if isinstance(self.value, Integral) and self.value >= 2**64:
            raise SettingError(f"a pin's value must fit 64 bits, and {self.value} does not")

    def require_whole_number(self) -> None:
        """For a counter that is a 64-bit integer."""
        if not (self.value < 2**64 and self.value == int(self.value)):
            raise SettingError(f"{self} cannot hold: the counter is a 64-bit whole number")

    def __str__(self) -> str:
        return f"the pin {quote(self.metric)} = {self.value} in {quote(self.range)}"


class PinConflict(Misuse, SettingError):
    """An error to the test that declares or asks, and a violation where it shows only as a client collects."""

    def __init__(self, first: Pin, second: Pin | str) -> None:
        super().__init__(PIN_CONFLICT, f"{first}, which conflicts with {second}")


class Workload:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.declarations: dict[tuple[str, ...], Declaration] = {}
        """By range and quantities, so that a client which declares them each frame adds nothing."""
        self.pins: list[Pin] = []

    def declare(self, declaration: Declaration) -> None:
        key = (declaration.range, *declaration.work.given())
        self.declarations.pop(key, None)
        self.declarations[key] = declaration

    def activity(self, device: Device, paths: Sequence[RangePath], duration_ns: Values | None = None) -> Activity:
        """What each range did itself. Where several declarations select a range, later quantities win."""
        declared: list[dict[str, Any]] = [{} for _ in paths]
        rows: dict[str, list[int]] = {}
        for row, path in enumerate(paths if self.declarations else ()):
            rows.setdefault(spell(path), []).append(row)
        for declaration in list(self.declarations.values()):
            glob = declaration.range
            for name in [glob] if is_literal(glob) else [name for name in rows if selects(glob, name)]:
                for row in rows.get(name, ()):
                    declared[row].update(declaration.work.given())
                    declaration.used = True
        return derive_activity(device, self._seeds(device, paths), declared, duration_ns)

    def uniform(self, device: Device, paths: Sequence[RangePath], counters: Keys) -> Values:
        """A seeded number in [0, 1) for each range and counter, for counters that no declared quantity decides."""
        return uniform(self._seeds(device, paths), counters)

    def pins_in(self, path: RangePath) -> list[Pin]:
        """The pins that select a range, whichever API their metrics belong to."""
        name = spell(path)
        return [pin for pin in self.pins if selects(pin.range, name)]

    def _seeds(self, device: Device, paths: Iterable[RangePath]) -> Keys:
        return mix(keys(map(spell, paths)) ^ keys([f"{self.seed} {device.name}"]))
