"""Passes sampled in turn, unnamed ranges, and decoding by time."""

import math
import time

import pytest

from fakeperf.binding import buffer
from tests.nvpw.sampler.rig import CPU, MS, TIME, Sampler
from tests.support import rules, status

INSTRUCTIONS = "sm__inst_executed_realtime.sum"


def sample(sampler, pass_index, triggers):
    sampler.call("SetConfig", passIndex=pass_index, **sampler.config)
    for verb in ("StartSampling", *["CpuTrigger"] * triggers, "StopSampling"):
        sampler.call(verb)
    return sampler.decode()


def end_of(sampler, slot):
    image = sampler.image["pCounterDataImage"]
    return sampler.nv.PeriodicSampler_CounterData_GetSampleTime(pCounterDataImage=image, rangeIndex=slot).timestampEnd


def counts(sampler):
    info = sampler.ask("GetInfo")
    return info.numPopulatedRanges, info.numCompletedRanges


@pytest.mark.parametrize(("slots", "circular"), [(16, False), (3, False), (16, True)])
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_passes_in_turn_complete_one_image(machine, order, slots, circular):
    sampler = Sampler(machine, [[TIME], [INSTRUCTIONS]], samples=slots, circular=circular)
    sampler.begin(CPU)
    sample(sampler, order[0], 3)
    assert counts(sampler) == (3, 0)
    first_end = end_of(sampler, 2)
    assert sample(sampler, order[1], 3).numSamplesDropped == 0
    sampler.call("EndSession")
    assert (counts(sampler), sampler.triggers(), rules(machine)) == ((3, 3), [1, 2, 3], [])
    assert end_of(sampler, 0) > first_end
    assert all(value > 0 for value in sampler.values(2))


@pytest.mark.parametrize(("triggers", "expected"), [((2, 4), (4, 2)), ((4, 2), (4, 2))])
def test_only_samples_that_every_pass_reached_are_complete(machine, triggers, expected):
    sampler = Sampler(machine, [[TIME], [INSTRUCTIONS]])
    sampler.begin(CPU)
    for pass_index, count in enumerate(triggers):
        sample(sampler, pass_index, count)
    assert counts(sampler) == expected
    assert [bool(sampler.ask("IsDataComplete", rangeIndex=slot).isComplete) for slot in (1, 2)] == [True, False]
    assert any(map(math.isnan, sampler.values(3)))


def test_a_pass_that_is_never_sampled_is_named_when_the_session_ends(machine):
    sampler = Sampler(machine, [[TIME], [INSTRUCTIONS]])
    sampler.begin(CPU)
    sample(sampler, 0, 1)
    assert rules(machine) == []
    sampler.call("EndSession")
    assert rules(machine) == ["NVPW-SAMPLER-SEVERAL-PASSES"]
    assert "pass 1 of 2" in machine.violations[0].message


def test_samples_are_summed_into_unnamed_ranges(machine):
    sampler = Sampler(machine)
    nv, source = sampler.nv, sampler.image["pCounterDataImage"]
    sampler.begin(CPU)
    sample(sampler, 0, 3)
    total = sampler.values(1)[0] + sampler.values(2)[0]
    prefix = {name: getattr(sampler.options, name) for name in ("pCounterDataPrefix", "counterDataPrefixSize")}
    shape = {"maxNumRanges": 2, "pCounterDataSrc": source, **prefix}
    copy = buffer(nv.CounterData_CalculateCounterDataImageCopySize(**shape).copyDataImageCounterSize)
    nv.CounterData_InitializeCounterDataImageCopy(pCounterDataDst=copy, **shape)
    own = {"pCounterDataCombiner": nv.CounterDataCombiner_Create(pCounterDataDst=copy).pCounterDataCombiner}
    assert [nv.CounterDataCombiner_CreateRange(**own).rangeIndexDst for _ in range(2)] == [0, 1]
    for index in (1, 2):
        nv.CounterDataCombiner_SumIntoRange(rangeIndexDst=1, pCounterDataSrc=source, rangeIndexSrc=index, **own)
    sampler.image = {"pCounterDataImage": copy, "counterDataImageSize": len(copy)}
    assert (sampler.values(1), rules(machine)) == ([total], [])
    assert status(nv.unchecked.CounterDataCombiner_CreateRange(**own)) == "ERROR"


def test_decoding_by_time_skips_earlier_records_and_leaves_later_ones(machine):
    sampler = Sampler(machine).start()
    began = machine.clock.now_ns
    machine.clock.advance(0.006)
    decoded = sampler.decode("_V3", readStartpointTimestamp=began + 2 * MS, readEndpointTimestamp=began + 4 * MS)
    assert (decoded.decodeStopReason, sampler.triggers()) == (1, [2, 3, 4])
    assert sampler.decode("_V3", readEndpointTimestamp=began + 99 * MS).decodeStopReason == 4
    assert (sampler.triggers(), rules(machine)) == ([2, 3, 4, 5, 6], [])


@pytest.mark.parametrize(
    ("version", "fields", "expected"),
    [
        ("_V3", {}, "INVALID_ARGUMENT"),
        ("_V3", {"numBytesToRead": 32, "readEndpointTimestamp": 9}, "INVALID_ARGUMENT"),
        ("_V3", {"readStartpointTimestamp": 9, "readEndpointTimestamp": 9}, "INVALID_ARGUMENT"),
        ("_V3", {"readStartpointTimestamp": 9}, "INVALID_ARGUMENT"),
        ("_V2", {"numRangesToDecode": 0}, "SUCCESS"),
        ("_V2", {"numRangesToDecode": 2}, "SUCCESS"),
    ],
)
def test_arguments_that_the_header_forbids(machine, version, fields, expected):
    assert status(Sampler(machine).start().decode(version, **fields)) == expected
    assert rules(machine) == ["NVPW-BAD-VALUE"]


@pytest.mark.parametrize(("step", "fewest", "most"), [(None, 144, 4096), (0.002, 2, 2)])
def test_a_client_that_really_waits_gets_that_time_unless_the_test_set_the_step(machine, step, fewest, most):
    if step:
        machine.clock.set_poll_step(step)
    sampler = Sampler(machine, samples=4096).start()
    time.sleep(0.15)
    sampler.call("StopSampling")
    sampler.decode()
    assert fewest <= counts(sampler)[1] <= most
