import ctypes
import math

import pytest

from fakeperf import Machine
from fakeperf.binding import buffer
from fakeperf.contract.cases.nvpw_target import new_cupti_image
from fakeperf.nvpw import client
from tests.native.children import python
from tests.nvpw.profiler.rig import CYCLES, TIME
from tests.support import CUDA_DROP_INS, only_linux, rules

CONTEXT, USER_RANGE, APPLICATION_REPLAY, USER_REPLAY = 0x100, 2, 1, 3


@pytest.fixture
def machine():
    with Machine("h100", cupti=True, violations="ignore") as made:
        yield made


class Cupti:
    def __init__(self, machine):
        self.nv, self.lib = machine.binding(), machine.binding("libcupti.so.13")
        self.lib.cuptiProfilerInitialize()
        with client.Evaluator(self.nv, "GH100", "CUDA") as evaluator:
            self.config, self.prefix, _ = client.configure(self.nv, evaluator, [TIME], [CYCLES])
        self.image = self.new_image()

    def new_image(self):
        return new_cupti_image(self.lib, self.prefix)

    def params(self, verb, **fields):
        defaults = {
            "BeginSession": {
                "range": USER_RANGE,
                "replayMode": USER_REPLAY,
                "maxRangesPerPass": 4,
                "maxLaunchesPerPass": 4,
                **self.image,
            },
            "SetConfig": {
                "pConfig": self.config,
                "configSize": len(self.config),
                "minNestingLevel": 1,
                "numNestingLevels": 1,
                "targetNestingLevel": 1,
            },
            "PushRange": {"pRangeName": "a"},
        }
        return getattr(self.lib.unchecked, "cuptiProfiler" + verb)(**{"ctx": CONTEXT} | defaults.get(verb, {}) | fields)

    def do(self, verbs, **fields):
        """The short name of each call's result."""
        return [self.params(verb, **fields).status.split("_", 2)[-1] for verb in verbs.split()]

    def collected(self, image=None):
        with client.Evaluator(self.nv, "GH100", "CUDA") as evaluator:
            table = evaluator.read((image or self.image)["pCounterDataImage"], [TIME, CYCLES])
        return {path: [not math.isnan(value) for value in row.values()] for path, row in table.items()}


PASS = "BeginPass EnableProfiling PushRange PopRange DisableProfiling EndPass"


@pytest.mark.parametrize("context", [CONTEXT, 0])
def test_a_whole_session_decodes_as_each_pass_ends(machine, context):
    cupti = Cupti(machine)
    assert set(cupti.do(f"BeginSession SetConfig {PASS}", ctx=context)) == {"SUCCESS"}
    assert cupti.collected() == {"a": [True, False]}
    assert set(cupti.do(f"{PASS} FlushCounterData UnsetConfig EndSession", ctx=context)) == {"SUCCESS"}
    assert (cupti.collected(), rules(machine)) == ({"a": [True, True]}, ["NVPW-NOT-COLLECTED"])


def test_statuses_before_during_and_after_a_session(machine):
    cupti, calls = Cupti(machine), "BeginPass PushRange EndPass UnsetConfig SetConfig FlushCounterData EndSession"
    assert set(cupti.do(calls)) == {"UNKNOWN"}
    assert cupti.do("BeginSession BeginPass PushRange IsPassCollected") == [
        "SUCCESS",
        "UNKNOWN",
        "INVALID_PARAMETER",
        "INVALID_PARAMETER",
    ]
    assert cupti.do("SetConfig PushRange EndPass EndSession") == ["SUCCESS", "SUCCESS", "UNKNOWN", "SUCCESS"]
    assert set(cupti.do(calls)) == {"INVALID_OPERATION"}


@pytest.mark.parametrize(("mode", "collected"), [(USER_REPLAY, [True, False]), (APPLICATION_REPLAY, [False, True])])
def test_the_pass_index_counts_in_application_replay_only(machine, mode, collected):
    cupti = Cupti(machine)
    cupti.do("BeginSession", replayMode=mode)
    cupti.do("SetConfig", passIndex=1)
    cupti.do(PASS)
    assert cupti.collected() == {"a": collected}


def test_a_refused_second_session_steals_the_passes(machine):
    cupti = Cupti(machine)
    other = cupti.new_image()
    cupti.do("BeginSession SetConfig")
    assert cupti.do("BeginSession", **other) == ["INVALID_PARAMETER"]
    cupti.do(PASS)
    assert (cupti.collected(), list(cupti.collected(other))) == ({}, ["a"])


