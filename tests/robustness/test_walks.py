"""No order of calls and no argument makes a handler raise, and a refused call changes no state machine.

FAKEPERF_WALKS sets the number of walks, each of up to 600 calls.
"""

import ctypes
import re

import pytest
from hypothesis.stateful import run_state_machine_as_test

from fakeperf.nvpw import client
from tests.robustness.walk import SETTINGS, Walk
from tests.support import EXHAUSTIVE

METRICS = ["gpu__time_duration.sum", "smsp__inst_executed.avg.per_second", "lts__t_sector_hit_rate.pct"]
TOPICS = (
    "VK_",
    "OpenGL_",
    "D3D1",
    "PeriodicSampler",
    "RawMetricsConfig",
    "RawCounter",
    "MetricsEvaluator",
    "MetricsContext",
    "CounterData",
    "",
)


class NvpwWalk(Walk):
    soname, api = "libnvperf_host.so", "VK"

    def prepare(self):
        nv, arena, known = self.machine.binding(), self.arena, self.known
        client.start_vulkan(nv)
        for api in ("OpenGL", "EGL", "D3D11", "D3D12"):
            getattr(nv, f"{api}_LoadDriver")()
        evaluator = client.Evaluator(nv, "GA102", self.api)
        config, prefix, _ = client.configure(nv, evaluator, METRICS)
        with client.Evaluator(nv, "GA102") as graphics:
            image = client.collect(nv, client.configure(nv, graphics, METRICS), {"a": {"b": {}}})
        raw = [arena.text(name) for name in evaluator.raw_counters(METRICS)]
        described = {"pCounterDataPrefix": arena.block(prefix), "counterDataPrefixSize": len(prefix)}
        limits = {"maxNumRanges": 4, "maxNumRangeTreeNodes": 8, "maxRangeNameLength": 8}
        ranges = nv.struct("NVPW_VK_Profiler_CounterDataImageOptions", **described, **limits)
        samples = nv.struct("NVPW_GPU_PeriodicSampler_CounterDataImageOptions", maxSamples=4, **described)
        images = [arena.block(bytes(image), 1 << 14) for _ in range(2)]
        texts = {
            "pChipName": ["GA102"],
            "pMetricName": METRICS,
            "pRangeName": ["a", "b"],
            "pThroughputName": ["dram__throughput"],
        }
        known.update({name: list(map(arena.text, options)) for name, options in texts.items()})
        known.update({name: [value] for name, value in (described | limits).items()})
        known.update(dict.fromkeys(("pCounterDataImage", "pCounterDataSrc", "pCounterDataDst"), images))
        known.update(
            dict.fromkeys(
                ("pMetricEvalRequests", "pMetricEvalRequest"),
                (arena.block(bytes(evaluator.requests(METRICS)["pMetricEvalRequests"])),),
            )
        )
        known.update(
            dict.fromkeys(
                ("counterDataImageSize", "counterDataSrcSize", "traceBufferSize", "bytesAllocated"), (1 << 14,)
            )
        )
        known.update(
            dict.fromkeys(("scratchBufferSize", "counterDataScratchBufferSize", "recordBufferSize"), (1 << 16,))
        )
        known.update(
            dict.fromkeys(
                (
                    "minNestingLevel",
                    "targetNestingLevel",
                    "numMetricRequests",
                    "numRawCounterRequests",
                    "numTriggerSources",
                    "maxNumUndecodedSamplingRanges",
                    "activityKind",
                ),
                (1,),
            )
        )
        known.update(dict.fromkeys(("deviceIndex", "rangeNameLength", "passIndex", "pPriv"), (0,)))
        known.update(
            pConfig=[arena.block(config)],
            configSize=[len(config)],
            pOptions=[arena.block(bytes(options)) for options in (ranges, samples)],
            pRawMetricRequests=[
                arena.block(bytes(nv.struct("NVPA_RawMetricRequest", pMetricName=name))) for name in raw
            ],
            pRawCounterRequests=[
                arena.block(bytes(nv.struct("NVPW_RawCounterRequest", pRawCounterName=name))) for name in raw
            ],
            rawCounterRequestStructSize=[nv.size("NVPW_RawCounterRequest")],
            pRawCounterName=raw,
            ppMetricNames=[arena.pointers(*known["pMetricName"])],
            ppDescriptions=[arena.pointers(*known["pRangeName"])],
            pCounterAvailabilityImage=[0, 0, self.room],
            pTriggerSources=[arena.block(bytes(ctypes.c_uint32(source))) for source in (1, 2, 3)],
            samplingInterval=[1_000_000],
            metricEvalRequestStructSize=[12],
            metricEvalRequestStrideSize=[16],
            dimUnitFactorStructSize=[5],
            numTraceBuffers=[2],
            maxRangesPerPass=[4],
            range=[2],
            replayMode=[1, 3],
        )

    def choose_function(self, random):
        # A walk keeps mostly to one topic, or it would rarely get deep into any.
        names = sorted(self.surface.functions)
        return random.choice(([name for name in names if self.topic in name] if random.random() < 0.9 else []) or names)


class CuptiWalk(NvpwWalk):
    soname, api, options = "libcupti.so", "CUDA", [("cupti", True)]
    changes_state_on_failure = ("EndPass",)


class GpaWalk(Walk):
    soname = "libGPUPerfAPIVK.so"
    changes_state_on_failure = ("AbortSession",)

    def prepare(self):
        names = [self.arena.text(name) for name in ("GPUTime", "VSBusy", "L2CacheHit")]
        self.known.update({"const char*": names, "void*": [self.arena.pointers(1, 2, 3)]})

    def choose_function(self, random):
        # Ending things as often as beginning them would leave little to call.
        while True:
            name = super().choose_function(random)
            if not re.search("Destroy|Close|Delete|Abort|Disable|Shutdown|Remove", name) or random.random() < 0.1:
                return name


class NvpmWalk(GpaWalk):
    changes_state_on_failure = ("EndExperiment",)

    def learn_handles(self):
        super().learn_handles()
        self.known["NVPMContext"] = self.known["&Context"][-2:]

    def prepare(self):
        self.known.update(
            dict.fromkeys(
                ("char*", "const char*"),
                (self.arena.block(b"GPU Bottleneck\0", 256), self.arena.block(b"gpu_idle\0", 256)),
            )
        )


def variant(base, soname, **options):
    return pytest.param(
        type(base.__name__, (base,), {"soname": soname, "options": options.items()}),
        id="-".join([soname, *options.values()]),
    )


@pytest.mark.parametrize(
    "walk",
    [
        *(
            pytest.param(type("NvpwWalk", (NvpwWalk,), {"topic": topic}), id=f"nvpw-{topic}", marks=EXHAUSTIVE)
            for topic in TOPICS
        ),
        pytest.param(type("CuptiWalk", (CuptiWalk,), {"topic": ""}), id="cupti"),
        *(
            variant(GpaWalk, f"libGPUPerfAPI{name}.so", gpa=version)
            for name in ("VK", "GL", "Counters")
            for version in ("3.7", "3.17", "4.3")
        ),
        variant(NvpmWalk, "libNVPerfSDK.so"),
        variant(NvpmWalk, "libNvPmApi.Core.so"),
    ],
)
def test_any_order_of_calls(walk):
    run_state_machine_as_test(walk, settings=SETTINGS)
