"""Through CUPTI: calls in the wrong state, and whether the session still works afterwards."""

from recordings.nvpw.target._cupti import APPLICATION_REPLAY, USER_REPLAY, Cupti
from recordings.nvpw.target._steps import OTHER_CHIP, THREE_PASSES, TWO_PASSES, Image


def everything(p, config):
    return {
        "begin_pass": p.begin_pass(),
        "push": p.push("a"),
        "pop": p.pop(),
        "end_pass": p.end_pass(),
        "clear_config": p.clear_config(),
        "set_config": p.set_config(config),
        "end_session": p.end_session(),
    }


def case_not_initialized(nv):
    p = Cupti(nv, load=False)
    return {"image": Image(p, p.config()).statuses, "begin_pass": p.begin_pass(), "end_session": p.end_session()}


def case_no_session(nv):
    """A flush here would crash."""
    p = Cupti(nv)
    return everything(p, p.config())


def case_after_end_session(nv):
    p = Cupti(nv)
    config, image = p.start()
    return {
        "one": p.one_pass(),
        "first_end": p.end_session(),
        **everything(p, config),
        "flush": p.flush(),
        "ranges": image.ranges(),
    }


def case_begin_session_twice(nv):
    p = Cupti(nv)
    config, image = p.start()
    other = Image(p, config)
    return p.finish(image, again=p.begin_session(other), one=p.one_pass(), other_ranges=other.ranges())


def case_second_context_same_device(nv):
    p, q = Cupti(nv), Cupti(nv)
    config, image = p.start()
    other = Image(q, config)
    seen = p.finish(image, second=q.begin_session(other), one=p.one_pass())
    return {**seen, "second_after_end": q.begin_session(other), "second_end": q.end_session()}


def case_begin_pass_twice(nv):
    p = Cupti(nv)
    _, image = p.start(THREE_PASSES)
    return p.finish(
        image, begin=[p.begin_pass(), p.begin_pass()], refused=p.play(["a"]), end=p.end_pass(), next=p.one_pass()
    )


def case_end_pass_without_begin(nv):
    p = Cupti(nv)
    _, image = p.start(THREE_PASSES)
    return p.finish(image, first=p.end_pass(), one=p.one_pass(), twice=p.end_pass(), next=p.one_pass())


def case_pop_without_push(nv):
    p = Cupti(nv)
    _, image = p.start()
    return p.finish(
        image,
        begin=p.begin_pass(),
        pop=p.pop(),
        refused=p.play(["a"]),
        end=p.end_pass(),
        after_first=image.ranges(),
        next=p.one_pass(["b"]),
    )


def case_end_pass_with_open_range(nv):
    p = Cupti(nv)
    _, image = p.start()
    return p.finish(
        image,
        begin=p.begin_pass(),
        refused=p.play(["closed"]),
        push=p.push("open"),
        end=p.end_pass(),
        after_first=image.ranges(),
        next=p.one_pass(["b"]),
    )


def case_end_session_in_pass(nv):
    p = Cupti(nv)
    config, image = p.start()
    seen = {
        "begin": p.begin_pass(),
        "refused": p.play(["a"]),
        "end_session": p.end_session(),
        "end_pass": p.end_pass(),
        "ranges": image.ranges(),
    }
    fresh = Image(p, config)
    return {
        **seen,
        "new": p.finish(
            fresh, begin_session=p.begin_session(fresh), set_config=p.set_config(config), one=p.one_pass(["b"])
        ),
    }


def case_set_config_in_pass(nv):
    p = Cupti(nv)
    config, image = p.start(THREE_PASSES)
    return p.finish(
        image,
        first=p.one_pass(),
        begin=p.begin_pass(),
        set_config=p.set_config(config),
        refused=p.play(["a"]),
        end=p.end_pass(),
        next=p.one_pass(),
    )


def case_config_for_other_chip(nv):
    """No pass is run with it."""
    p = Cupti(nv)
    p.start()
    return {
        "set_config": p.set_config(p.config(chip=OTHER_CHIP)),
        "clear_config": p.clear_config(),
        "end_session": p.end_session(),
    }


def case_image_for_other_chip(nv):
    p = Cupti(nv)
    image = Image(p, p.config(chip=OTHER_CHIP))
    if not image.ready:
        return {"image": image.statuses}
    return {
        "image": image.statuses,
        "begin_session": p.begin_session(image),
        "set_config": p.set_config(p.config()),
        "one": p.one_pass(flush=True),
        "paths": image.paths(),
        "end_session": p.end_session(),
    }


def case_availability(nv):
    p = Cupti(nv)
    status, data = p.availability()
    _, image = p.start(TWO_PASSES, config={"availability": data})
    seen = p.finish(image, before=status, in_session=p.availability()[0], passes=p.passes(2))
    return {**seen, "after": p.availability()[0]}


def case_no_config(nv):
    p = Cupti(nv)
    image = Image(p, p.config())
    return {
        "begin_session": p.begin_session(image),
        "clear_config": p.clear_config(),
        "begin_pass": p.begin_pass(),
        "end_pass": p.end_pass(),
        "end_session": p.end_session(),
    }


def case_cleared_config(nv):
    p = Cupti(nv)
    config, image = p.start(THREE_PASSES)
    return p.finish(
        image,
        first=p.one_pass(),
        clear_config=[p.clear_config(), p.clear_config()],
        set_config=p.set_config(config),
        again=p.one_pass(),
    )


def case_clear_config_in_pass(nv):
    p = Cupti(nv)
    p.start(TWO_PASSES)
    return {"begin": p.begin_pass(), "clear_config": p.clear_config(), "end_session": p.end_session()}


def case_set_config_arguments(nv):
    """No pass is run with any of these."""
    p, seen = Cupti(nv), {}
    for mode, replay in (("user", USER_REPLAY), ("application", APPLICATION_REPLAY)):
        config, _ = p.start(TWO_PASSES, replayMode=replay)
        wrong = {
            "null_config": {"pConfig": None},
            "no_size": {"configSize": 0},
            "no_levels": {"levels": 0},
            "min_level_0": {"first": 0},
            "target_0": {"targetNestingLevel": 0},
            "target_below": {"first": 2, "targetNestingLevel": 1},
            "target_above": {"targetNestingLevel": 2},
            "pass_beyond": {"passIndex": config.passes + 7},
        }
        seen[mode] = {
            **{label: p.set_config(config, **fields) for label, fields in wrong.items()},
            "clear_config": p.clear_config(),
            "end_session": p.end_session(),
        }
    return seen
