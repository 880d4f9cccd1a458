"""Mistakes on NVPW's host half that the real library survives."""

from fakeperf.binding import buffer
from fakeperf.contract.capture.host import raw_metrics_config
from fakeperf.contract.cases.nvpw_host import CHIP, METRICS, combiner, evaluator, note_collected
from fakeperf.contract.cases.registry import Needs, case
from fakeperf.contract.observer import Observer
from fakeperf.nvidia.catalog import Activity, Family
from fakeperf.nvpw import client
from fakeperf.nvpw.client import raw_requests


@case("nvpw", Needs.NO_GPU_TO_HARM)
def config_order(nv: Observer) -> None:
    with evaluator(nv) as made, raw_metrics_config(nv, CHIP, Family.GRAPHICS, Activity.PROFILER) as handle:
        own, lax = {"pRawMetricsConfig": handle}, nv.unchecked
        lax.RawMetricsConfig_AddMetrics(**raw_requests(nv, made.raw_counters(METRICS)), **own)
        for verb in ("GetConfigImage", "EndPassGroup", "BeginPassGroup", "BeginPassGroup", "GenerateConfigImage"):
            getattr(lax, f"RawMetricsConfig_{verb}")(**own)
        lax.RawMetricsConfig_AddMetrics(**raw_requests(nv, ["unknown"]), **own)
        lax.RawMetricsConfig_GenerateConfigImage(mergeAllPassGroups=True, **own)
        lax.RawMetricsConfig_GetConfigImage(pBuffer=buffer(8), bytesAllocated=8, **own)


@case("nvpw", Needs.NO_GPU_TO_HARM)
def bad_params(nv: Observer) -> None:
    lax = nv.unchecked
    for fields in ({"structSize": 0}, {"pPriv": 8}):
        lax.InitializeHost(**fields)
        lax.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName=CHIP, **fields)
    lax.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName="XY100")
    lax.CounterDataBuilder_Create(pChipName="XY100")
    lax.MetricsEvaluator_Destroy()
    lax.RawMetricsConfig_Destroy()
    lax.Device_GetNames(deviceIndex=9)


@case("nvpw", Needs.NO_GPU_TO_HARM)
def uncollected_values(nv: Observer) -> None:
    with evaluator(nv) as made:
        image = client.new_image(nv, client.configure(nv, made, METRICS).prefix, ranges=1)["pCounterDataImage"]
        with combiner(nv, image) as own:
            for name in ("a", "one too many"):
                nv.unchecked.CounterDataCombiner_CreateRange(ppDescriptions=[name], numDescriptions=1, **own)
        note_collected(nv, made.read(image, METRICS))
