import ctypes

import pytest

from fakeperf.nvidia.images import Prefix
from fakeperf.nvidia.images.descriptions import parse
from fakeperf.nvidia.images.header import HEADER
from fakeperf.nvpw.client import raw_requests
from tests.nvpw.config.client import ERROR, INVALID, OK, PCIE, SASS, TIME, UNKNOWN, Handle, counter_requests
from tests.support import rules, status


class Builder(Handle):
    KIND = "CounterDataBuilder"

    def __init__(self, nv, prefix="", chip="GA102"):
        super().__init__(nv, getattr(nv, prefix + "CounterDataBuilder_Create")(pChipName=chip))

    def counters(self):
        return parse(Prefix, "GA102", bytes(self.fetch("GetCounterDataPrefix"))[HEADER.size :]).counters


@pytest.mark.parametrize("prefix", ["", "CUDA_"])
def test_a_builder_takes_the_counters_of_every_api_once(machine, nv, prefix):
    builder = Builder(nv, prefix)
    assert status(builder.AddMetrics(**raw_requests(nv, TIME + SASS + TIME))) == OK
    assert list(builder.counters()) == TIME + SASS
    assert [status(builder.Destroy()), status(nv.CounterDataBuilder_Destroy())] == [OK, OK]
    assert rules(machine) == []


def test_instances_are_kept_if_any_request_asked(nv):
    builder = Builder(nv)
    for names, keep in ((TIME, 1), (TIME + PCIE, 0)):
        assert status(builder.AddRawCounters(**counter_requests(nv, names, keepInstances=keep))) == OK
    assert builder.counters() == {TIME[0]: True, PCIE[0]: False}


@pytest.mark.parametrize(
    ("function", "requests", "answer"), [("AddMetrics", raw_requests, OK), ("AddRawCounters", counter_requests, ERROR)]
)
def test_an_unknown_name_drops_the_rest_of_the_batch(machine, nv, function, requests, answer):
    builder = Builder(nv)
    assert status(getattr(builder, function)(**requests(nv, [*TIME, UNKNOWN, *PCIE]))) == answer
    assert list(builder.counters()) == TIME
    assert rules(machine) == ["NVPW-BUILDER-UNKNOWN-COUNTER"]


def test_some_chips_have_no_builder(machine, nv):
    assert [Builder(nv, chip=chip).status for chip in ("T210", "XY100", "GP102")] == [ERROR, INVALID, OK]
    assert rules(machine) == []


@pytest.mark.parametrize(
    ("change", "answer", "rule"),
    [
        ({"rawCounterRequestStructSize": 0}, INVALID, "NVPW-STRUCT-SIZE"),
        ({"rawCounterRequestStructSize": 24}, OK, "NVPW-STRUCT-SIZE-PADDED"),
        ({"numRawCounterRequests": 0}, INVALID, "NVPW-BAD-VALUE"),
        ({"pRawCounterRequests": None}, INVALID, "ARG-NULL-POINTER"),
    ],
)
def test_bad_request_arrays(machine, nv, change, answer, rule):
    assert status(Builder(nv).AddRawCounters(**counter_requests(nv, TIME) | change)) == answer
    assert rules(machine) == [rule]


def test_a_request_with_ppriv_is_refused(machine, nv):
    assert status(Builder(nv).AddRawCounters(**counter_requests(nv, TIME, pPriv=ctypes.c_int()))) == INVALID
    assert rules(machine) == ["NVPW-PRIV-NOT-NULL"]
