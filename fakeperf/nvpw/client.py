"""A small, correct NVPW client over a Binding: for the demo, and for tests that need a config or an image."""

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from fakeperf.binding import Binding, buffer, text
from fakeperf.driver.recording import MAX_DEPTH

Frame = Mapping[str, "Frame"]
"""Range names, each with the ranges inside it."""

_PROFILER_ACTIVITY = 1
# Any non-null numbers serve as Vulkan handles.
INSTANCE, PHYSICAL_DEVICE, DEVICE, QUEUE, COMMAND_BUFFER = range(0x1000, 0x6000, 0x1000)


class Evaluator:
    """A metrics evaluator. Close it, or use it in `with`."""

    def __init__(self, nv: Binding, chip: str, api: str = "VK") -> None:
        self._nv, self.chip, self.api = nv, chip, api
        size = getattr(nv, f"{api}_MetricsEvaluator_CalculateScratchBufferSize")(pChipName=chip).scratchBufferSize
        self._scratch = buffer(size)
        made = getattr(nv, f"{api}_MetricsEvaluator_Initialize")(
            pScratchBuffer=self._scratch, scratchBufferSize=size, pChipName=chip
        )
        self.handle: int = made.pMetricsEvaluator

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._nv.MetricsEvaluator_Destroy(pMetricsEvaluator=self.handle)

    def requests(self, metrics: Sequence[str]) -> dict[str, Any]:
        """The fields that name these metrics to the evaluator."""
        nv, kind = self._nv, "NVPW_MetricEvalRequest"
        items = (nv.type(kind) * len(metrics))()
        own = {"pMetricsEvaluator": self.handle, "metricEvalRequestStructSize": nv.size(kind)}
        for metric, item in zip(metrics, items, strict=True):
            nv.MetricsEvaluator_ConvertMetricNameToMetricEvalRequest(pMetricName=metric, pMetricEvalRequest=item, **own)
        stride = ctypes.sizeof(nv.type(kind))
        return {
            "pMetricEvalRequests": items,
            "numMetricEvalRequests": len(items),
            "metricEvalRequestStrideSize": stride,
            **own,
        }

    def raw_counters(self, metrics: Sequence[str]) -> list[str]:
        ask, requests = self._nv.MetricsEvaluator_GetMetricRawDependencies, self.requests(metrics)
        names = (ctypes.c_char_p * ask(**requests).numRawDependencies)()
        ask(ppRawDependencies=names, numRawDependencies=len(names), **requests)
        return [name.decode() for name in names]

    def read(self, image: Any, metrics: Sequence[str]) -> dict[str, dict[str, float]]:
        """The value of each metric in each range of an image, by the range's path."""
        nv, requests, values = self._nv, self.requests(metrics), (ctypes.c_double * len(metrics))()
        where = {"pCounterDataImage": image, "counterDataImageSize": len(image)}
        nv.MetricsEvaluator_SetDeviceAttributes(pMetricsEvaluator=self.handle, **where)
        table = {}
        for index, path in enumerate(range_paths(nv, image)):
            nv.MetricsEvaluator_EvaluateToGpuValues(rangeIndex=index, pMetricValues=values, **requests, **where)
            table[path] = dict(zip(metrics, values[:], strict=True))
        return table


def raw_requests(nv: Binding, names: Sequence[str]) -> dict[str, Any]:
    """The fields that hand raw counters to a config or a builder."""
    items = [nv.struct("NVPA_RawMetricRequest", pMetricName=name, keepInstances=1) for name in names]
    return {"pRawMetricRequests": nv.array("NVPA_RawMetricRequest", items), "numMetricRequests": len(items)}


class Configuration(NamedTuple):
    config: Any
    prefix: Any
    passes: int


def configure(
    nv: Binding, evaluator: Evaluator, *groups: Sequence[str], activity: int = _PROFILER_ACTIVITY
) -> Configuration:
    """The config image and prefix for some metrics. Each group of them gets passes of its own."""
    made = getattr(nv, f"{evaluator.api}_RawMetricsConfig_Create")(activityKind=activity, pChipName=evaluator.chip)
    config = {"pRawMetricsConfig": made.pRawMetricsConfig}
    builder = {"pCounterDataBuilder": nv.CounterDataBuilder_Create(pChipName=evaluator.chip).pCounterDataBuilder}
    try:
        for metrics in groups:
            requests = raw_requests(nv, evaluator.raw_counters(metrics))
            nv.RawMetricsConfig_BeginPassGroup(**config)
            nv.RawMetricsConfig_AddMetrics(**config, **requests)
            nv.RawMetricsConfig_EndPassGroup(**config)
            nv.CounterDataBuilder_AddMetrics(**builder, **requests)
        nv.RawMetricsConfig_GenerateConfigImage(**config)
        return Configuration(
            _fetch(nv.RawMetricsConfig_GetConfigImage, config),
            _fetch(nv.CounterDataBuilder_GetCounterDataPrefix, builder),
            nv.RawMetricsConfig_GetNumPasses_V2(**config).numPasses,
        )
    finally:
        nv.RawMetricsConfig_Destroy(**config)
        nv.CounterDataBuilder_Destroy(**builder)


