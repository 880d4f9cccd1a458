"""Banks in which some counters take more room than others, as the SM's do.

Counting blockers shows such a bank only as several that overlap and still let too much in. So the room that each
counter takes is fitted to what the library accepts and refuses in thousands of partly filled passes.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog.scheduler import Bank, mask_of, members

_TRIAL_PASSES, _PASSES_PER_COUNTER, _MOST_PASSES, _QUESTIONS_PER_PASS = 600, 40, 14_000, 500
_USUAL_PER_PASS = 20
_TOLERANCE = 0.02
_MOST_BANKS, _SLOTS = 12, 120
_STEPS, _BATCH, _STEP_SIZE, _SHRINKAGE = 3000, 500, 0.007, 0.1
_SHARPNESS = (8, 40)

Matrix = NDArray[np.floating]


class _Answers(NamedTuple):
    """Each has a row for each pass, and a column for each counter."""

    held: NDArray[np.bool_]
    asked: NDArray[np.bool_]
    refused: NDArray[np.bool_]

    def mistakes(self, shares: Matrix) -> int:
        """`shares` is the part of each bank that each counter takes."""
        passes, counters = np.nonzero(self.asked)
        fullest = ((self.held @ shares)[passes] + shares[counters]).max(axis=1)
        return int(np.count_nonzero((fullest > 1 + 1e-9) != self.refused[self.asked]))


class BankFit:
    """`usual` has the raw counters of each metric. Passes are filled with those, as clients fill them."""

    def __init__(
        self, probe: PassProbe, conflicts: Sequence[int], spans: Mapping[int, int], usual: Sequence[Sequence[int]]
    ) -> None:
        self._probe, self._conflicts, self._spans, self._usual = probe, conflicts, spans, usual
        self._random = random.Random(0)

    def run(self, banks: Sequence[Bank]) -> list[Bank]:
        """Each cluster of overlapping banks, replaced by fitted ones if those predict the library better."""
        return [bank for cluster in _clusters(banks) for bank in self._best(cluster)]

    def _best(self, cluster: list[Bank]) -> list[Bank]:
        inside = {counter for bank in cluster for counter in members(bank.counters)}
        counters = sorted(inside | {counter for counter in self._spans if self._rivals(counter, inside)})
        counted = np.array([[(bank.counters >> counter & 1) / bank.slots for bank in cluster] for counter in counters])
        trial = self._ask(counters, _TRIAL_PASSES)
        if trial.mistakes(counted) <= _TOLERANCE * trial.refused.sum():
            return cluster
        answers = self._ask(counters, min(_PASSES_PER_COUNTER * len(counters), _MOST_PASSES))
        weights = np.rint(_fit(answers, min(2 * len(cluster) + 2, _MOST_BANKS)) * _SLOTS).astype(int)
        if trial.mistakes(weights / _SLOTS) >= trial.mistakes(counted):
            return cluster
        return [
            Bank(_SLOTS, mask_of(np.compress(column, counters).tolist()), tuple(column[column > 0].tolist()))
            for column in weights.T
            if column.sum() > _SLOTS
        ]

    def _rivals(self, counter: int, others: set[int]) -> bool:
        return any(self._conflicts[counter] >> other & 1 for other in others)

    def _ask(self, counters: list[int], passes: int) -> _Answers:
        answers = _Answers(*np.zeros((3, passes, len(counters)), bool))
        for row, found in enumerate(islice(self._fills(counters), passes)):
            for matrix, listed in zip(answers, found, strict=True):
                matrix[row, np.searchsorted(counters, listed)] = True
        return answers

    def _fills(self, counters: list[int]) -> Iterator[tuple[list[int], ...]]:
        """Passes that grow at random until they are full: what each holds, who was asked, and who was refused."""
        single = {counter for counter in counters if counter not in self._spans}
        several = [counter for counter in counters if counter in self._spans]
        usual = [part for needs in self._usual if (part := [counter for counter in needs if counter in single])]
        while True:
            with self._probe.group(1) as group:
                held: list[int] = []
                first = chain.from_iterable(self._random.sample(usual, min(len(usual), _USUAL_PER_PASS)))
                order = dict.fromkeys([*first, *self._random.sample(sorted(single), len(single))])
                fitting, spanning = list(order)[:_QUESTIONS_PER_PASS], several
                while fitting:
                    held = [*held, added := fitting.pop(0)]
                    group.add(added)
                    fitting, spanning = self._allowed_by(added, fitting), self._allowed_by(added, spanning)
                    refused = group.refused(fitting) + self._refused_spanning(held, spanning)
                    yield held, fitting + spanning, refused
                    fitting, spanning = ([c for c in asked if c not in refused] for asked in (fitting, spanning))

    def _allowed_by(self, added: int, counters: list[int]) -> list[int]:
        return [counter for counter in counters if not self._conflicts[added] >> counter & 1]

    def _refused_spanning(self, held: list[int], spanning: list[int]) -> list[int]:
        """With no pass to spare, a counter that takes several has to share one with `held`."""
        refused = []
        for span in {self._spans[counter] for counter in spanning}:
            with self._probe.group(span, held) as group:
                refused += group.refused(counter for counter in spanning if self._spans[counter] == span)
        return refused


def _clusters(banks: Sequence[Bank]) -> list[list[Bank]]:
    clusters: list[list[Bank]] = []
    for bank in banks:
        touched = [cluster for cluster in clusters if any(bank.counters & other.counters for other in cluster)]
        clusters = [cluster for cluster in clusters if cluster not in touched]
        clusters.append([*(other for cluster in touched for other in cluster), bank])
    return clusters


def _fit(answers: _Answers, banks: int) -> Matrix:
    """Logistic regression with Adam. The odds of a refusal are the sum of exp(overflow) over the banks."""
    draw = np.random.default_rng(0)
    shares = draw.uniform(0, 0.15, (answers.held.shape[1], banks))
    mean, square = np.zeros_like(shares), np.zeros_like(shares)
    for step, sharpness in enumerate(np.linspace(*_SHARPNESS, _STEPS)):
        batch = draw.integers(len(answers.held), size=_BATCH)
        held = answers.held[batch].astype(float)
        by_pass, by_counter = np.exp(sharpness * (np.minimum(held @ shares, 1.2) - 1)), np.exp(sharpness * shares)
        odds = by_pass @ by_counter.T
        slopes = answers.asked[batch] * (odds / (1 + odds) - answers.refused[batch]) / odds
        gradient = held.T @ (by_pass * (slopes @ by_counter)) + by_counter * (slopes.T @ by_pass) + _SHRINKAGE
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        shares = np.clip(shares - _STEP_SIZE * (1 - 0.98 * step / _STEPS) * mean / (np.sqrt(square) + 1e-6), 0, 1)
    return shares
