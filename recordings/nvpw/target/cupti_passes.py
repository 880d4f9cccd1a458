"""Through CUPTI: passes, nesting levels and replay, used as intended."""

from recordings.nvpw.steps import kind
from recordings.nvpw.target._cupti import APPLICATION_REPLAY, USER_REPLAY, Cupti
from recordings.nvpw.target._steps import ONE_PASS, THREE_PASSES, TIME, TWO_PASSES, Image

TREE = [("a", [("b", ["c"]), "d"]), "e"]


def stepwise(nv, groups, levels, tree, first=1):
    """Every pass the config needs, with the image read after each."""
    p = Cupti(nv)
    config, image = p.start(groups, levels, first)
    steps = [{**p.one_pass(tree, flush=True), "ranges": image.ranges()} for _ in range(config.passes * levels)]
    return {"passes": config.passes, "steps": steps, "clear_config": p.clear_config(), "end_session": p.end_session()}


def case_one_pass(nv):
    return stepwise(nv, ONE_PASS, 1, ["a", "b"])


def case_three_passes(nv):
    return stepwise(nv, THREE_PASSES, 1, ["a", "b"])


def case_one_pass_three_levels(nv):
    return stepwise(nv, ONE_PASS, 3, TREE)


def case_two_passes_two_levels(nv):
    return stepwise(nv, TWO_PASSES, 2, TREE)


def case_more_levels_than_ranges(nv):
    return stepwise(nv, ONE_PASS, 3, ["a"])


def case_from_second_level(nv):
    return stepwise(nv, TWO_PASSES, 1, TREE, first=2)


def case_pass_without_ranges(nv):
    return stepwise(nv, TWO_PASSES, 1, [])


def case_second_round(nv):
    p = Cupti(nv)
    config, image = p.start(TWO_PASSES)
    first = p.passes(config.passes, ["a"])
    return p.finish(
        image,
        first=first,
        begun_again=p.one_pass(["a", "b"]),
        halfway=image.ranges(),
        ended_again=p.one_pass(["a", "b"]),
    )


def case_set_config_again_restarts(nv):
    p = Cupti(nv)
    config, image = p.start(THREE_PASSES)
    return p.finish(image, before=p.passes(2), set_config=p.set_config(config), after=p.passes(1))


def case_two_configs_one_image(nv):
    p = Cupti(nv)
    image = Image(p, p.config(TWO_PASSES))
    seen = {"begin_session": p.begin_session(image)}
    for place, group in enumerate(TWO_PASSES):
        seen[f"config_{place}"] = [p.set_config(p.config([group])), p.one_pass(), image.ranges()]
    return p.finish(image, **seen)


def case_application_replay(nv):
    p = Cupti(nv)
    config = p.config(TWO_PASSES)
    image, at, runs = Image(p, config), {"passIndex": 0, "targetNestingLevel": 1}, []
    for _ in range(config.passes * 2):
        runs.append(
            [
                p.begin_session(image, replayMode=APPLICATION_REPLAY),
                p.set_config(config, 2, **at),
                p.one_pass(TREE),
                p.end_session(),
            ]
        )
        at = {key: runs[-1][2]["end"][key] for key in at}
    return {"runs": runs, "ranges": image.ranges()}


def case_not_isolated(nv):
    p = Cupti(nv)
    config, image = p.start(TWO_PASSES, 2, config={"is_isolated": False})
    return p.finish(
        image,
        split=config.split,
        passes=p.passes(4, TREE),
        evaluated={str(flag): kind(image.value(TIME, 0, is_isolated=flag)) for flag in (False, True)},
    )


def case_never_flushed(nv):
    p = Cupti(nv)
    _, image = p.start()
    steps = [[p.one_pass([f"r{n}"]), image.count()] for n in range(8)]
    return {"steps": steps, "end_session": p.end_session(), "ranges": image.ranges()}


def case_flush_early_and_often(nv):
    p = Cupti(nv)
    _, image = p.start(TWO_PASSES)
    seen = {
        "before": p.flush(),
        "begin": p.begin_pass(),
        "refused": p.play(["a"]),
        "in_pass": p.flush(),
        "count_in_pass": image.count(),
    }
    return p.finish(image, **seen, end=p.end_pass(), after=[p.flush() for _ in range(3)])


def case_is_pass_collected(nv):
    p = Cupti(nv)
    _, image = p.start()
    return p.finish(image, before=p.decode(), one=p.one_pass(), after=p.decode())


def case_start_at_last_pass(nv):
    p, seen = Cupti(nv), {}
    for mode, replay in (("user", USER_REPLAY), ("application", APPLICATION_REPLAY)):
        config, image = p.start(THREE_PASSES, replayMode=replay)
        seen[mode] = p.finish(image, set_config=p.set_config(config, passIndex=config.passes - 1), one=p.one_pass())
    return seen
