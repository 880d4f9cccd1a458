"""Counter data images, copies, the combiner and evaluation, all with nothing collected."""

import ctypes as C

from recordings.memory import buffer
from recordings.nvpw.host._steps import (
    Combiner,
    Evaluator,
    api_call,
    chip_of,
    copy_image,
    descriptions,
    image_options,
    make_image,
    make_prefix,
    num_ranges,
    outcome,
)

METRICS = ["smsp__inst_executed.sum", "gpu__time_duration.sum"]


def fresh(nv, *ranges, chip="GA102", metrics=METRICS, **limits):
    image = make_image(nv, make_prefix(nv, metrics, chip), **limits)
    combiner = Combiner(nv, image)
    for name in ranges:
        combiner.range(name)
    return image, combiner


def combine(combiner, source, to=0, index=0):
    fields = {"rangeIndexDst": to, "pCounterDataSrc": source, "rangeIndexSrc": index}
    return {
        "accumulate": combiner.AccumulateIntoRange(**fields, dstMultiplier=1, srcMultiplier=1).status,
        "sum": combiner.SumIntoRange(**fields).status,
        "weighted": combiner.WeightedSumIntoRange(**fields, dstMultiplier=0.5, srcMultiplier=0.5).status,
    }


def case_new_image(nv):
    prefix = make_prefix(nv, METRICS)
    return {
        api: [outcome(image := make_image(nv, prefix, api)), num_ranges(nv, image), chip_of(nv, image)]
        for api in ("VK", "OpenGL")
    }


def case_image_limits(nv):
    prefix = make_prefix(nv, METRICS)

    def size(**limits):
        return nv.VK_Profiler_CounterDataImage_CalculateSize(**image_options(nv, prefix, **limits)).counterDataImageSize

    return {
        "no_ranges": outcome(make_image(nv, prefix, ranges=0)),
        "fewer_nodes_than_ranges": outcome(make_image(nv, prefix, nodes=2)),
        "no_name_length": outcome(make_image(nv, prefix, length=0)),
        "grows_with_ranges": size(ranges=64) > size(ranges=4),
    }


