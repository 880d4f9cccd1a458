"""What was measured on a real H100."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

FOLDER = Path(__file__).parent
PEAK = "peak_sustained"
Values = dict[str, float]


@cache
def _columns(file_name: str) -> dict[str, Values]:
    with (FOLDER / file_name).open(newline="") as file:
        [_, *headings], *rows = csv.reader(file)
    return {name: {row[0]: float(row[at]) for row in rows if row[at]} for at, name in enumerate(headings, 1)}


def kernels() -> dict[str, Values]:
    """Every total and ratio, for each kernel that does some work."""
    return {name: values for name, values in _columns("kernels.csv").items() if name not in ("empty", PEAK)}


def peaks() -> Values:
    """The `.sum.peak_sustained` of each counter."""
    return {f"{name}.{PEAK}": peak for name, peak in _columns("kernels.csv")[PEAK].items()}


def workloads() -> dict[str, Values]:
    """A few metrics with their rollups and submetrics, for each workload that does some work."""
    return {name: values for name, values in _columns("submetrics.csv").items() if name != "nothing"}


@cache
def units() -> dict[str, Any]:
    """The "instances" of each unit, and the parts of the "throughputs" in `workloads`."""
    return dict(json.loads((FOLDER / "units.json").read_text()))


@dataclass(frozen=True)
class Identity:
    """`left` is `factor` times the sum of `parts`, over `per` if there is one."""

    left: str
    parts: tuple[str, ...]
    factor: int = 1
    per: str | None = None

    @classmethod
    def of_total(cls, total: str, parts: list[str], factor: int) -> Self:
        return cls(f"{total}.sum", tuple(f"{part}.sum" for part in parts), factor)

    @classmethod
    def of_ratio(cls, ratio: str, of: str, per: str) -> Self:
        return cls(f"{ratio}.ratio", (f"{of}.sum",), per=f"{per}.sum")

    def __str__(self) -> str:
        return f"{self.left} = {self.factor} x ({' + '.join(self.parts)})" + (f" / {self.per}" if self.per else "")

    @property
    def metrics(self) -> set[str]:
        return {self.left, *self.parts, *([self.per] if self.per else [])}

    def sides(self, read: Callable[[str], float]) -> tuple[float, float] | None:
        """None where it shows nothing: both sides are 0, or the divisor is."""
        if not (divisor := read(self.per) if self.per else 1):
            return None
        both = read(self.left), self.factor * sum(map(read, self.parts)) / divisor
        return both if any(both) else None


@cache
def identities() -> list[Identity]:
    return [
        Identity.of_ratio(row["ratio"], row["of"], row["per"])
        if "ratio" in row
        else Identity.of_total(row["total"], row["parts"], row["factor"])
        for row in json.loads((FOLDER / "identities.json").read_text())
    ]
