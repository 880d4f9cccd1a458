import numpy as np
import pytest

from fakeperf import Machine, SettingError
from fakeperf.driver.cards import DEVICES
from fakeperf.values.activity import derive
from fakeperf.values.mixer import keys, mix, uniform
from fakeperf.values.patterns import PatternIndex, selects
from fakeperf.values.peaks import peaks_of
from fakeperf.values.relations import bounds_of, declared_meters
from fakeperf.values.work import SHAPES

PEAKS = peaks_of(DEVICES["rtx3090"])
SEEDS = keys(f"range{index}" for index in range(50))
INSTRUCTIONS, TIME, VERTICES = "smsp__inst_executed.sum", "gpu__time_duration.sum", "pda__input_verts.sum"
PIXELS = "sm__threads_launched_shader_ps.sum"


@pytest.fixture
def machine():
    return Machine(drop_ins=False)


def derived(peaks=PEAKS, **work):
    return derive(peaks, SEEDS, [work] * len(SEEDS), graphics=True, duration_ns=None)


def test_the_mixer_is_splitmix64():
    assert mix(np.array([0x9E3779B97F4A7C15], dtype=np.uint64)).tolist() == [0xE220A8397B1DCDAF]


def test_a_number_depends_on_its_own_keys_alone():
    assert uniform(keys("abc"), keys("xy"))[1, 1] == uniform(keys("b"), keys("y"))[0, 0]


def test_a_row_of_a_large_sheet_is_as_it_is_alone():
    seeds = keys(map(str, range(5000)))
    work = [{"shape": "idle"}] * 2500 + [{"shape": shape} for shape in SHAPES] * 300 + [{"fp64_ops": 1000}] * 400
    whole = derive(PEAKS, seeds, work, graphics=True, duration_ns=None)
    for row in (0, 2501, 4096, 4999):
        alone = derive(PEAKS, seeds[row : row + 1], work[row : row + 1], graphics=True, duration_ns=None)
        assert {cell: some[0] for cell, some in alone.stored.items()} == {
            cell: some[row] for cell, some in whole.stored.items() if some[row]
        }


def test_values_depend_on_seed_device_and_path_but_not_on_other_ranges():
    def instructions(seed, device, name):
        return Machine(device, seed=seed, drop_ins=False).expected(name, INSTRUCTIONS)

    others = instructions(1, "rtx3090", "a"), instructions(0, "a100", "a"), instructions(0, "rtx3090", "b")
    assert instructions(0, "rtx3090", "a") not in others
    alone = derive(PEAKS, SEEDS[-1:], [{}], graphics=True, duration_ns=None)
    assert all(values[-1] == alone[cell][0] for cell, values in derived().stored.items())


def test_equal_gpus_get_values_of_their_own_and_the_first_keeps_its_own(machine):
    twins = Machine(["rtx3090", "rtx3090"], drop_ins=False)
    first, second = (twins.expected("a", INSTRUCTIONS, device=index) for index in range(2))
    assert machine.expected("a", INSTRUCTIONS) == first != second


def test_work_and_pins_can_be_for_one_gpu():
    machine = Machine(["rtx3090", "rtx3090", "rtx4090"], drop_ins=False)
    machine.work("a", instructions=1000)
    machine.work("a", instructions=2000, device=1)
    machine.pin("a", INSTRUCTIONS, 3000, device="rtx4090")
    assert [machine.expected("a", INSTRUCTIONS, device=index) for index in range(3)] == [1000, 2000, 3000]


