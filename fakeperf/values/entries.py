"""What a test or a scenario states about ranges: work, pins and measurements."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

from fakeperf.core.errors import SettingError, quote
from fakeperf.core.rules import PIN_CONFLICT, Misuse

if TYPE_CHECKING:
    from fakeperf.values.meters import Meter


class Selector(NamedTuple):
    range: str
    """A pattern, like the kernel."""
    kernel: str | None = None
    gpu: int | None = None

    def __str__(self) -> str:
        places = [quote(self.range)] if self.kernel is None or self.range != "*" else []
        places += [f"the kernel {quote(self.kernel)}"] if self.kernel is not None else []
        return " and ".join(places) + ("" if self.gpu is None else f" on device {self.gpu}")


@dataclass(eq=False)
class Entry:
    selector: Selector
    order: int = field(default=0, kw_only=True)
    used: bool = field(default=False, kw_only=True)
    """Whether it has shown in anything that a client collected."""

    @property
    def subject(self) -> Hashable:
        """A later entry with the same selector and subject takes its place."""
        raise NotImplementedError

    @property
    def takes_turns(self) -> bool:
        return False


@dataclass(eq=False)
class Declaration(Entry):
    quantities: Mapping[str, tuple[Any, ...]]

    @property
    def subject(self) -> Hashable:
        return frozenset(self.quantities)

    @property
    def takes_turns(self) -> bool:
        return any(len(values) > 1 for values in self.quantities.values())

    def __str__(self) -> str:
        return f"the work declared for {self.selector}"


@dataclass(eq=False)
class Pin(Entry):
    metric: str
    values: tuple[float, ...]
    """An int stays exact, for counters that are 64-bit integers."""

    def __post_init__(self) -> None:
        for value in self.values:
            check_value("a pin's value", value)

    @property
    def subject(self) -> Hashable:
        return self.metric

    @property
    def takes_turns(self) -> bool:
        return len(self.values) > 1

    def check_for(self, meter: "Meter") -> None:
        if meter.refusal:
            raise SettingError(f"{self} cannot hold: {meter.refusal}")
        if meter.is_integer and not all(value < 2**64 and value == int(value) for value in self.values):
            raise SettingError(f"{self} cannot hold: the counter is a 64-bit whole number")

    def __str__(self) -> str:
        value = list(self.values) if self.takes_turns else self.values[0]
        return f"the pin {quote(self.metric)} = {value} in {self.selector}"


@dataclass(eq=False)
class Measurement(Entry):
    """Values from a real GPU. They need not agree, and give way to work and pins."""

    label: str | None
    """The name of the kernel, by which other entries can select the range."""
    work: Mapping[str, Any]
    values: Mapping[str, float]

    @property
    def subject(self) -> Hashable:
        return (frozenset(self.values), frozenset(self.work))

    def __str__(self) -> str:
        return f"the measurement of {self.selector}"


def check_value(what: str, value: object) -> None:
    if not isinstance(value, Real) or isinstance(value, bool) or value < 0:
        raise SettingError(f"{what} must be a number from 0 up, or NaN, not {value!r}")
    if isinstance(value, Integral) and int(value) >= 2**64:
        raise SettingError(f"{what} must fit 64 bits, and {value} does not")


class PinConflict(Misuse, SettingError):
    """An error to the test that declares or asks, and a violation where it shows only as a client collects."""

    def __init__(self, first: Pin, second: Pin | str) -> None:
        super().__init__(PIN_CONFLICT, f"{first}, which conflicts with {second}")