def _fetch(getter: Any, owner: dict[str, int]) -> Any:
    image = buffer(getter(**owner).bytesCopied)
    getter(pBuffer=image, bytesAllocated=len(image), **owner)
    return image


def new_image(nv: Binding, prefix: Any, api: str = "VK", ranges: int = 16, name_length: int = 64) -> dict[str, Any]:
    """An empty counter data image and its scratch buffer, as the fields that DecodeCounters takes."""

    def call(verb: str, **fields: Any) -> Any:
        return getattr(nv, f"{api}_Profiler_CounterDataImage_{verb}")(**fields)

    options = nv.struct(
        f"NVPW_{api}_Profiler_CounterDataImageOptions",
        pCounterDataPrefix=prefix,
        counterDataPrefixSize=len(prefix),
        maxNumRanges=ranges,
        maxNumRangeTreeNodes=2 * ranges,
        maxRangeNameLength=name_length,
    )
    described = {"pOptions": options, "counterDataImageOptionsSize": options.structSize}
    size = call("CalculateSize", **described).counterDataImageSize
    fields = {"pCounterDataImage": buffer(size), "counterDataImageSize": size}
    call("Initialize", **described, **fields)
    size = call("CalculateScratchBufferSize", **fields).counterDataScratchBufferSize
    fields |= {"pCounterDataScratchBuffer": buffer(size), "counterDataScratchBufferSize": size}
    call("InitializeScratchBuffer", **fields)
    return fields


def range_paths(nv: Binding, image: Any) -> list[str]:
    paths = []
    names: Any = (ctypes.c_char_p * MAX_DEPTH)()
    room = {"pCounterDataImage": image, "ppDescriptions": names, "numDescriptions": len(names)}
    for index in range(nv.CounterData_GetNumRanges(pCounterDataImage=image).numRanges):
        depth = nv.Profiler_CounterData_GetRangeDescriptions(rangeIndex=index, **room).numDescriptions
        paths.append(b"/".join(names[:depth]).decode(errors="replace"))
    return paths


def start_vulkan(nv: Binding) -> tuple[str, str]:
    """Initialize the library and load the driver. Returns the names of the GPU and its chip."""
    nv.InitializeHost()
    nv.InitializeTarget()
    nv.VK_LoadDriver(instance=INSTANCE)
    index = nv.VK_Device_GetDeviceIndex(instance=INSTANCE, physicalDevice=PHYSICAL_DEVICE, device=DEVICE).deviceIndex
    names = nv.Device_GetNames(deviceIndex=index)
    return text(names.pDeviceName) or "", text(names.pChipName) or ""


@contextmanager
def vulkan_session(nv: Binding, ranges: int = 16) -> Iterator[None]:
    size = nv.VK_Profiler_CalcTraceBufferSize(maxRangesPerPass=ranges, avgRangeNameLength=64).traceBufferSize
    handles = {"instance": INSTANCE, "physicalDevice": PHYSICAL_DEVICE, "device": DEVICE, "queue": QUEUE}
    nv.VK_Profiler_Queue_BeginSession(numTraceBuffers=2, traceBufferSize=size, maxRangesPerPass=ranges, **handles)
    try:
        yield
    finally:
        nv.VK_Profiler_Queue_EndSession(queue=QUEUE)


def record(nv: Binding, frame: Frame, command_buffer: int = COMMAND_BUFFER) -> None:
    for name, inside in frame.items():
        nv.VK_Profiler_CommandBuffer_PushRange(commandBuffer=command_buffer, pRangeName=name)
        record(nv, inside, command_buffer)
        nv.VK_Profiler_CommandBuffer_PopRange(commandBuffer=command_buffer)


def _depth(frame: Frame) -> int:
    return max((1 + _depth(inside) for inside in frame.values()), default=0)


def _count(frame: Frame) -> int:
    return sum(1 + _count(inside) for inside in frame.values())


def collect(nv: Binding, configuration: Configuration, frame: Frame) -> Any:
    """Profile every level of `frame` through Vulkan, and return the counter data image."""
    ranges, config = max(_count(frame), 1), configuration.config
    fields = new_image(nv, configuration.prefix, ranges=ranges)
    levels = {"minNestingLevel": 1, "targetNestingLevel": 1, "numNestingLevels": max(_depth(frame), 1)}
    with vulkan_session(nv, ranges):
        nv.VK_Profiler_Queue_SetConfig(queue=QUEUE, pConfig=config, configSize=len(config), **levels)
        record(nv, frame)
        submitted = False
        while not submitted:
            nv.VK_Profiler_Queue_BeginPass(queue=QUEUE)
            submitted = nv.VK_Profiler_Queue_EndPass(queue=QUEUE).allPassesSubmitted
            while not nv.VK_Profiler_Queue_DecodeCounters(queue=QUEUE, **fields).onePassCollected:
                pass
    return fields["pCounterDataImage"]


def profile(nv: Binding, metrics: Sequence[str], frame: Frame) -> dict[str, dict[str, float]]:
    """The whole path, from start-up to values."""
    _, chip = start_vulkan(nv)
    with Evaluator(nv, chip) as evaluator:
        return evaluator.read(collect(nv, configure(nv, evaluator, metrics), frame), metrics)
