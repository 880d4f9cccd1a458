"""Asking a real library which raw counters share a pass. Counters are positions in the sorted list of names."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from fakeperf.binding import Binding
from fakeperf.contract.capture.host import raw_metrics_config
from fakeperf.nvidia.catalog import Activity, Family
from fakeperf.nvpw.client import raw_requests


class OpenGroup:
    """A pass group of a new config. It is asked millions of questions, so its params are built once."""

    def __init__(self, nv: Binding, config: int, requests: ctypes.Array[ctypes.Structure]) -> None:
        self._nv, self._config = nv, config
        self._first, self._stride = ctypes.addressof(requests), ctypes.sizeof(requests._type_)
        fields = {"pRawMetricsConfig": config, "numMetricRequests": 1}
        self._addition = nv.struct("NVPW_RawMetricsConfig_AddMetrics_Params", **fields)
        self._question = nv.struct("NVPW_RawMetricsConfig_IsAddMetricsPossible_Params", **fields)

    def add(self, counter: int) -> bool:
        self._addition.pRawMetricRequests = self._first + counter * self._stride
        return not self._nv.library.NVPW_RawMetricsConfig_AddMetrics(ctypes.byref(self._addition))

    def refused(self, counters: Iterable[int]) -> list[int]:
        """Those of `counters` that could not be added next."""
        ask, question = self._nv.library.NVPW_RawMetricsConfig_IsAddMetricsPossible, self._question
        reference, refused = ctypes.byref(question), []
        for counter in counters:
            question.pRawMetricRequests = self._first + counter * self._stride
            if ask(reference) or not question.isPossible:
                refused.append(counter)
        return refused

    def passes(self) -> int:
        return int(self._nv.RawMetricsConfig_GetNumPasses_V2(pRawMetricsConfig=self._config).numPasses)


class PassProbe:
    def __init__(self, nv: Binding, chip: str, family: Family, activity: Activity, names: Sequence[str]) -> None:
        self._nv = nv
        self.activity = activity
        self._new_config = partial(raw_metrics_config, nv, chip, family, activity)
        self._requests = raw_requests(nv, names)["pRawMetricRequests"]
        self.counters = range(len(names))

    @contextmanager
    def group(self, max_passes: int = 0, counters: Iterable[int] = ()) -> Iterator[OpenGroup]:
        """An open group with as many of `counters` as it takes. The limit is on a whole config, so each is new."""
        with self._new_config() as config:
            self._nv.RawMetricsConfig_BeginPassGroup(pRawMetricsConfig=config, maxPassCount=max_passes)
            group = OpenGroup(self._nv, config, self._requests)
            for counter in counters:
                group.add(counter)
            yield group

    def passes(self, counters: Iterable[int]) -> int:
        """How many passes they take when added one by one."""
        with self.group(counters=counters) as group:
            return group.passes()

    def passes_of_groups(self, groups: Iterable[Iterable[int]], *, merge: bool) -> int:
        nv = self._nv
        with self._new_config() as config:
            group = OpenGroup(nv, config, self._requests)
            for counters in groups:
                nv.RawMetricsConfig_BeginPassGroup(pRawMetricsConfig=config)
                for counter in counters:
                    group.add(counter)
                nv.RawMetricsConfig_EndPassGroup(pRawMetricsConfig=config)
            nv.RawMetricsConfig_GenerateConfigImage(pRawMetricsConfig=config, mergeAllPassGroups=merge)
            return group.passes()
