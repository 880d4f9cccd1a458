"""The RawMetricsConfig state machine. Exact pass counts for real metric sets are in passes.py."""

from recordings.memory import buffer, text
from recordings.nvpw.host._steps import OK, PROFILER, Config, Evaluator, image_passes, outcome, short_buffers

UNKNOWN = "0x0123456789abcdef"


def start(nv, api="VK"):
    """A new config, and two raw counters that fit in one pass."""
    return Config(nv, api=api), Evaluator(nv, api=api).raw("smsp__inst_executed.sum", "pcie__read_bytes.sum")


def heavy(nv):
    """Raw counters that need several passes."""
    return Evaluator(nv).raw("sm__throughput.avg.pct_of_peak_sustained_elapsed")


def case_usual_sequence(nv):
    seen = {}
    for api in ("CUDA", "VK", "OpenGL"):
        config, raw = start(nv, api)
        seen[api] = [
            config.status,
            *config.group(raw),
            config.generate(),
            outcome(config.image()),
            config.passes(),
            config.Destroy().status,
        ]
    return seen


def case_activity_kinds(nv):
    return {api: [Config(nv, api=api, kind=kind).status for kind in range(5)] for api in ("CUDA", "VK", "OpenGL")}


def case_cuda_create_v2(nv):
    raw, config = Evaluator(nv, api="CUDA").raw("dram__bytes_read.sum"), Config(nv, api="CUDA")
    made = nv.CUDA_RawMetricsConfig_Create_V2(activityKind=PROFILER, pChipName="GA102")
    config.handle = made.pRawMetricsConfig
    return {"create": made.status, "group": config.group(raw), "passes": config.passes()}


def case_add_outside_group(nv):
    config, raw = start(nv)
    return {
        "before": config.add(raw),
        "nothing_before": config.add([]),
        "group": config.group(raw),
        "after": config.add(raw),
    }


def case_nested_begin(nv):
    config, raw = start(nv)
    return {"steps": [config.begin(), config.begin(), config.add(raw), config.end(), config.end()]}


def case_end_without_begin(nv):
    config, raw = start(nv)
    return {"end": config.end(), "still_usable": config.group(raw)}


def case_generate_with_group_open(nv):
    config, raw = start(nv)
    config.begin()
    config.add(heavy(nv))
    return {
        "merging": config.generate(1),
        "plain": config.generate(),
        "image_covers_open_group": image_passes(nv, config.image())["v2"][1] > 1,
        "add_after": config.add(raw),
        "end": config.end(),
    }


def case_image_before_generate(nv):
    config, raw = start(nv)
    seen = {"new": outcome(config.image())}
    config.group(raw)
    return {
        **seen,
        "after_group": outcome(config.image()),
        "with_buffer": config.GetConfigImage(bytesAllocated=1 << 20, pBuffer=buffer(1 << 20)).status,
    }


def case_image_size_protocol(nv):
    config, raw = start(nv)
    config.group(raw)
    config.generate()
    size = config.GetConfigImage().bytesCopied
    roomy = buffer(size + 64, 0xAB)
    exact, large = (
        config.GetConfigImage(bytesAllocated=size, pBuffer=buffer(size)),
        config.GetConfigImage(bytesAllocated=size + 64, pBuffer=roomy),
    )
    no_buffer = config.GetConfigImage(bytesAllocated=size)
    return {
        "exact": [exact.status, exact.bytesCopied == size],
        "large": [large.status, large.bytesCopied == size],
        "tail_untouched": set(roomy[size:]) == {0xAB},
        "no_buffer": [no_buffer.status, no_buffer.bytesCopied == size],
        "repeatable": bytes(config.image()) == bytes(config.image()),
    }


def case_image_small_buffer(nv):
    config, raw = start(nv)
    config.group(raw)
    config.generate()
    return short_buffers(config.GetConfigImage)


def case_empty_config(nv):
    config, raw = start(nv)
    seen = {
        "new": [config.passes(), config.passes_v1()],
        "generate": config.generate(),
        "image": image_passes(nv, config.image()),
    }
    return {
        **seen,
        "empty_group": [config.group([]), config.passes()],
        "then_a_real_group": [config.group(raw), config.passes()],
    }


def case_passes_include_open_group(nv):
    config = Config(nv)
    config.begin()
    config.add(heavy(nv))
    while_open = config.passes()
    config.end()
    closed = config.passes()
    config.generate()
    return {
        "several": while_open > 1,
        "end_keeps_it": closed == while_open,
        "generate_keeps_it": config.passes() == closed,
    }


def case_image_is_a_snapshot(nv):
    config, raw = start(nv)
    config.group(raw[:1])
    config.generate()
    config.group(raw[1:])
    seen = {"config": config.passes(), "stale_image": image_passes(nv, config.image())}
    config.generate()
    return {**seen, "new_image": image_passes(nv, config.image())}


def case_merge_groups(nv):
    config, ev = Config(nv), Evaluator(nv)
    config.group(ev.raw("smsp__inst_executed.sum"))
    config.group(ev.raw("gpu__time_duration.sum"))
    return {
        "two_groups": config.passes(),
        "plain": [config.generate(), config.passes()],
        "merged": [config.generate(1), config.passes()],
        "merge_persists": [config.generate(), config.passes()],
    }


