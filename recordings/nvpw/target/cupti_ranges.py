"""Through CUPTI: range names, the tree they form, and running out of room."""

import ctypes as C

from recordings.nvpw.steps import kind
from recordings.nvpw.target._cupti import Cupti
from recordings.nvpw.target._steps import TIME, TWO_PASSES


def run(nv, *trees, **start):
    p = Cupti(nv)
    _, image = p.start(**start)
    return p.finish(image, passes=[p.one_pass(tree, flush=True) for tree in trees])


def case_more_than_image_ranges(nv):
    return run(nv, list("abcde"), image={"ranges": 2, "nodes": 16})


def case_more_than_image_nodes(nv):
    return run(nv, [("a", ["x", "y"]), ("b", ["z"])], first=2, image={"ranges": 3, "nodes": 3})


def case_unprofiled_levels_and_the_limit(nv):
    return run(nv, [("a", list("uvwxyz")), "b"], ranges=2)


def case_name_longer_than_image_allows(nv):
    return run(nv, ["1234567", "12345678", "123456789", "z"], image={"name_length": 8})


def case_empty_and_null_name(nv):
    p = Cupti(nv)
    _, image = p.start()
    return p.finish(image, begin=p.begin_pass(), null=p.push(None), refused=p.play(["", "a"]), end=p.end_pass())


def case_duplicate_names(nv):
    return run(nv, ["a", "b", "a", "a"])


def case_same_name_under_different_parents(nv):
    tree = [("a", ["x", "a"]), ("b", ["x"])]
    return run(nv, tree, tree, levels=2)


def case_ranges_differ_between_passes(nv):
    return run(nv, ["a", "b"], ["b", "c"], groups=TWO_PASSES)


def case_descriptions(nv):
    p = Cupti(nv)
    _, image = p.start(levels=2)
    p.passes(2, [("a/b", ["c"])])
    room = (C.c_char_p * 2)()
    short = nv.Profiler_CounterData_GetRangeDescriptions(
        pCounterDataImage=image.data, rangeIndex=1, numDescriptions=1, ppDescriptions=room
    )
    return p.finish(
        image,
        generic=[image.path(index, "CounterData_GetRangeDescriptions") for index in range(image.count())],
        too_little_room=[short.status, short.numDescriptions, [name and name.decode() for name in room]],
    )


def case_metric_not_in_image(nv):
    p = Cupti(nv)
    _, image = p.start()
    p.one_pass()
    return p.finish(
        image,
        without_attributes=kind(image.value(TIME, 0, attributes=False)),
        absent=kind(image.value("sm__cycles_elapsed.sum", 0)),
    )


def case_more_than_ranges_per_pass(nv):
    """How many more than the limit survive depends on the counters, so only the two ends are observed."""
    p = Cupti(nv)
    _, image = p.start(ranges=2, image={"ranges": 32})
    one = p.one_pass([f"r{n}" for n in range(12)], flush=True)
    found = image.ranges()
    return {"one": one, "first_two": found[:2], "some_lost": len(found) < 12, "end_session": p.end_session()}


def case_long_name_that_fits(nv):
    p = Cupti(nv)
    _, image = p.start(image={"name_length": 256})
    one = p.one_pass(["n" * 200, "z"], flush=True)
    return {"one": one, "lengths": [len(path[0]) for path in image.paths()], "end_session": p.end_session()}


def case_name_length_given(nv):
    p = Cupti(nv)
    _, image = p.start()
    return p.finish(image, begin=p.begin_pass(), push=p.push("abc", 3), pop=p.pop(), end=p.end_pass())


def case_value_past_last_range(nv):
    p = Cupti(nv)
    _, image = p.start(image={"ranges": 4})
    p.one_pass()
    return p.finish(image, value=kind(image.value(TIME, 1)))