def test_a_second_context_and_availability_wait_for_the_session(machine):
    cupti = Cupti(machine)
    size = cupti.params("GetCounterAvailability").counterAvailabilityImageSize
    fill = {"pCounterAvailabilityImage": buffer(size), "counterAvailabilityImageSize": size}
    cupti.do("BeginSession")
    assert cupti.do("BeginSession", ctx=0x200) + cupti.do("GetCounterAvailability", **fill) == [
        "HARDWARE_BUSY",
        "INVALID_PARAMETER",
    ]
    cupti.do("EndSession")
    assert cupti.do("GetCounterAvailability", **fill) + cupti.do("BeginSession", ctx=0x200) == ["SUCCESS"] * 2


def test_unset_fields_are_warnings(machine):
    cupti = Cupti(machine)
    cupti.do("BeginSession")
    assert cupti.do("SetConfig", targetNestingLevel=0) + cupti.do("BeginPass", ctx=0) == ["SUCCESS"] * 2
    assert rules(machine) == ["CUPTI-TARGET-LEVEL-UNSET", "CUPTI-CONTEXT-UNSET"]


def test_auto_ranges_need_cuda(machine):
    assert (Cupti(machine).do("BeginSession", range=1), rules(machine)) == (
        ["NOT_SUPPORTED"],
        ["CUPTI-UNSUPPORTED-MODE"],
    )


def test_device_support_needs_initialize(machine):
    lib = Cupti(machine).lib.unchecked
    assert lib.cuptiProfilerDeviceSupported().isSupported == 3
    assert lib.cuptiProfilerDeviceSupported(cuDevice=1).status == "CUPTI_ERROR_INVALID_DEVICE"
    lib.cuptiProfilerDeInitialize()
    assert lib.cuptiProfilerDeviceSupported().status == "CUPTI_ERROR_NOT_INITIALIZED"


def test_result_strings(machine):
    lib, name = machine.binding("libcupti.so").unchecked, ctypes.c_char_p()
    assert (lib.cuptiGetResultString(35, name), name.value) == ("CUPTI_SUCCESS", b"CUPTI_ERROR_INSUFFICIENT_PRIVILEGES")
    assert (lib.cuptiGetResultString(500, name), name.value) == ("CUPTI_ERROR_INVALID_PARAMETER", b"<unknown>")


@only_linux(CUDA_DROP_INS)
@pytest.mark.parametrize("cupti", [False, True])
def test_libcupti_is_shadowed_only_on_request(cupti):
    script = "start(); ctypes.CDLL('/absent/libcupti.so.12')"
    with Machine(cupti=cupti, drop_ins=False) as machine:
        assert machine.run(python(script), capture_output=True).returncode == (not cupti)


def test_a_null_context_is_overwritten_with_one_that_later_calls_can_give(machine):
    cupti = Cupti(machine)
    context = cupti.params("BeginSession", ctx=0).ctx
    assert context
    assert {cupti.params(verb, ctx=0).ctx for verb in f"SetConfig {PASS} FlushCounterData".split()} == {context}
    assert set(cupti.do(f"{PASS} UnsetConfig EndSession", ctx=context)) == {"SUCCESS"}
    assert (cupti.collected(), rules(machine)) == ({"a": [True, True]}, [])


def test_fewer_launches_than_ranges_are_a_mistake(machine):
    assert Cupti(machine).do("BeginSession", maxLaunchesPerPass=3) == ["SUCCESS"]
    assert rules(machine) == ["NVPW-BAD-VALUE"]


@pytest.mark.parametrize("header", [{"structSize": 0}, {"structSize": 0x7FFC10, "pPriv": 0x7FFC20}])
def test_the_header_of_image_options_is_ignored(machine, header):
    cupti = Cupti(machine)
    prefix = {"pCounterDataPrefix": cupti.prefix, "counterDataPrefixSize": len(cupti.prefix)}
    limits = {"maxNumRanges": 4, "maxNumRangeTreeNodes": 4, "maxRangeNameLength": 16}
    options = cupti.lib.struct("CUpti_Profiler_CounterDataImageOptions", **prefix, **limits, **header)
    size = cupti.lib.cuptiProfilerCounterDataImageCalculateSize(pOptions=options).counterDataImageSize
    assert (size, rules(machine)) == (cupti.image["counterDataImageSize"], [])


@pytest.mark.parametrize(("verb", "sizes"), [("GetCounterAvailability", (40, 41)), ("DeviceSupported", (44, 52, 56))])
def test_the_struct_sizes_of_each_release_are_right(machine, verb, sizes):
    call = getattr(Cupti(machine).lib, f"cuptiProfiler{verb}")
    assert ({call(structSize=size).status for size in sizes}, rules(machine)) == ({"CUPTI_SUCCESS"}, [])
