import pytest

from fakeperf.abi.layout import LP64
from fakeperf.gpa.status import Status
from fakeperf.gpa.tables import gpa_abi
from tests.gpa.recordings import measured_abi

VERSIONS = ("3.7", "3.17", "4.3")


@pytest.mark.parametrize("version", VERSIONS)
def test_computed_layouts_equal_the_compilers(version):
    for name, recorded in measured_abi(version)["structs"].items():
        layout = gpa_abi(version).layout(name, LP64)
        offsets = {field.name: field.offset for field in layout.fields.values()}
        assert offsets == {field["name"]: field["offset"] for field in recorded["fields"]}, name
        assert layout.size == recorded["size"], name


@pytest.mark.parametrize("version", VERSIONS)
def test_the_functions_are_the_real_exports(version):
    abi = measured_abi(version)
    assert set(gpa_abi(version).functions) == {*abi["api"]["exports"], *abi["counter_lib"]["exports"]}


def test_statuses_have_the_numbers_of_the_header():
    header = {name.lower(): number for name, number in gpa_abi("4.3").enums["GpaStatus"].items()}
    for status in Status:
        prefix = "kgpastatuserror" if status < 0 else "kgpastatus"
        assert header[prefix + status.name.replace("_", "").lower()] == status
