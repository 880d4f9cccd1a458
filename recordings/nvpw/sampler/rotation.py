"""What shipping clients do: every pass of a config into one image, and samples summed into anonymous ranges."""

import time

from recordings.nvpw.sampler._steps import SM, SYS, TIME, TIMER, Config, Gpu, Image, outputs
from recordings.nvpw.steps import kind, ok, words


def rotate(nv, triggers):
    gpu = Gpu(nv)
    config = Config(nv, [TIME, SYS], [SM])
    image, seen = Image(gpu, config), {"passes": config.passes}
    with gpu.session(config):
        for index, count in enumerate(triggers):
            if index:
                ok(gpu.call("SetConfig", passIndex=index % config.passes, **config.where))
            gpu.sample(count)
            seen[f"decode_{index}"], seen[f"info_{index}"] = gpu.decode(image), image.info()
    return {**seen, "samples": image.samples()}


def case_each_pass_into_one_image(nv):
    return rotate(nv, [2, 2])


def case_timer_follows_real_time(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    image = Image(gpu, config, samples=4096)
    with gpu.session(config, room=4096, sources=(TIMER,), samplingInterval=10_000_000):
        with gpu.sampling():
            time.sleep(0.3)
        decoded = gpu.decode(image)
    return {"decoded": decoded, "at_least_25_samples": image.info()["completed"] >= 25}


def case_sum_into_anonymous_ranges(nv):
    image, _ = Gpu(nv).collect(3)
    shape = dict(
        maxNumRanges=4, maxNumRangeTreeNodes=0, maxRangeNameLength=0, pCounterDataSrc=image.data, **image.config.prefix
    )
    size = ok(nv.CounterData_CalculateCounterDataImageCopySize(**shape)).copyDataImageCounterSize
    copy = Image.__new__(Image)
    copy.nv, copy.config, copy.size, copy.data = nv, image.config, size, words(size)
    ok(nv.CounterData_InitializeCounterDataImageCopy(pCounterDataDst=copy.data, **shape))
    combiner = {
        "pCounterDataCombiner": ok(nv.CounterDataCombiner_Create(pCounterDataDst=copy.data)).pCounterDataCombiner
    }
    created = [outputs(nv.CounterDataCombiner_CreateRange(**combiner), "rangeIndexDst") for _ in range(4)]
    for index in (1, 2):
        ok(
            nv.CounterDataCombiner_SumIntoRange(
                rangeIndexDst=0, pCounterDataSrc=image.data, rangeIndexSrc=index, **combiner
            )
        )
    ok(nv.CounterDataCombiner_Destroy(**combiner))
    return {
        "created": created,
        "untouched": kind(copy.value(SYS, 1)),
        "sums": [copy.value(name, 0) == image.value(name, 1) + image.value(name, 2) for name in (TIME, SYS)],
    }
