"""What a script can define. Every counter comes down to a weighted sum of the catalog's."""

import collections
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fakeperf.nvidia.catalog import Rollup

Powers = frozenset[tuple[int, int]]
"""A product of units, each with its exponent."""


def powers(*factors: Iterable[tuple[int, int]]) -> Powers:
    exponents = collections.Counter[int]()
    for factor in factors:
        for unit, exponent in factor:
            exponents[unit] += exponent
    return frozenset((unit, exponent) for unit, exponent in exponents.items() if exponent)


def inverse(factor: Iterable[tuple[int, int]]) -> Powers:
    return frozenset((unit, -exponent) for unit, exponent in factor)


class Term(NamedTuple):
    """What one instance of a counter's unit adds up."""

    counter: int | None
    """The catalog's counter, of which it takes the mean; None for the constant 1."""
    instances: Powers = frozenset()
    """That is multiplied by the counts of these hardware units."""


@dataclass(frozen=True)
class Counter:
    weights: Mapping[Term, float]
    hw_unit: int
    dimension: Powers
    clock: int
    """A counter of the catalog whose cycles it shares."""
    sustained_rate: float | None = None
    description: str = ""

    def scaled(self, factor: "Factor") -> Self:
        rate = None if self.sustained_rate is None else self.sustained_rate * factor.multiplier
        weights = {term: weight * factor.multiplier for term, weight in self.weights.items()}
        dimension = powers(self.dimension, factor.dimension)
        return replace(self, weights=weights, dimension=dimension, sustained_rate=rate, description="")

    def plus(self, other: "Counter") -> Self:
        weights = dict(self.weights)
        for term, weight in other.rerolled(Rollup.SUM, self.hw_unit).weights.items():
            weights[term] = weights.get(term, 0) + weight
        return replace(self, weights=weights, sustained_rate=None, description="")

    def rerolled(self, rollup: Rollup, hw_unit: int) -> Self:
        """Each instance of `hw_unit` gets the sum, or else the mean, of this counter's instances within it."""
        within = [(self.hw_unit, 1), (hw_unit, -1)] if rollup is Rollup.SUM else []
        weights = {Term(counter, powers(count, within)): weight for (counter, count), weight in self.weights.items()}
        return replace(self, weights=weights, hw_unit=hw_unit, sustained_rate=None, description="")


@dataclass(frozen=True)
class Ratio:
    above: tuple[Counter, Rollup]
    below: tuple[Counter, Rollup]
    max_rate: float
    description: str = ""


@dataclass(frozen=True)
class Throughput:
    parts: tuple[str, ...]
    """The names that it lists."""
    counters: tuple[Counter, ...]
    predefined: tuple[int, ...]
    """With `counters`, all that it is the highest of. These are throughputs of the catalog."""
    description: str = ""


class Factor(NamedTuple):
    multiplier: float
    dimension: Powers = frozenset()


Definition = Counter | Ratio | Throughput
