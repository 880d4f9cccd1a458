import copy
import json
import shutil

import pytest

from fakeperf.nvidia.catalog import CatalogError, Catalogs, Family, MetricType, files
from fakeperf.nvidia.catalog.store import SHIPPED, SHIPPED_CATALOGS

CHIPS = files.read(SHIPPED / "cuda-12.4" / files.INDEX)["chips"]


def parts_of(entry):
    return {name for family in Family for name in entry[family].values()}


@pytest.fixture
def folder(tmp_path):
    """Turing's catalog under the name of a shipped chip, and under a new one, with an index of format 1."""
    for name in parts_of(CHIPS["TU104"]):
        shutil.copy(SHIPPED / "cuda-12.4" / name, tmp_path)
    chips = {"GA102": CHIPS["TU104"], "XY100": CHIPS["TU104"]}
    (tmp_path / files.INDEX).write_text(json.dumps({"format": 1, "chips": chips}))
    return tmp_path


@pytest.mark.parametrize("version", SHIPPED_CATALOGS)
def test_each_shipped_folder_is_whole_has_nothing_spare_and_is_small(version):
    stored = {path.name: path.stat().st_size for path in (SHIPPED / version).iterdir()}
    chips = files.read(SHIPPED / version / files.INDEX)["chips"]
    assert stored.keys() == {files.INDEX}.union(*map(parts_of, chips.values()))
    assert sum(stored.values()) < 3_000_000


@pytest.mark.parametrize("version", SHIPPED_CATALOGS)
def test_every_chip_that_has_raw_counters_has_constraints(version):
    for chip in Catalogs(version).chips:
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
    catalogs = Catalogs(extra_folder=folder)
    assert catalogs.chip_names == (*Catalogs().chip_names, "XY100")
    assert len(catalogs.chip("GA102").metrics(Family.GRAPHICS).names(MetricType.COUNTER)) == 473
    assert len(catalogs.chip("GA104").metrics(Family.GRAPHICS).names(MetricType.COUNTER)) == 634


@pytest.mark.parametrize(
    ("index", "complaint"),
    [
        (None, "is missing"),
        ("{", "not a readable catalog file"),
        ("[]", "no format version"),
        (json.dumps({"format": 3, "chips": {}}), "has catalog format 3"),
        (json.dumps({"format": 1, "chips": {"GA102": {}}}), "not a catalog index"),
    ],
)
def test_a_bad_index_is_explained(tmp_path, index, complaint):
    if index is not None:
        (tmp_path / files.INDEX).write_text(index)
    with pytest.raises(CatalogError, match=complaint):
        Catalogs(extra_folder=tmp_path)


def test_a_folder_that_lacks_a_part_is_refused_at_once(folder):
    (folder / CHIPS["TU104"]["compute"]["metrics"]).unlink()
    with pytest.raises(CatalogError, match=r"metrics-.* is missing"):
        Catalogs(extra_folder=folder)


def test_a_damaged_part_is_named(folder):
    (folder / CHIPS["TU104"]["compute"]["metrics"]).write_bytes(b"cut")
    with pytest.raises(CatalogError, match=r"metrics-.* is not a readable"):
        Catalogs(extra_folder=folder).chip("XY100").metrics(Family.COMPUTE)