@pytest.mark.parametrize("device", DEVICES)
def test_seeded_work_is_whole_and_within_every_bound(device):
    peaks = peaks_of(DEVICES[device])
    for shape in SHAPES:
        counts = derived(peaks, shape=shape)
        assert all((values >= 0).all() and (values == np.floor(values)).all() for values in counts.stored.values())
        broken = [
            one for one in bounds_of(peaks) if (counts.count(one.small) > one.times * counts.count(one.big)).any()
        ]
        assert [(shape, bound.what) for bound in broken] == []


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", [name for name in declared_meters(PEAKS) if name != "occupancy"])
def test_declared_work_is_exact_and_takes_the_time_it_needs(shape, name):
    amount = 0.375 if name.endswith(("rate", "divergence")) else 0.25 if name == "duration" else 10**9 + 1
    counts = derived(shape=shape, **{name: amount})
    assert set(declared_meters(PEAKS)[name].read(counts)) == {amount}
    timed = [bound for bound in bounds_of(PEAKS) if bound.is_of_time and bound.is_certain]
    assert [one.what for one in timed if (counts.count(one.small) > one.times * counts.count(one.big)).any()] == []


def test_later_declarations_override_quantity_by_quantity(machine):
    machine.work("draw*", pixels=1, vertices=3)
    machine.work("draw[0]", pixels=2)
    found = [[machine.expected(name, metric) for name in ("draw[0]", "draw[1]")] for metric in (PIXELS, VERTICES)]
    assert found == [[2, 1], [3, 3]]


@pytest.mark.parametrize(
    ("pattern", "selected", "others"),
    [
        ("draw[01]", ["draw[01]"], ["draw0", "draw1"]),
        ("draw[?]*", ["draw[7]", "draw[7]/mesh"], ["draw7", "draw[]"]),
        (r"100% \*", ["100% *"], ["100% a", r"100% \*x"]),
        (r"why\?*", ["why?", "why? so"], ["whys"]),
        (r"back\slash", [r"back\slash"], ["backslash"]),
        ("*/a*b", ["x/y/ab", "/a\nb"], ["ab", "x/abc"]),
        ("*", ["", "a/b"], []),
    ],
)
def test_patterns(pattern, selected, others):
    index = PatternIndex()
    index.setdefault(pattern, "found")
    assert [name for name in selected + others if list(index.selecting(name)) == ["found"]] == selected
    assert [name for name in selected + others if selects(pattern, name)] == selected


@pytest.mark.parametrize("kernel", ["gemm", "ns::gemm", "ge*", "void ns::gemm<float>(float \\*)"])
def test_a_kernel_is_selected_by_the_last_name_of_its_range(machine, kernel):
    machine.work(kernel=kernel, instructions=7)
    assert machine.expected("step/void ns::gemm<float>(float *)", INSTRUCTIONS) == 7
    assert machine.expected("gemm/reduce(float *)", INSTRUCTIONS) != 7


@pytest.mark.parametrize(
    ("quantities", "message"),
    [
        ({"l1_hit_rate": 75}, "fraction from 0 to 1"),
        ({"pixels": -1}, "whole number"),
        ({"pixels": 1.5}, "whole number"),
        ({"duration": float("nan")}, "seconds"),
        ({"instructions": "many"}, '"many"'),
        ({"shape": "compute"}, "compute-bound"),
        ({"pixel": 1}, '"pixels"'),
        ({"occupancy": 48}, "fraction from 0 to 1"),
        ({"pixels": []}, "empty list"),
        ({"pixels": [1, -1]}, "whole number"),
        ({"device": "h100"}, "device of this machine"),
        ({"kernel": 3}, "given by its name"),
    ],
)
def test_bad_work_is_refused(machine, quantities, message):
    with pytest.raises(SettingError, match=message):
        machine.work("a", **quantities)


def test_a_total_covers_each_push_and_the_pinned_children(machine):
    for name, instructions in {"a": 1, "a/b": 10, "a/c": 100, "a/d": 5}.items():
        machine.work(name, instructions=instructions)
    machine.pin("a/c", INSTRUCTIONS, 1000)
    machine.pin("a/d", INSTRUCTIONS, np.nan)
    assert machine.expected("a", INSTRUCTIONS, children=["a/b"] * 3 + ["a/c", "a/d"]) == 1 + 30 + 1000 + 5


def test_an_undeclared_parent_adds_only_a_little_time(machine):
    machine.work("a/b", instructions=1000, duration="1ms")
    assert machine.expected("a", INSTRUCTIONS) == 1000
    assert 1_000_000 < machine.expected("a", TIME) < 1_005_000
