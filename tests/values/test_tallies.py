"""Seen draws and dispatches, with any work declared over them."""

import random

import pytest

from fakeperf.driver.tallies import Tally
from fakeperf.values.tallied import sheet_of_tallies
from fakeperf.values.work import SHAPES
from tests.gpa.test_relations import random_work
from tests.nvpw.values.reader import Reader
from tests.nvpw.values.test_identities import faults

SEEN = {
    "draws": "fe__draw_count.sum",
    "vertices": "pda__input_verts.sum",
    "dispatches": "gr__dispatch_count.sum",
    "blocks": "sm__ctas_launched.sum",
    "threads": "sm__threads_launched_shader_cs.sum",
}


def random_tally(chance):
    draws, blocks = (chance.choice([0, 1, 7, 5000]) for _ in range(2))
    grid = {"dispatches": min(blocks, 3), "blocks": blocks, "threads": 100 * blocks, "warps": 4 * blocks}
    return +Tally(draws=draws, vertices=draws * chance.choice([3, 1000]), transfers=chance.randrange(2), **grid)


@pytest.mark.exhaustive
def test_the_counts_stay_exact_and_the_identities_hold(machine):
    chance, reader = random.Random(1), Reader(machine, "graphics")
    tallies = {(str(number),): random_tally(chance) for number in range(40)}
    # The shape `everything` adds rare events to every count.
    shapes = [None, *(shape for shape in SHAPES if shape != "everything")]
    declared = {path: random_work(chance, chance.choice(shapes)) for path in list(tallies)[::2]}
    for (name,), work in declared.items():
        machine.work(name, **work)
    moment = machine._computer.workload.now(reader.view.gpu)
    sheet = sheet_of_tallies(moment, reader.meters, dict.fromkeys(tallies, 1), tallies)
    for (path, tally), read in zip(tallies.items(), reader.readers(sheet), strict=True):
        work = declared.get(path, {})
        if not work or ((tally["draws"] or tally["dispatches"]) and work.keys().isdisjoint([*SEEN, "pixels"])):
            assert +Tally({name: read(metric) for name, metric in SEEN.items()}) == +Tally({n: tally[n] for n in SEEN})
        if "duration" not in work and int(path[0]) < 12:
            assert list(faults(reader.metrics, read, step=41)) == [], (tally, work)
