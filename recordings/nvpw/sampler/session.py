"""Sessions in the documented order, with CPU triggers."""

from recordings.nvpw.sampler._steps import LTS, SM, SYS, TIME, Config, Gpu, Image
from recordings.nvpw.steps import ok


def case_lifecycle(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    image, size = Image(gpu, config), gpu.buffer_size(config, 1024)
    with gpu.session(config):
        seen = {
            "configured": gpu.status(),
            "total_covers_request": ok(gpu.call("GetRecordBufferStatus")).totalSize >= size,
        }
        gpu.sample(4)
        seen.update(stopped=gpu.status(), before_decode=image.info(), decode=gpu.decode(image), decoded=gpu.status())
    return {**seen, **image.summary(), "num_ranges": image.num_ranges()}


def case_no_triggers(nv):
    image, decode = Gpu(nv).collect(0)
    return {"decode": decode, **image.summary()}


def case_decode_early_and_twice(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    image = Image(gpu, config)

    def step():
        return [gpu.decode(image), image.info()]

    with gpu.session(config):
        seen = {"before_start": step()}
        with gpu.sampling():
            seen["before_triggers"] = step()
            gpu.trigger(3)
            seen["while_sampling"] = step()
            gpu.trigger(2)
        seen.update(after_stop=step(), again=step())
    return {**seen, "samples": image.samples()}


def case_drained_before_stop(nv):
    gpu = Gpu(nv)
    config = Config(nv)
    image = Image(gpu, config)
    with gpu.session(config):
        with gpu.sampling():
            gpu.trigger(2)
            seen = {"while_sampling": gpu.decode(image), "status": gpu.status()}
        seen.update(after_stop=gpu.decode(image), next_start=gpu.try_sample(1))
    return {**seen, "trigger_counts": image.trigger_counts()}


def case_two_sampling_ranges(nv):
    gpu, seen = Gpu(nv), []
    config = Config(nv)
    image = Image(gpu, config)
    with gpu.session(config):
        for count in 3, 2:
            gpu.sample(count)
            seen.append([gpu.decode(image), image.info()])
    return {"rounds": seen, "samples": image.samples()}


def case_two_pass_config(nv):
    gpu, seen = Gpu(nv), {}
    config = Config(nv, [SYS], [LTS])
    for index in range(config.passes):
        image = Image(gpu, config)
        with gpu.session(config, pass_index=index):
            gpu.sample(3)
            decode = gpu.decode(image)
        seen[f"pass_{index}"] = {"decode": decode, **image.summary()}
    return seen


def case_after_end_session(nv):
    gpu = Gpu(nv)
    image, _ = gpu.collect(3)
    return {
        **gpu.session_calls(image.config, image),
        "info": image.info(),
        "next_session": gpu.collect(2)[0].trigger_counts(),
    }


def case_overflow(nv):
    gpu = Gpu(nv)
    config = Config(nv, [TIME, SM])
    image = Image(gpu, config, 1024)
    with gpu.session(config, room=4):
        gpu.sample(500)
        seen = {
            "full": gpu.status(),
            "decode": gpu.decode(image),
            "after_decode": gpu.status(),
            "some_samples_kept": image.info()["completed"] > 0,
            "some_samples_lost": image.info()["populated"] < 500,
        }
        seen.update(set_config=gpu.call("SetConfig", **config.where).status, after_set_config=gpu.status())
    return seen
