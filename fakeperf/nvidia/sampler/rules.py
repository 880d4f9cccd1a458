"""The mistakes that can be made with the periodic sampler."""

from fakeperf.core.rules import ERROR, INFERRED, MEASURED, WARNING, Rule

ORDER = Rule(
    "NVPW-SAMPLER-ORDER", ERROR, INFERRED,
    "A sampler call came out of order inside a session.",
    "The real library's answer was not measured.",
    "The order is SetConfig, StartSampling, triggers, StopSampling.",
    excused_by=("*Sampler_SetConfig", "*Sampler_StartSampling", "*Sampler_StopSampling"),
)  # fmt: skip
RANGE_UNDECODED = Rule(
    "NVPW-SAMPLER-RANGE-UNDECODED", ERROR, MEASURED,
    "Sampling was started again before the last sampling range counted as decoded.",
    "The real library refuses. A range that had no records left at StopSampling never counts as decoded.",
    "Decode after StopSampling. If numRangesDecoded stays 0, call SetConfig and use a fresh image.",
    excused_by=("*Sampler_DecodeCounters*",),
)  # fmt: skip
SEVERAL_PASSES = Rule(
    "NVPW-SAMPLER-SEVERAL-PASSES", WARNING, MEASURED,
    "A sampling session ended with some passes of a config never sampled.",
    "The real library samples one pass at a time: the other counters are NaN and no sample completes.",
    "Sample each pass in turn into one image, or begin the pass group with maxPassCount 1.",
    excused_by=("*Sampler_*",),
)  # fmt: skip
STALE_IMAGE = Rule(
    "NVPW-SAMPLER-STALE-IMAGE", ERROR, MEASURED,
    "Samples were decoded into an image that holds their trigger counts from the same pass.",
    "The real library silently adds nothing.",
    "Initialize the image again before each pass is sampled anew.",
)  # fmt: skip
