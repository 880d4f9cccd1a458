import ctypes

import pytest

from fakeperf.binding import buffer
from fakeperf.gpa import Status
from tests.gpa.client import HARDWARE_COUNTERS, OUT
from tests.support import rules


@pytest.fixture(params=["3.7", "3.17", "4.3"])
def library(request, make_client):
    return make_client(request.param, "counters", device="none")


def opening(library, flags=0, vendor=0x1002, device=0x73BF, revision=0xC1):
    card = library.binding.struct(
        "GpaCounterContextHardwareInfo", vendor_id=vendor, device_id=device, revision_id=revision
    )
    return (3, 0, card, flags, OUT) if library.dialect.major >= 4 else (5, card, flags, 1, OUT)


def named(library, name):
    return library.binding.struct("GpaCounterParam", is_derived_counter=1, derived_counter_name=name)


def numbers(*values):
    return (ctypes.c_uint32 * len(values))(*values)


def test_the_table_keeps_a_mismatched_version(library):
    assert library.GetVersion(OUT, OUT, OUT, OUT)[0] == library.dialect.major
    library.GetFuncTable(table := (ctypes.c_uint64 * 18)(3 | 144 << 32))
    assert all(table)
    assert library.status("GetFuncTable", old := numbers(2, 144)) == Status.LIB_LOAD_MAJOR_VERSION_MISMATCH
    assert list(old) == [2, 144]


def test_unknown_cards_are_an_ordinary_no(library):
    for card in ({"vendor": 0x10DE}, {"device": 0x1234}, {"revision": 0x77}):
        assert library.status("OpenCounterContext", *opening(library, **card)) == Status.HARDWARE_NOT_SUPPORTED
    library.CloseCounterContext(library.OpenCounterContext(*opening(library, revision=0xFFFFFFFF)))
    library.machine.close()
    assert rules(library.machine) == []


def test_queries(library):
    context = library.OpenCounterContext(*opening(library))
    assert library.GetNumCounters(context, OUT) == {"3.7": 137, "3.17": 143, "4.3": 145}[library.dialect.version]
    properties = ("Name", "Group", "DataType", "UsageType", "SampleType", "Description", "Uuid")
    *facts, description, uuid = (getattr(library, f"GetCounter{what}")(context, 0, OUT) for what in properties)
    assert facts == ["GPUTime", "Timing", 0, 7, library.dialect.version != "3.7"]
    assert description.endswith("in nanoseconds.")
    assert bytes(uuid)[:4] == bytes.fromhex("f238d3cb")
    assert library.status("GetCounterName", context, 9999, OUT) == Status.COUNTER_NOT_FOUND
    assert library.GetCounterGroup(context, 9999, OUT) is None
    assert set(rules(library.machine)) == {"GPA-COUNTER-INDEX"}


def test_from_a_counter_to_its_events_passes_and_value(library):
    types, context = library.binding.type, library.OpenCounterContext(*opening(library, HARDWARE_COUNTERS))
    busy = library.GetCounterIndex(context, named(library, "GPUBusy"), OUT)
    info = types("GpaCounterInfo").from_address(library.GetCounterInfo(context, busy, OUT))
    derived = types("GpaDerivedCounterInfo").from_address(info.gpa_derived_counter)
    events = (types("GpaHwCounter") * derived.gpa_hw_counter_count).from_address(derived.gpa_hw_counters)
    assert [(event.gpa_hw_block, event.gpa_hw_block_event_id) for event in events] == [(0, 24), (0, 0)]
    queries = (library.binding.struct("GpaCounterParam", gpa_hw_counter=event) for event in events)
    raw = [library.GetCounterIndex(context, query, OUT) for query in queries]
    assert library.GetCounterName(context, raw[0], OUT) == "CPF_PERF_SEL_CPF_STAT_BUSY"

    chosen = numbers(0, busy)
    assert (
        library.GetPassCount(context, chosen, 2, OUT) == library.GetCountersByPass(context, 2, chosen, OUT, 0, 0) == 2
    )
    library.GetCountersByPass(context, 2, chosen, numbers(2), sizes := numbers(0, 0), None)
    first = library.binding.struct("GpaPassCounter", counter_count=2, counter_indices=(indices := numbers(0, 0)))
    library.GetCountersByPass(context, 2, chosen, numbers(1), sizes, first)
    assert (list(sizes), list(indices)) == ([2, 1], raw)
    assert library.ComputeDerivedCounterResult(context, busy, (ctypes.c_uint64 * 2)(30, 120), 2, OUT) == 25
    assert rules(library.machine) == []


def test_mistakes(library):
    context = library.OpenCounterContext(*opening(library))
    assert library.GetPassCount(context, numbers(4, 4, 0), 3, OUT) == 0
    assert library.status("GetPassCount", context, numbers(0), 2**32 - 1, OUT) == Status.INVALID_PARAMETER
    assert library.status("GetCountersByPass", context, 1, numbers(0), numbers(2**32 - 1), OUT, 0) < 0
    assert library.status("ComputeDerivedCounterResult", context, 0, buffer(16), 2, OUT) == Status.FAILED
    library.CloseCounterContext(context)
    assert library.status("GetNumCounters", context, OUT) == Status.CONTEXT_NOT_OPEN
    assert rules(library.machine) == [
        "GPA-COUNTER-LISTED-TWICE", "ARG-TOO-LARGE", "GPA-PASS-INDEX", "GPA-RAW-RESULT-COUNT", "HANDLE-DESTROYED",
    ]  # fmt: skip


def test_version_4_knows_about_streaming_but_computes_none(make_client):
    library = make_client("4.3", "counters")
    struct, context = library.binding.struct, library.OpenCounterContext(*opening(library))
    for api, device, types in [(3, 0x73BF, 1), (1, 0x73BF, 7), (1, 0x73DF, 5)]:
        card = struct("GpaSupportedSampleTypeInfo", vendor_id=0x1002, device_id=device, revision_id=0xC1)
        assert library.GetSupportedSampleTypes(api, card, OUT) == types
    data = struct(
        "GpaSpmData", number_of_timestamps=1, number_of_spm_counter_info=1, number_of_counter_data=1,
        timestamps=buffer(8), spm_counter_info=buffer(16), counter_data_16bit=buffer(2),
    )  # fmt: skip
    for data.number_of_bytes_per_counter_data, status in [(3, Status.INVALID_PARAMETER), (2, Status.API_NOT_SUPPORTED)]:
        assert library.status("ComputeDerivedSpmCounterResults", context, data, 1, numbers(0), OUT) == status
