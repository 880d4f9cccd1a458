import pytest

from fakeperf.abi.layout import LP64
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import gpa_abi
from tests.gpa.recordings import recording

RECORDED = recording("layouts")["versions"]


@pytest.mark.parametrize("version", RECORDED)
def test_computed_layouts_equal_the_compilers(version):
    for name, recorded in RECORDED[version]["structs"].items():
        layout = gpa_abi(version).layout(name, LP64)
        offsets = {field.name: field.offset for field in layout.fields.values()}
        assert {"size": layout.size, "offsets": offsets} == recorded, name


@pytest.mark.parametrize("version", RECORDED)
def test_the_functions_are_the_real_exports(version):
    assert set(gpa_abi(version).functions) == {*RECORDED[version]["exports"], *RECORDED[version]["counter_exports"]}


def test_statuses_have_the_numbers_of_the_header():
    header = {name.lower(): number for name, number in gpa_abi("4.3").enums["GpaStatus"].items()}
    for status in Status:
        prefix = "kgpastatuserror" if status < 0 else "kgpastatus"
        assert header[prefix + status.name.replace("_", "").lower()] == status
