import ctypes

import pytest

from fakeperf.abi.ctypes_view import ctype
from fakeperf.abi.layout import ILP32, LP64, NATIVE
from fakeperf.abi.table import Abi
from fakeperf.nvpw.tables import NVPW_TABLE, nvpw_abi
from tests.support import FIXTURES

SAMPLE = Abi(
    "1",
    [
        {
            "typedefs": {"Flag": "uint8_t", "Opaque": "Thing*"},
            "enums": {"Colour": {"RED": 0}},
            "callbacks": {"Logger": "void (int level)"},
            "structs": {
                "Inner": "Flag flag; uint64_t wide",
                "Outer": "Flag first; Inner inner; uint32_t index | const char* name; uint16_t[3] three; long count",
            },
        }
    ],
)


def offsets(layout):
    return [field.offset for field in layout.fields.values()]


def test_computed_layouts_equal_the_compilers_for_every_nvpw_version():
    rows = [line.split("\t") for line in (FIXTURES / "abi/nvpw-offsets.tsv").read_text().splitlines()[1:]]
    assert len(rows) > 250
    for name, size, wide, narrow, versions in rows:
        for version in versions.split():
            abi = nvpw_abi(version)
            assert abi.layout(name, LP64).size == int(size), name
            assert offsets(abi.layout(name, LP64)) == list(map(int, wide.split())), name
            assert offsets(abi.layout(name, ILP32)) == list(map(int, narrow.split())), name


@pytest.mark.parametrize(
    ("model", "expected", "size"), [(LP64, [0, 8, 24, 24, 32, 40], 48), (ILP32, [0, 4, 16, 16, 20, 28], 32)]
)
def test_nested_structs_unions_and_arrays(model, expected, size):
    layout = SAMPLE.layout("Outer", model)
    assert (offsets(layout), layout.size) == (expected, size)


def test_ctypes_view_agrees_with_the_layout():
    structure, layout = ctype(SAMPLE, "Outer"), SAMPLE.layout("Outer", NATIVE)
    assert [getattr(structure, name).offset for name in layout.fields] == offsets(layout)
    assert ctypes.sizeof(structure) == layout.size


def test_pack_and_unpack_round_trip():
    layout = SAMPLE.layout("Outer", ILP32)
    values = layout.unpack(layout.pack(first=1, index=7, count=-2))
    assert (values["first"], values["index"], values["name"], values["count"]) == (1, 7, 7, -2)


def test_pointees():
    types = ("const Inner*", "const char* const*", "Colour*", "Opaque", "void*", "Logger", "Flag")
    assert list(map(SAMPLE.pointee, types)) == ["Inner", "const char*", "Colour", None, None, None, None]


def test_the_merged_table_has_each_struct_at_its_longest():
    name = "NVPW_VK_Profiler_IsGpuSupported_Params"
    assert sorted(layout.end for layout in NVPW_TABLE.layouts(name, LP64)) == [36, 44, 48]
    assert nvpw_abi().layout(name, LP64).end == 48


def test_an_unknown_version_lists_the_known():
    with pytest.raises(LookupError, match=r"cuda-12\.4"):
        NVPW_TABLE.version("cuda-9")
