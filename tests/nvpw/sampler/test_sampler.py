import ctypes
import math

import pytest
from freezegun import freeze_time

from fakeperf.binding import buffer
from tests.nvpw.sampler.rig import CPU, MS, SYSCLK, TIME, Sampler
from tests.support import rules, status


def test_what_it_says_with_no_session(machine):
    sampler = Sampler(machine)
    assert (
        sampler.call("IsGpuSupported").isSupported
        == sampler.call("IsRecordBufferKeepLatestModeSupported").isSupported
        == 1
    )
    sources = (ctypes.c_uint32 * sampler.call("GetSupportedTriggerSources").numTriggerSources)()
    sampler.call("GetSupportedTriggerSources", pTriggerSources=sources, numTriggerSources=len(sources))
    assert list(sources) == [1, 4, 2, 3]
    image = buffer(sampler.call("GetCounterAvailability").counterAvailabilityImageSize)
    sampler.call("GetCounterAvailability", pCounterAvailabilityImage=image, counterAvailabilityImageSize=len(image))
    assert b"GA102" in bytes(image)
    few, many = (
        sampler.call("CalculateRecordBufferSize", maxNumUndecodedSamples=n, **sampler.config) for n in (1, 10**4)
    )
    assert few.recordBufferSize == 1 << 16 < many.recordBufferSize
    assert rules(machine) == []


@pytest.mark.parametrize("version", ["", "_V2"])
def test_the_timer_yields_exactly_the_samples_due(machine, version):
    machine.work("sample/2", instructions=777)
    sampler = Sampler(machine, [[TIME, "sm__inst_executed_realtime.sum"]]).start()
    began = sampler.call("GetGpuTimestamp").timestamp
    machine.clock.advance(0.0035)
    sampler.call("StopSampling")
    assert (sampler.decode(version).numRangesDecoded, sampler.triggers(), sampler.values(1)) == (
        1,
        [1, 2, 3],
        [MS, 777],
    )
    times = sampler.nv.PeriodicSampler_CounterData_GetSampleTime(
        pCounterDataImage=sampler.image["pCounterDataImage"], rangeIndex=1
    )
    assert (times.timestampStart - began, times.timestampEnd - began) == (MS, 2 * MS)
    assert sampler.ask("IsDataComplete", rangeIndex=2).isComplete
    assert (status(sampler.call("EndSession")), rules(machine)) == ("SUCCESS", [])


def test_it_follows_frozen_time(machine):
    with freeze_time("2030-05-01") as time:
        sampler = Sampler(machine).start()
        sampler.decode()
        assert sampler.triggers() == []
        time.tick(0.005)
        sampler.decode()
        assert sampler.triggers() == [1, 2, 3, 4, 5]


def test_time_passes_for_a_client_that_polls(machine):
    sampler = Sampler(machine, samples=64).start(SYSCLK, samplingInterval=1_695_000 - 1)
    assert sampler.call("GetRecordBufferStatus").usedSize > 0
    sampler.decode()
    assert len(sampler.triggers()) == 16
    assert sampler.call("GetRecordBufferStatus").usedSize == 0


def test_cpu_triggers(machine):
    sampler = Sampler(machine).start(CPU)
    for _ in range(3):
        sampler.call("CpuTrigger")
    sampler.decode()
    assert sampler.triggers() == [1, 2, 3]
    trimmed = sampler.ask("TrimInPlace").counterDataImageTrimmedSize
    assert trimmed < sampler.image["counterDataImageSize"]
    assert sampler.ask("GetInfo").numTotalRanges == 3
    delimiters = sampler.nv.PeriodicSampler_CounterData_GetDelimiters(
        pCounterDataImage=sampler.image["pCounterDataImage"], numDelimiters=9
    )
    assert delimiters.numDelimiters == 0


@pytest.mark.parametrize(("circular", "triggers", "dropped"), [(False, [1, 2, 3, 4], 2), (True, [5, 6], 0)])
def test_a_full_image_drops_or_wraps(machine, circular, triggers, dropped):
    sampler = Sampler(machine, samples=4, circular=circular).start()
    machine.clock.advance(0.006)
    assert (sampler.decode().numSamplesDropped, sampler.triggers()) == (dropped, triggers)


def test_the_record_buffer_overflows_at_once_however_long_the_wait(machine):
    sampler = Sampler(machine).start(recordBufferSize=1)
    machine.clock.advance(86_400)
    state = sampler.call("GetRecordBufferStatus")
    assert (state.overflow, state.totalSize, sampler.decode().recordBufferOverflow) == (1, 1 << 16, 1)


def test_the_third_decoder_leaves_records_until_they_are_acknowledged(machine):
    sampler = Sampler(machine).start(verb="BeginSession_V2")
    machine.clock.advance(0.004)

    def unread():
        return sampler.call("GetRecordBufferStatus_V2", queryNumUnreadBytes=1).numUnreadBytes

    size = unread()
    assert (sampler.decode("_V3", numBytesToRead=size // 2).numBytesConsumed, unread()) == (size // 2, size)
    sampler.call("AcknowledgeRecordBuffer", numBytes=size // 2)
    assert (sampler.triggers(), unread()) == ([1, 2], size // 2)
    sampler.call("SetRecordBufferReadOffset", readOffset=size * 3 // 4)
    sampler.decode("_V3", numBytesToRead=size)
    assert (sampler.triggers(), rules(machine)) == ([1, 2, 4], [])


@pytest.mark.parametrize(
    ("verbs", "result", "rule"),
    [
        ("StartSampling", "INVALID_OBJECT_STATE", "NVPW-SAMPLER-ORDER"),
        ("CpuTrigger", "INVALID_OBJECT_STATE", "NVPW-SAMPLER-ORDER"),
        ("StopSampling StartSampling", "ERROR", "NVPW-SAMPLER-RANGE-UNDECODED"),
        ("EndSession StopSampling", "INVALID_CONTEXT_STATE", "NVPW-NO-SESSION"),
    ],
)
def test_wrong_orders(machine, verbs, result, rule):
    sampler = Sampler(machine).start()
    assert [status(sampler.call(verb)) for verb in verbs.split()][-1] == result
    assert rules(machine) == [rule]


def test_a_config_of_several_passes_never_completes_a_sample(machine):
    sampler = Sampler(machine, [[TIME], ["sm__inst_executed_realtime.sum"]]).start()
    sampler.decode()
    assert rules(machine) == []
    sampler.call("EndSession")
    assert rules(machine) == ["NVPW-SAMPLER-SEVERAL-PASSES"]
    assert (sampler.ask("GetInfo").numCompletedRanges, list(map(math.isnan, sampler.values(0)))) == (0, [False, True])


def test_an_image_from_an_earlier_session_gains_nothing(machine):
    sampler = Sampler(machine)
    for seconds in (0.003, 0.002):
        sampler.start()
        machine.clock.advance(seconds)
        sampler.decode()
        sampler.call("EndSession")
    assert (sampler.triggers(), rules(machine)) == ([1, 2, 3], ["NVPW-SAMPLER-STALE-IMAGE"])


@pytest.mark.parametrize(
    ("preset", "result"), [("no-permission", "INSUFFICIENT_PRIVILEGE"), ("counters-busy", "RESOURCE_UNAVAILABLE")]
)
def test_presets_refuse_the_session(machine, preset, result):
    machine.fault(preset)
    assert (Sampler(machine).begin(), rules(machine)) == (result, [])


def test_the_overflow_preset(machine):
    machine.fault("buffer-overflow")
    assert Sampler(machine).start().decode().recordBufferOverflow