def case_image_small_buffer(nv):
    options = image_options(nv, make_prefix(nv, METRICS))
    size = nv.VK_Profiler_CounterDataImage_CalculateSize(**options).counterDataImageSize
    return {
        label: nv.VK_Profiler_CounterDataImage_Initialize(
            **options, counterDataImageSize=claimed, pCounterDataImage=buffer(size * 2)
        ).status
        for label, claimed in (("zero", 0), ("half", size // 2), ("larger", size * 2))
    }


def case_scratch_buffer(nv):
    seen = {}
    for api in ("VK", "OpenGL"):
        image = make_image(nv, make_prefix(nv, METRICS), api)
        fields = {"counterDataImageSize": len(image), "pCounterDataImage": image}
        query = api_call(nv, api, "Profiler_CounterDataImage_CalculateScratchBufferSize", **fields)
        size = query.counterDataScratchBufferSize
        seen[api] = [query.status, size > 0] + [
            api_call(
                nv,
                api,
                "Profiler_CounterDataImage_InitializeScratchBuffer",
                **fields,
                counterDataScratchBufferSize=claimed,
                pCounterDataScratchBuffer=buffer(size),
            ).status
            for claimed in (size, size // 2)
        ]
    return seen


def case_prefix_in_place_of_image(nv):
    prefix = make_prefix(nv, METRICS)
    return {
        "ranges": num_ranges(nv, prefix),
        "chip": chip_of(nv, prefix),
        "set_device": Evaluator(nv).set_device(prefix),
    }


def case_uninitialised_image(nv):
    ev, blank = Evaluator(nv), buffer(1 << 16)
    return {
        "ranges": num_ranges(nv, blank),
        "chip": chip_of(nv, blank),
        "set_device": ev.set_device(blank),
        "as_prefix": outcome(make_image(nv, blank)),
    }


def case_null_image(nv):
    nv.InitializeHost()
    return {"ranges": num_ranges(nv, None)}


def case_create_ranges(nv):
    image, combiner = fresh(nv, ranges=8)
    return {
        "create": combiner.status,
        "indices": [
            combiner.range("frame"),
            combiner.range("frame", "draw"),
            combiner.range("frame"),
            combiner.range("other"),
        ],
        "count": num_ranges(nv, image),
        "destroy": combiner.Destroy().status,
        "count_after_destroy": num_ranges(nv, image),
    }


def case_create_range_with_implied_parents(nv):
    image, combiner = fresh(nv, ranges=8)
    steps = [[combiner.range(*path), num_ranges(nv, image)] for path in ("abc", "d", "a", "abc", "ab")]
    return {"returned_and_count": steps, "names": [descriptions(nv, image, i) for i in range(num_ranges(nv, image))]}


def case_create_range_without_names(nv):
    return {"index": fresh(nv)[1].range()}


def case_range_descriptions(nv):
    image, combiner = fresh(nv, ranges=8)
    for path in (("a",), ("a", "b", "c"), ("x/y",), ("",)):
        combiner.range(*path)
    return {
        function: [descriptions(nv, image, i, function) for i in range(num_ranges(nv, image))]
        for function in ("Profiler_CounterData_GetRangeDescriptions", "CounterData_GetRangeDescriptions")
    }


def case_range_descriptions_capacity(nv):
    image, combiner = fresh(nv)
    combiner.range("a", "b", "c")
    seen = {}
    for capacity in (0, 2, 3, 5):
        names = (C.c_char_p * 5)()
        got = nv.Profiler_CounterData_GetRangeDescriptions(
            pCounterDataImage=image, numDescriptions=capacity, ppDescriptions=names
        )
        seen[capacity] = [got.status, got.numDescriptions, [n and n.decode() for n in names]]
    return seen


def case_too_many_ranges(nv):
    image, combiner = fresh(nv, ranges=2, nodes=8)
    return {"indices": [combiner.range(name) for name in "abca"], "count": num_ranges(nv, image)}


def case_too_many_nodes(nv):
    image, combiner = fresh(nv, ranges=8, nodes=2)
    return {
        "flat": [combiner.range(name) for name in "abc"],
        "count": num_ranges(nv, image),
        "deep": fresh(nv, ranges=2, nodes=2)[1].range("a", "b", "c"),
    }


def case_long_range_name(nv):
    image, combiner = fresh(nv, length=8)
    return {
        "index": combiner.range("0123456789"),
        "names": [descriptions(nv, image, i) for i in range(num_ranges(nv, image))],
    }


def case_image_is_relocatable(nv):
    image, combiner = fresh(nv, "a", "b")
    moved = buffer(len(image))
    moved[:] = image[:]
    combiner.Destroy()
    C.memset(image, 0, len(image))
    return {"count": num_ranges(nv, moved), "chip": chip_of(nv, moved), "names": descriptions(nv, moved, 1)}


def case_image_copy(nv):
    source, _ = fresh(nv, "a", "b")
    copy = copy_image(nv, make_prefix(nv, METRICS), source, ranges=8)
    return {
        "status": outcome(copy),
        "count": num_ranges(nv, copy),
        "chip": chip_of(nv, copy),
        "first_new_range": Combiner(nv, copy).range("z"),
        "source_count": num_ranges(nv, source),
    }


def case_combine(nv):
    (source, _), (image, combiner) = fresh(nv, "a"), fresh(nv, "total")
    seen = combine(combiner, source)
    return {**seen, "values": Evaluator(nv, image=image).evaluate(METRICS, image), "count": num_ranges(nv, image)}


def case_combine_mismatched(nv):
    return {
        "other_counters": combine(fresh(nv, "total")[1], fresh(nv, "a", metrics=["pcie__read_bytes.sum"])[0]),
        "other_chip": combine(fresh(nv, "total")[1], fresh(nv, "a", chip="TU104")[0]),
    }


def case_combine_missing_range(nv):
    return {
        "destination": combine(fresh(nv, "total")[1], fresh(nv, "a")[0], to=1),
        "source": combine(fresh(nv, "total")[1], fresh(nv, "a")[0], index=1),
    }


def case_evaluate_needs_device_attributes(nv):
    (image, _), ev = fresh(nv, "a"), Evaluator(nv)
    return {
        "before": ev.evaluate(METRICS, image),
        "set_device": ev.set_device(image),
        "after": ev.evaluate(METRICS, image),
    }


def case_evaluate_uncollected(nv):
    image, _ = fresh(nv, "a")
    ev = Evaluator(nv, image=image)
    return {
        "initialize": ev.status,
        **{
            m: ev.evaluate([m], image)
            for m in (
                "smsp__inst_executed.sum",
                "smsp__inst_executed.max",
                "smsp__inst_executed.avg.per_second",
                "pcie__read_bytes.sum",
                "lts__t_sector_hit_rate.pct",
                "sm__throughput.avg.pct_of_peak_sustained_elapsed",
            )
        },
        "no_requests": ev.evaluate([], image),
    }


def case_evaluate_range_never_created(nv):
    image, _ = fresh(nv)
    ev = Evaluator(nv, image=image)
    return {"first": ev.evaluate(METRICS, image), "last_slot": ev.evaluate(METRICS, image, 3)}


def case_evaluate_other_chip(nv):
    ev, (own, _) = Evaluator(nv), fresh(nv, "a")
    seen = {
        f"set_device {chip}": Evaluator(nv).set_device(fresh(nv, "a", chip=chip)[0])
        for chip in ("GA104", "TU104", "AD102")
    }
    ev.set_device(own)
    return {**seen, "evaluate TU104": ev.evaluate(METRICS, fresh(nv, "a", chip="TU104")[0])}


def case_image_of_other_api(nv):
    prefix, seen = make_prefix(nv, METRICS), {}
    for maker in ("VK", "OpenGL"):
        image = make_image(nv, prefix, maker)
        for api in ("CUDA", "VK", "OpenGL"):
            seen[f"{maker} image, {api} evaluator"] = [
                Evaluator(nv, api=api, image=image).status,
                Evaluator(nv, api=api).set_device(image),
            ]
    return seen
