"""The results of a session, made a batch of samples at a time when the first of them is read."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from fakeperf.driver.ranges import RangePath
from fakeperf.driver.tallies import Tallies
from fakeperf.gpa.catalog import Catalog, Counter
from fakeperf.gpa.values.meters import meters_of
from fakeperf.values.entries import PinConflict
from fakeperf.values.launches import sheet_of_pass
from fakeperf.values.workload import Moment

RESULT_BYTES = 8

_BATCH = 1024


def path_of(sample_id: int) -> RangePath:
    return (str(sample_id),)


class Results:
    def __init__(
        self, moment: Moment, catalog: Catalog, counters: tuple[Counter, ...], tallies: Tallies | None
    ) -> None:
        self._moment = moment
        self._meters = meters_of(catalog, moment.device)
        self._counters = counters
        self._tallies = tallies
        self._made: dict[int, bytes] = {}
        self._batches: dict[int, list[int]] = {}
        """For each sample, those that are made with it."""
        self._conflicts: dict[int, PinConflict] = {}

    def read(self, sample_id: int, sample_ids: Collection[int]) -> bytes:
        """`sample_ids` are all of the session's, in the order recorded. Raises PinConflict."""
        if sample_id not in self._batches:
            unseen = islice(sample_ids, len(self._batches), None)
            while batch := list(islice(unseen, _BATCH)):
                self._batches.update(dict.fromkeys(batch, batch))
        if sample_id not in self._made:
            self._make(self._batches[sample_id])
        if sample_id in self._conflicts:
            raise self._conflicts[sample_id].with_traceback(None)
        return self._made[sample_id]

    def _make(self, batch: list[int]) -> None:
        sheet = sheet_of_pass(self._moment, self._meters, dict.fromkeys(map(path_of, batch), 1), None, self._tallies)
        rows = np.empty((len(batch), len(self._counters)), "<u8")
        for column, counter in enumerate(self._counters):
            rows[:, column] = self._meters.bits(counter, sheet)
        self._made.update(zip(batch, (row.tobytes() for row in rows), strict=True))
        self._conflicts.update((batch[row], conflict) for row, conflict in sheet.conflicts.items())
        sheet.mark_used([self._meters.gauge(counter) for counter in self._counters])
