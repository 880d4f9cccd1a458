"""Totals over the tree of ranges."""

from collections.abc import Callable

import numpy as np

from fakeperf.driver.ranges import Pushes, RangePath
from fakeperf.model.mixer import Values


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
