"""Each mistake is put into a copy of a binding, and must be named: from its declarations, or from its calls alone."""

import subprocess
import sys
from pathlib import Path

import pytest

FAKEPERF = [sys.executable, "-m", "fakeperf"]
ARGUMENTS = {"ctypes": ["GA102", "gpu__time_duration.sum"], "cffi": ["GA102"]}

IN_DECLARATIONS = {
    "narrow field": (
        "ctypes", "maxPassCount=c_size_t", "maxPassCount=c_int",
        "BeginPassGroup_Params.maxPassCount: is c_int of 4 bytes, and should be size_t of 8",
    ),
    "swapped fields": (
        "ctypes", "activityKind=c_int, pChipName=c_char_p", "pChipName=c_char_p, activityKind=c_int",
        "Create_Params.pChipName: is at offset 16, and should be at 24",
    ),
    "missing field": (
        "ctypes", "    numOptionalRawDependencies=c_size_t,\n", "",
        "numOptionalRawDependencies: is missing; it should be size_t at offset 80",
    ),
    "packed struct": (
        "ctypes", "class NVPA_RawMetricRequest(Structure):", "class NVPA_RawMetricRequest(Structure):\n    _pack_ = 1",
        "NVPA_RawMetricRequest: has size 26, and should have 32",
    ),
    "enum value": ("ctypes", "INVALID_ARGUMENT = 8", "INVALID_ARGUMENT = 7", "INVALID_ARGUMENT: is 7, and should be 8"),
    "int for a pointer": (
        "ctypes", "CFUNCTYPE(c_void_p, c_char_p)", "CFUNCTYPE(c_int, c_char_p)",
        "NVPA_GetProcAddress, result: is c_int of 4 bytes",
    ),
    "wrong params": (
        "cffi", "NVPW_InitializeHost(NVPW_InitializeHost_", "NVPW_InitializeHost(NVPW_GetSupportedChipNames_",
        "should point to NVPW_InitializeHost_Params",
    ),
    "extra field": (
        "cffi", "size_t structSize; const uint8_t *pCounter", "size_t structSize; void *pPriv; const uint8_t *pCounter",
        "CounterDataImageOptions.pPriv: at offset 8 is no field",
    ),
    "extra argument": (
        "cffi", "(NVPW_InitializeHost_Params *)", "(NVPW_InitializeHost_Params *, int)",
        "NVPW_InitializeHost: takes 2 arguments, and should take 1",
    ),
    "signed for unsigned": (
        "cffi", "uint32_t maxNumRanges", "int32_t maxNumRanges", "should be the unsigned integer uint32_t",
    ),
}  # fmt: skip
IN_CALLS = {
    "structSize": ("ctypes", "structSize=struct_size(kind)", "structSize=struct_size(kind) + 4", "NVPW-STRUCT-SIZE"),
    "pPriv": ("ctypes", "self.call(InitializeHost)", "self.call(InitializeHost, pPriv=1)", "NVPW-PRIV-NOT-NULL"),
    "cut handle": ("ctypes", ": made.pRawMetricsConfig}", ": made.pRawMetricsConfig % 2**32}", "HANDLE-TRUNCATED"),
    "wrong handle": (
        "ctypes", "DestroyEvaluator, pMetricsEvaluator=", "DestroyConfig, pRawMetricsConfig=", "HANDLE-WRONG-KIND",
    ),
    "short buffer": ("cffi", "bytesAllocated=len(prefix)", "bytesAllocated=len(prefix) // 8", "NVPW-BUFFER-SHORT"),
    "misaligned buffer": (
        "cffi", 'image = ffi.new("uint8_t[]", size)', 'image = (block := ffi.new("uint8_t[]", size + 1))[1 : size + 1]',
        "NVPW-BUFFER-MISALIGNED",
    ),
}  # fmt: skip


def seeded(folder, tool, right, wrong):
    source = Path(__file__).with_name(f"nvpw_{tool}.py").read_text()
    assert source.count(right) == 1
    (path := folder / "binding.py").write_text(source.replace(right, wrong))
    return path


@pytest.mark.parametrize(("tool", "right", "wrong", "named"), IN_DECLARATIONS.values(), ids=IN_DECLARATIONS)
def test_check_binding_names_it(tmp_path, tool, right, wrong, named):
    command = [*FAKEPERF, "check-binding", "--nvpw", "cuda-12.4", seeded(tmp_path, tool, right, wrong)]
    done = subprocess.run(command, text=True, capture_output=True)
    assert done.returncode == 1
    assert named in done.stdout


@pytest.mark.parametrize(("tool", "right", "wrong", "rule"), IN_CALLS.values(), ids=IN_CALLS)
def test_run_names_it(tmp_path, tool, right, wrong, rule):
    command = [*FAKEPERF, "run", "--", sys.executable, seeded(tmp_path, tool, right, wrong), *ARGUMENTS[tool]]
    done = subprocess.run(command, text=True, capture_output=True)
    assert done.returncode != 0
    assert f"error {rule}:" in done.stderr
