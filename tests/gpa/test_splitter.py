import pytest

from fakeperf.gpa.catalog import load_catalog
from fakeperf.gpa.splitter import split
from tests.gpa.recordings import recording

RECORDED = recording("passes")["catalogs"]


@pytest.mark.parametrize("key", RECORDED)
def test_every_recorded_pass_count(key):
    version, name = key.split("/")
    catalog = load_catalog(version, *name.split("-"))
    counters, recorded = catalog.public, RECORDED[key]

    def passes(selection):
        return len(split(catalog, tuple(selection)))

    assert [passes([counter]) for counter in counters] == recorded["single"]
    groups = {counter.group for counter in counters}
    assert {group: passes(c for c in counters if c.group == group) for group in groups} == recorded["groups"]
    assert passes(counters) == recorded["all"]
    subsets = [[indices, passes(counters[index] for index in indices)] for indices, _ in recorded["subsets"]]
    assert subsets == recorded["subsets"]


def test_every_input_is_scheduled_and_no_block_is_overfull():
    catalog = load_catalog("3.17", "vk", "gfx11")
    passes = split(catalog, catalog.public + catalog.hardware)
    assert {input_ for inputs in passes for input_ in inputs} == {counter.inputs[0] for counter in catalog.hardware}
    for inputs in passes:
        units = [input_[:2] for input_ in inputs]
        assert all(units.count((block, instance)) <= block.max_active for block, instance in units)


def test_a_hardware_counter_that_is_already_scheduled_adds_nothing():
    catalog = load_catalog("3.17", "vk", "gfx103")
    busy = next(counter for counter in catalog.public if counter.name == "GPUBusy")
    raw = next(counter for counter in catalog.hardware if counter.inputs[0] == busy.inputs[0])
    assert split(catalog, (raw, busy)) == split(catalog, (busy,))
