"""CUPTI's range profiler and PM sampling, on a GPU. No kernel is launched."""

import ctypes
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from fakeperf.binding import buffer, text
from fakeperf.contract.cases.cupti_host import RANGES, SAMPLING, config_image, host_object, named
from fakeperf.contract.cases.nvpw_target import MAX_PASSES, USER_RANGE, USER_REPLAY, start_cupti
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer

_METRIC = "sm__cycles_elapsed.avg"
_ONE_METRIC = {"pMetricNames": [_METRIC], "numMetrics": 1}


class _Setup(NamedTuple):
    cupti: Observer
    host: dict[str, int]
    config: dict[str, Any]

    def is_collected(self, image: dict[str, Any]) -> bool:
        """Whether the first range or sample has a value."""
        value = ctypes.c_double()
        self.cupti.cuptiProfilerHostEvaluateToGpuValues(pMetricValues=value, **named([_METRIC]), **self.host, **image)
        return not math.isnan(value.value)


@contextmanager
def _configured(nv: Observer, profiler: int) -> Iterator[_Setup]:
    cupti = start_cupti(nv)
    quiet = cupti.quiet
    with host_object(quiet, profiler, text(quiet.cuptiDeviceGetChipName().pChipName) or "") as host:
        quiet.cuptiProfilerHostConfigAddMetrics(**named([_METRIC]), **host)
        config = config_image(quiet, host)
        yield _Setup(cupti, host, {"pConfig": config, "configSize": len(config)})
    cupti.cuptiProfilerDeInitialize()


def _new_image(size: int, initialize: Any, own: dict[str, int]) -> dict[str, Any]:
    initialize(pCounterData=(block := buffer(size)), counterDataSize=size, **own)
    return {"pCounterDataImage": block, "counterDataImageSize": size}


@case("nvpw", Needs.GPU, "cuptiRangeProfilerEnable")
def user_ranges(nv: Observer) -> None:
    with _configured(nv, RANGES) as setup:
        cupti = setup.cupti
        own = {"pRangeProfilerObject": cupti.cuptiRangeProfilerEnable().pRangeProfilerObject}
        try:
            room = {"maxNumOfRanges": 4, "maxNumRangeTreeNodes": 4}
            size = cupti.quiet.cuptiRangeProfilerGetCounterDataSize(**_ONE_METRIC, **room, **own).counterDataSize
            image = _new_image(size, cupti.quiet.cuptiRangeProfilerCounterDataImageInitialize, own)
            levels = {"minNestingLevel": 1, "numNestingLevels": 1, "targetNestingLevel": 1}
            cupti.cuptiRangeProfilerSetConfig(
                range=USER_RANGE, replayMode=USER_REPLAY, maxRangesPerPass=4, **levels, **setup.config, **image, **own
            )
            for _ in range(MAX_PASSES):
                cupti.cuptiRangeProfilerStart(**own)
                cupti.cuptiRangeProfilerPushRange(pRangeName="outer", **own)
                cupti.cuptiRangeProfilerPopRange(**own)
                if cupti.cuptiRangeProfilerStop(**own).isAllPassSubmitted:
                    break
            cupti.cuptiRangeProfilerDecodeData(**own)
        finally:
            cupti.cuptiRangeProfilerDisable(**own)
        cupti.cuptiRangeProfilerGetCounterDataInfo(**image)
        name = text(cupti.cuptiRangeProfilerCounterDataGetRangeInfo(rangeDelimiter="/", **image).rangeName)
        cupti.note("cuptiRangeProfilerDecodeData", "collected", {name: setup.is_collected(image)})


@case("nvpw", Needs.GPU, "cuptiPmSamplingEnable")
def pm_sampling(nv: Observer) -> None:
    with _configured(nv, SAMPLING) as setup:
        cupti = setup.cupti
        own = {"pPmSamplingObject": cupti.cuptiPmSamplingEnable().pPmSamplingObject}
        try:
            # The interval is in cycles, which every GPU takes.
            cupti.cuptiPmSamplingSetConfig(hardwareBufferSize=1 << 26, samplingInterval=1 << 21, **setup.config, **own)
            size = cupti.quiet.cuptiPmSamplingGetCounterDataSize(maxSamples=4096, **_ONE_METRIC, **own).counterDataSize
            image = _new_image(size, cupti.quiet.cuptiPmSamplingCounterDataImageInitialize, own)
            cupti.cuptiPmSamplingStart(**own)
            time.sleep(0.02)
            cupti.cuptiPmSamplingStop(**own)
            cupti.cuptiPmSamplingDecodeData(**image, **own)
            completed = cupti.quiet.cuptiPmSamplingGetCounterDataInfo(**image).numCompletedSamples
            cupti.note("cuptiPmSamplingDecodeData", "collected", {"first": completed > 0 and setup.is_collected(image)})
        finally:
            cupti.cuptiPmSamplingDisable(**own)
