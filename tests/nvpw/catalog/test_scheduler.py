import pytest

from fakeperf.nvidia.catalog import PLACEHOLDER, Catalogs, Family
from fakeperf.nvidia.catalog.scheduler import Constraints, members
from tests.nvpw.catalog import record_sampling
from tests.nvpw.catalog.record import CATALOGS, load, raw_positions

RECORDED = load()


def part(conflicts=(), banks=(), spans=None, engines=()):
    """Over the counters 0 to 7."""
    rows = [0] * 8
    for first, second in conflicts:
        rows[first] |= 1 << second
        rows[second] |= 1 << first
    return {
        "conflict_rows": [f"{row:x}" for row in rows],
        "conflict_row": range(8),
        "spans": spans or {},
        "banks": [(slots, f"{mask:x}") for slots, mask in banks],
        "engines": [f"{mask:x}" for mask in engines],
    }


def constraints(*arguments, **keywords):
    return Constraints(part(*arguments, **keywords))


def contents(passes):
    return [list(members(taken.counters)) for taken in passes]


def assert_close(errors):
    assert len(errors) == 200
    assert sum(error == 0 for error in errors) >= 150
    assert sum(abs(error) <= 1 for error in errors) >= 180


def test_a_counter_takes_the_first_pass_without_a_conflict():
    assert contents(constraints([(0, 1), (0, 2), (1, 3)]).place((), [0, 1, 2, 3])) == [[0, 3], [1, 2]]


def test_a_full_bank_keeps_out_only_its_own_counters():
    assert contents(constraints(banks=[(2, 0b1111)]).place((), [0, 1, 2, 7, 3])) == [[0, 1, 7], [2, 3]]


def test_a_counter_is_placed_once_in_as_many_passes_as_it_spans():
    rules = constraints(spans={"0": 0, "1": 2})
    assert contents(rules.place(rules.place((), [0, 1, 2]), [1, 2])) == [[1, 2], [1]]


def test_passes_merge_only_across_engines_and_without_conflicts():
    rules = constraints([(0, 5)], engines=[0b1111, 0b11110000])
    groups = sum((rules.place((), [counter]) for counter in (0, 1, 5, 4)), ())
    assert contents(rules.merge(groups, rules.engines)) == [[0, 4], [1, 5]]


@pytest.mark.parametrize("draw", ["uniform", "by unit"])
@pytest.mark.parametrize(("name", "family"), CATALOGS)
def test_pass_counts_are_close_to_the_real_ones(name, family, draw):
    chip = Catalogs().chip(name)
    place = chip.constraints(family).place
    sets = RECORDED[f"{name} {family}"][draw]
    assert_close([max(1, len(place((), raw_positions(chip, family, metrics)))) - real for metrics, real in sets])


@pytest.mark.parametrize(("name", "family"), CATALOGS)
def test_merged_pass_counts_are_close_to_the_real_ones(name, family):
    chip = Catalogs().chip(name)
    rules, errors = chip.constraints(family), []
    for metrics, real in RECORDED[f"{name} {family}"]["merged"]:
        groups = sum((rules.place((), raw_positions(chip, family, [metric])) for metric in metrics), ())
        errors.append(max(1, len(rules.merge(groups, rules.engines))) - real)
    assert_close(errors)


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("family", Family)
@pytest.mark.parametrize("name", ["TU104", "GA100", "GA106", "AD107", "GH100"])
def test_every_raw_counter_can_be_placed_and_has_a_domain(name, family, sampled):
    chip = Catalogs().chip(name)
    raw = chip.raw_counters(family)
    passes = chip.constraints(family, sampled=sampled).place((), range(len(raw.names)))
    assert {raw.names[at] for counters in contents(passes) for at in counters} == set(raw.names) - {PLACEHOLDER}
    assert all(chip.domains(family, sampled=sampled).supported)


def test_a_counter_takes_as_many_slots_as_it_weighs():
    rules = Constraints(part() | {"banks": [(10, "f", (6, 5, 4, 1))]})
    assert contents(rules.place((), [0, 1, 2, 3])) == [[0, 2], [1, 3]]


def test_realtime_counters_have_more_room_among_themselves():
    rules = Constraints(part(banks=[(2, 0b11111)]) | {"realtime": {"counters": "f", "slots": [3]}})
    assert contents(rules.place((), [0, 1, 2, 3])) == [[0, 1, 2], [3]]
    assert contents(rules.place((), [4, 0, 1])) == [[0, 4], [1]]


def test_only_one_pass_of_a_spanning_counter_takes_what_its_stricter_row_names():
    rules = Constraints(part([(1, 2)], spans={"0": 2}) | {"stricter": {"0": "6"}})
    assert contents(rules.place((), [0, 1, 2])) == [[0, 1], [0], [2]]


@pytest.mark.parametrize("name", record_sampling.CHIPS)
def test_nine_in_ten_pass_counts_for_sampling_are_exact(name):
    chip, real = Catalogs("cuda-13.0").chip(name), record_sampling.load()[name]
    place = chip.constraints(Family.GRAPHICS, sampled=True).place
    errors = [
        max(1, len(place((), raw_positions(chip, Family.GRAPHICS, metrics)))) - passes
        for way, sets in record_sampling.drawn_sets(chip).items()
        for metrics, passes in zip(sets, real[way], strict=True)
    ]
    assert errors.count(0) >= 0.9 * len(errors)
    assert sum(abs(error) <= 1 for error in errors) >= 0.98 * len(errors)
