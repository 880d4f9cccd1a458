"""Range paths, the globs that select them, and totals over their tree."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

import numpy as np

from fakeperf.model.mixer import Values

RangePath = tuple[str, ...]
"""A range's names from the root down. A GPA sample or an NVPM object is the path of its id."""

Pushes = Mapping[RangePath, int]
"""How often each range was entered in one pass. The parents of every range are in it too."""


def spell(path: RangePath) -> str:
    return "/".join(path)


def selects(glob: str, path: str) -> bool:
    """A name always selects itself, even one like `draw[0]`."""
    return path == glob or fnmatchcase(path, glob)


def is_literal(glob: str) -> bool:
    return not set(glob) & set("*?[")


def totals(pushes: Pushes, own: Values, pin: Callable[[RangePath, Values], None] | None = None) -> Values:
    """Each range's total: its row of `own` for every push, plus its children's totals.

    `pin` may overwrite a range's row once it is complete. The parent covers what was pinned, except NaN.
    """
    result = own * np.fromiter(pushes.values(), np.float64, len(pushes))[:, np.newaxis]
    rows = {path: row for row, path in enumerate(pushes)}
    # Sorted, so that sums too large to be exact do not depend on the order of the pushes.
    for path in sorted(rows, reverse=True):
        total = result[rows[path]]
        if pin:
            unpinned = total.copy()
            pin(path, total)
            total = np.where(np.isnan(total), unpinned, total)
        if len(path) > 1:
            result[rows[path[:-1]]] += total
    return result
