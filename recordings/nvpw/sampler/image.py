"""Counter data images: making, filling, reading and trimming them."""

import itertools

from recordings.nvpw.sampler._steps import CIRCULAR, LTS, SYS, TIME, Config, Evaluator, Gpu, Image
from recordings.nvpw.steps import kind


def case_fresh(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    images = {"linear": Image(gpu, config, 4), "circular": Image(gpu, config, 4, CIRCULAR)}

    def size(*how):
        return gpu.call("CounterDataImage_CalculateSize", pOptions=gpu.options(config, *how))

    return {
        **{name: {**image.summary(1), "num_ranges": image.num_ranges()} for name, image in images.items()},
        "zero_samples": size(0).status,
        "mode_2": size(4, 2).status,
        "grows_with_samples": size(64).counterDataImageSize > size(4).counterDataImageSize,
    }


def case_linear_full(nv):
    image, decode = Gpu(nv).collect(7, samples=4)
    return {"decode": decode, **image.summary()}


def case_do_not_drop(nv):
    gpu, seen = Gpu(nv), []
    config = Config(nv)
    with gpu.session(config):
        gpu.sample(7)
        for room in 4, 16:
            image = Image(gpu, config, room)
            seen.append({"decode": gpu.decode(image, doNotDropSamples=1), "status": gpu.status(), **image.summary()})
    return {"images": seen}


def case_circular_wraps(nv):
    image, decode = Gpu(nv).collect(11, samples=8, mode=CIRCULAR)
    return {"decode": decode, **image.summary(8)}


def case_read_samples(nv):
    image, _ = Gpu(nv).collect(4, samples=8)
    times, from_image = [image.time(index) for index in range(4)], Evaluator(nv, **image.where)
    return {
        "ends_rise": all(a[1] < b[1] for a, b in itertools.pairwise(times)),
        "duration_is_end_minus_start": [
            image.value(TIME, index) == end - start for index, (start, end) in enumerate(times)
        ],
        "counter_not_collected": kind(image.value(LTS, 1)),
        "unfilled": image.sample(6),
        "evaluator_made_from_image": kind(from_image.value(SYS, image, 1, attributes=False)),
    }


def case_trim(nv):
    image, _ = Gpu(nv).collect(3)

    def read():
        return [(image.time(index), image.value(SYS, index)) for index in (1, 2)]

    before = read()
    return {"trim": image.trim(), **image.summary(), "unchanged": read() == before, "again": image.trim()}
