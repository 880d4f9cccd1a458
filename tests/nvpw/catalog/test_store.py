import copy
import json
import shutil

import pytest

from fakeperf.nvidia.catalog import CatalogError, Catalogs, Family, MetricType, files
from fakeperf.nvidia.catalog.store import SHIPPED

CHIPS = files.read(SHIPPED / files.INDEX)["chips"]


def parts_of(entry):
    return {name for family in Family for name in entry[family].values()}


@pytest.fixture
def folder(tmp_path):
    """Turing's catalog under the name of a shipped chip, and under a new one."""
    for name in parts_of(CHIPS["TU104"]):
        shutil.copy(SHIPPED / name, tmp_path)
    files.write_index(tmp_path, {"GA102": CHIPS["TU104"], "XY100": CHIPS["TU104"]})
    return tmp_path


def test_the_shipped_folder_is_whole_has_nothing_spare_and_is_small():
    stored = {path.name: path.stat().st_size for path in SHIPPED.iterdir()}
    assert stored.keys() == {files.INDEX}.union(*map(parts_of, CHIPS.values()))
    assert sum(stored.values()) < 3_000_000


def test_every_chip_that_has_raw_counters_has_constraints():
    for chip in map(Catalogs().chip, CHIPS):
        for family in filter(chip.can_schedule, Family):
            assert len(chip.constraints(family).conflicts) == len(chip.raw_counters(family).names)


def test_chip_names_ignore_case_and_nothing_else():
    assert Catalogs().chip("ga102").name == "GA102"
    assert [Catalogs().chip(name) for name in ("GA102 ", "GA10X", "", None)] == [None] * 4


def test_sibling_chips_and_copies_share_one_loaded_catalog():
    metrics = Catalogs().chip("GA102").metrics(Family.GRAPHICS)
    assert Catalogs().chip("GA104").metrics(Family.GRAPHICS) is metrics
    assert copy.deepcopy([metrics])[0] is metrics


def test_an_extra_folder_replaces_and_adds_chips(folder):
    catalogs = Catalogs(folder)
    assert catalogs.chip_names == (*Catalogs().chip_names, "XY100")
    assert len(catalogs.chip("GA102").metrics(Family.GRAPHICS).names(MetricType.COUNTER)) == 473
    assert len(catalogs.chip("GA104").metrics(Family.GRAPHICS).names(MetricType.COUNTER)) == 634


@pytest.mark.parametrize(
    ("index", "complaint"),
    [
        (None, "is missing"),
        ("{", "not a readable catalog file"),
        ("[]", "no format version"),
        (json.dumps({"format": 2, "chips": {}}), "has catalog format 2"),
        (json.dumps({"format": 1, "chips": {"GA102": {}}}), "not a catalog index"),
    ],
)
def test_a_bad_index_is_explained(tmp_path, index, complaint):
    if index is not None:
        (tmp_path / files.INDEX).write_text(index)
    with pytest.raises(CatalogError, match=complaint):
        Catalogs(tmp_path)


def test_a_folder_that_lacks_a_part_is_refused_at_once(folder):
    (folder / CHIPS["TU104"]["compute"]["metrics"]).unlink()
    with pytest.raises(CatalogError, match=r"metrics-.* is missing"):
        Catalogs(folder)


def test_a_damaged_part_is_named(folder):
    (folder / CHIPS["TU104"]["compute"]["metrics"]).write_bytes(b"cut")
    with pytest.raises(CatalogError, match=r"metrics-.* is not a readable"):
        Catalogs(folder).chip("XY100").metrics(Family.COMPUTE)