def case_repeated_counter(nv):
    config, raw = start(nv)
    return {
        "same_call": config.group(raw * 6),
        "one_group": config.passes(),
        "again": config.group(raw),
        "two_groups": config.passes(),
        "merged": [config.generate(1), config.passes()],
    }


def case_max_pass_count_refuses_batch(nv):
    config, raw = Config(nv), heavy(nv)
    config.begin(1)
    seen = {"possible": config.possible(raw), "add": config.add(raw), "end": config.end(), "passes": config.passes()}
    config = Config(nv)
    config.begin(2)
    return {**seen, "limit_2": [config.add(raw), config.end(), config.passes()]}


def case_max_pass_count_boundary(nv):
    free, raw = Config(nv), heavy(nv)
    free.group(raw)
    needed = free.passes()
    return {
        "one_less": Config(nv).group(raw, needed - 1),
        "exact": Config(nv).group(raw, needed),
        "one_more": Config(nv).group(raw, needed + 1),
    }


def case_possible_predicts_add(nv):
    config = Config(nv)
    config.begin(1)
    pairs = {(config.possible([name]), config.add([name])) for name in heavy(nv)}
    config.end()
    return {"pairs": sorted(pairs), "passes": config.passes()}


def case_possible_changes_nothing(nv):
    config, raw = start(nv)
    outside = config.possible(raw)
    config.begin()
    seen = {
        "outside_group": outside,
        "inside": config.possible(raw),
        "heavy": config.possible(heavy(nv)),
        "nothing": config.possible([]),
    }
    config.add(raw)
    return {**seen, "already_added": config.possible(raw), "end": config.end(), "passes": config.passes()}


def case_unknown_raw_name(nv):
    config, raw = start(nv)
    config.begin()
    names = {
        "unknown_id": UNKNOWN,
        "metric_name": "smsp__inst_executed.sum",
        "base_name": "smsp__inst_executed",
        "empty": "",
    }
    return {
        **{label: [config.possible([name]), config.add([name])] for label, name in names.items()},
        "good_after": config.add(raw),
    }


def case_unknown_name_in_batch(nv):
    seen = {}
    for label, names in (("last", [*heavy(nv), UNKNOWN]), ("first", [UNKNOWN, *heavy(nv)])):
        config = Config(nv)
        seen[label] = {"group": config.group(names), "good_ones_were_kept": config.passes() > 1}
    return seen


def case_isolated_flag(nv):
    seen = {}
    for label, flags in (("neither", (0, 0)), ("both", (1, 1)), ("mixed", (0, 1))):
        config, raw = start(nv)
        seen[label] = [
            config.begin(),
            config.add(raw[:1], isolated=flags[0]),
            config.add(raw[1:], isolated=flags[1]),
            config.end(),
            config.generate(),
            config.passes_v1(),
            image_passes(nv, config.image()),
        ]
    return seen


def case_keep_instances_flag(nv):
    images = []
    for keep in (0, 1):
        config, raw = start(nv)
        config.group(raw, keep=keep)
        config.generate()
        images.append(bytes(config.image()))
    return {"same_image": images[0] == images[1]}


def case_raw_listing_needs_open_group(nv):
    config, raw = start(nv)
    before = config.GetNumMetrics()
    config.begin()
    names = config.names()
    config.add(raw)
    same = config.names() == names
    config.end()
    return {
        "before": [before.status, before.numMetrics],
        "lists_dependencies": set(raw) <= set(names),
        "lists_more_than_added": len(names) > len(raw),
        "sorted": names == sorted(names),
        "unchanged_by_add": same,
        "after_end": config.GetNumMetrics().numMetrics,
    }


def case_metric_properties_v1_v2(nv):
    config = Config(nv)
    outside = config.GetMetricProperties(metricIndex=0).status
    config.begin()
    count = config.GetNumMetrics().numMetrics
    v1 = [config.GetMetricProperties(metricIndex=i) for i in range(count)]
    return {
        "outside_group": outside,
        "same_names": [text(p.pMetricName) for p in v1] == config.names(),
        "pipelined_isolated": sorted({(p.supportsPipelined, p.supportsIsolated) for p in v1}),
        "past_end": [
            config.GetMetricProperties(metricIndex=count).status,
            config.GetMetricProperties_V2(metricIndex=count).status,
        ],
    }


def case_image_agrees_with_config(nv):
    config = Config(nv)
    config.group(heavy(nv))
    config.generate()
    passes, image = config.passes(), config.image()
    v1 = config.passes_v1()
    config.Destroy()
    return {
        "config_v1": v1 == {"pipelined": 0, "isolated": passes},
        "image_after_destroy": image_passes(nv, image) == {"v1": [OK, 0, passes], "v2": [OK, passes]},
    }


def case_counter_availability_null(nv):
    config, raw = start(nv)
    return {"set": config.SetCounterAvailability().status, "group": config.group(raw)}
