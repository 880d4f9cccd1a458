"""How far fakeperf agrees with the recordings, and how far docs/agreement.md says that it does."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from recordings.comparison import agrees
from recordings.suites import FOLDER, Observations, ProbeFailed

PAGE = FOLDER.parent / "docs" / "agreement.md"
_ROW = re.compile(r"^\| `([\w.-]+)` \|.*\| ([\d,]+) of ([\d,]+) \|(?: ([\d,]+) \|)?", re.MULTILINE)


class Score(NamedTuple):
    agreed: int
    tried: int
    identical: int | None = None
    """Of the call sequences that agree, those that need no allowance."""
    differences: Sequence[str] = ()

    def __str__(self) -> str:
        share = f"{self.agreed:>6,} of {self.tried:<6,} {self.agreed / max(self.tried, 1):>6.1%}"
        return share + ("" if self.identical is None else f"  {self.identical:>5,} identical")

    def falls_short_of(self, stated: "Score") -> bool:
        """By counts and not by share, so that leaving a comparison out cannot raise a score."""
        return (
            self.agreed < stated.agreed
            or self.tried - self.agreed > stated.tried - stated.agreed
            or (self.identical or 0) < (stated.identical or 0)
        )


def stated_scores(page: str) -> dict[str, Score]:
    """From table rows such as "| `name` | ... | 1,000 of 1,200 | 990 |". The last cell is optional."""
    return {
        name: Score(int(agreed), int(tried), int(identical) if identical else None)
        for name, agreed, tried, identical in ([cell.replace(",", "") for cell in row] for row in _ROW.findall(page))
    }


def score_calls(recorded: Observations, replayed: Observations) -> Score:
    if unrecorded := sorted(replayed.keys() - recorded.keys()):
        raise ProbeFailed(f"there is no recording of {', '.join(unrecorded)}")
    differences = [
        f"{case}\n    real:     {json.dumps(real)}\n    fakeperf: {json.dumps(replayed.get(case))}"
        for case, real in recorded.items()
        if not agrees(case, real, replayed.get(case))
    ]
    identical = sum(real == replayed.get(case) for case, real in recorded.items())
    return Score(len(recorded) - len(differences), len(recorded), identical, differences)


def score_values(comparisons: Iterable[tuple[bool, str]]) -> Score:
    results = list(comparisons)
    differences = [compared for agreed, compared in results if not agreed]
    return Score(len(results) - len(differences), len(results), differences=differences)


def total(scores: Sequence[Score]) -> Score:
    return Score(
        sum(score.agreed for score in scores),
        sum(score.tried for score in scores),
        sum(score.identical or 0 for score in scores),
    )
