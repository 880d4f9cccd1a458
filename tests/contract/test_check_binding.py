import ctypes
import json
import textwrap
from types import ModuleType

import pytest
from cffi import FFI

from fakeperf import SettingError, check_binding
from fakeperf.abi.ctypes_view import ctype, prototype
from fakeperf.cli import main
from fakeperf.contract.bindings.check import examine
from fakeperf.contract.libraries import version_setting
from fakeperf.machine.apis import APIS
from tests.support import native


def module_of(source):
    module = ModuleType("binding")
    vars(module).update(vars(ctypes), __name__="binding", FFI=FFI)
    exec(textwrap.dedent(source), vars(module))
    return module


def mistakes(source, **versions):
    return list(map(str, examine(module_of(source), **versions).mistakes))


@pytest.mark.parametrize(("api", "version"), [(api, version) for api in APIS for version in api.table.versions])
def test_a_whole_correct_binding_passes(api, version):
    abi, module = api.table.version(version), ModuleType("whole")
    vars(module).update({name: ctype(abi, name) for name in abi.structs})
    vars(module).update({name: prototype(abi, name, ctypes.c_void_p) for name in abi.functions})
    vars(module).update({name: value for members in abi.enums.values() for name, value in members.items()})
    findings = examine(module, **{api.name: version} | version_setting(api.name, version))
    assert (findings.mistakes, findings.matched["functions"]) == ([], len(abi.functions))


def test_own_names_padding_and_equal_widths_are_no_mistakes():
    source = """
        class Base(Structure):
            _fields_ = [("struct_size", c_uint64), ("private", c_size_t)]
        class NVPA_RawMetricRequest(Base):
            _fields_ = [("name", c_char_p), ("isolated", c_bool), ("keep", c_char), ("_pad", c_uint8 * 6)]
        NVPA_RAW_METRIC_REQUEST_STRUCT_SIZE = 26
    """
    assert mistakes(source) == []
    assert mistakes(source.replace("= 26", "= 32")) == ["NVPA_RAW_METRIC_REQUEST_STRUCT_SIZE: is 32, and should be 26"]


def test_an_older_struct_passes_unless_a_newer_version_is_chosen():
    source = """
        class NVPW_Device_GetClockStatus_Params(Structure):
            _fields_ = [("structSize", c_size_t), ("pPriv", c_void_p), ("device", c_size_t), ("clockStatus", c_int)]
        NVPW_MetricsContext_Destroy = CFUNCTYPE(c_int, c_void_p)
    """
    assert mistakes(source) == []
    missing, gone = mistakes(source, nvpw="cuda-13.0")
    assert "is missing; it should be NVPW_Device_ClockLevel at offset 28" in missing
    assert gone.startswith("NVPW_MetricsContext_Destroy: is not in version cuda-13.0, only in cuda-11.7")


def test_functions_are_found_on_a_library_inside_an_object(machine):
    source = f"""
        class Gpa:
            def __init__(self):
                self.library = CDLL("{native("libGPUPerfAPIVK.so")}")
                self.library.GpaGetPassCount.argtypes = [c_int, POINTER(c_uint64)]
                self.library.GpaDestroy.restype = c_uint
                self.library.GpaGetStatusAsStr
        gpa = Gpa()
    """
    assert [text.partition(": ")[2] for text in mistakes(source)] == [
        f"is {ctypes.c_int.__name__} of 4 bytes, and should be GpaSessionId of 8",
        f"points to {ctypes.c_uint64.__name__}, and should point to unsigned int",
        f"is the unsigned integer {ctypes.c_uint.__name__}, and should be the signed integer GpaStatus",
        f"is {ctypes.c_int.__name__} of 4 bytes, and should be const char* of 8",
    ]


def test_nvpms_generation_is_told_from_the_binding_or_chosen():
    source = "NVPMBeginPass = CFUNCTYPE(c_int, c_uint64, c_uint32)\nNVPM_ERROR_INTERNAL = 17"
    assert mistakes(source) == []
    assert mistakes(source, nvpm="flat")[-1] == "NVPM_ERROR_INTERNAL: is 17, and should be 22"


CDEF = """
    #define NVPM_OK 1
    typedef struct Opaque Opaque;
    typedef int NVPMEnumFunc(uint32_t, const char *);
    typedef struct {
        uint32_t ulVersion, unCounterID; union { uint64_t ulValue; float dValue; }; uint64_t ulCycles, ulFlags;
    } NVPMSampleValueEx;
    int NVPMSetWarningLevel(double level);
"""
CDEF_MISTAKES = ["NVPMSampleValueEx.dValue", "NVPMSetWarningLevel, argument 1 (level)", "NVPM_OK"]


def test_cffi_in_line():
    found = examine(module_of(f"ffi = FFI(); ffi.cdef({CDEF!r})"), nvpm="table").mistakes
    assert [mistake.name for mistake in found] == CDEF_MISTAKES


def test_cffi_out_of_line_and_a_library_loaded_at_import(tmp_path, monkeypatch, capsys):
    builder = FFI()
    builder.cdef(CDEF)
    builder.set_source("_generated", None)
    builder.compile(tmpdir=str(tmp_path))
    name = native("libNVPerfSDK.so")
    (tmp_path / "front.py").write_text(f"from _generated import ffi\nlib = ffi.dlopen('{name}')\nprint('hi')")
    monkeypatch.chdir(tmp_path)
    assert main(["check-binding", "front", "--nvpm", "table", "--json"]) == 1
    assert [mistake["name"] for mistake in json.loads(capsys.readouterr().out)["mistakes"]] == CDEF_MISTAKES


def test_the_assertion_and_its_errors(tmp_path):
    with pytest.raises(AssertionError, match="NVPA_STATUS_ERROR: is 2, and should be 1"):
        check_binding(module_of("NVPA_STATUS_ERROR = 2"))
    (tmp_path / "broken.py").write_text("1 / 0")
    for module, options, message in (
        ("json", {}, "nothing in"),
        ("no_such_module", {}, "No module named"),
        (tmp_path / "broken.py", {}, "ZeroDivisionError"),
        ("json", {"nvpw": "12.4"}, '"cuda-12.4"'),
        ("json", {"nvpm": "tabel"}, '"table"'),
    ):
        with pytest.raises(SettingError, match=message):
            check_binding(module, **options)
