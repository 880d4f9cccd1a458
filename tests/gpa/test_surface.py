"""A correct client's use of every function, in every spelling."""

import ctypes
import uuid

import pytest

from fakeperf import Machine
from fakeperf.binding import buffer, text
from fakeperf.core.errors import SettingError
from fakeperf.gpa import Status
from tests.gpa.client import HARDWARE_COUNTERS, OUT, SECONDARY, Client
from tests.support import rules

TABLES = {"3.7": (3, 392), "3.17": (3, 400), "4.3": (4, 584)}


def table(major, size):
    return (ctypes.c_uint64 * 80)(major | size << 32)


def header(made):
    return divmod(made[0], 2**32)[::-1]


@pytest.mark.parametrize("api", ["vk", "gl", "dx11", "dx12"])
def test_a_session_of_several_passes(spelling, api):
    gpa = spelling(api).open()
    session = gpa.session("GPUBusy", "gputime")
    assert gpa.GetPassCount(session, OUT) == 2
    gpa.BeginSession(session)
    for index in range(2):
        gpa.commands(session, 7, 3, pass_=index, end=True)
        gpa.IsPassComplete(session, index)
    gpa.EndSession(session)
    gpa.IsSessionComplete(session)
    assert gpa.GetSampleCount(session, OUT) == 2
    assert gpa.read(session, 3) == {name: gpa.machine.expected(3, name) for name in ("GPUBusy", "GPUTime")}
    gpa.DeleteSession(session)
    gpa.close()
    gpa.machine.close()
    assert rules(gpa.machine) == []


def test_function_table_negotiation(spelling):
    gpa = spelling()
    major, size = offered = TABLES[gpa.dialect.version]
    assert gpa.GetVersion(OUT, OUT, OUT, OUT) == [*map(int, gpa.dialect.version.split(".")), 0, 0]
    for asked, status, filled in [
        ((major, 48), Status.OK, 5),
        ((major, 392), Status.OK, 48),
        ((2, size), Status.LIB_LOAD_MAJOR_VERSION_MISMATCH, 0),
        ((major, size + 8), Status.LIB_LOAD_MINOR_VERSION_MISMATCH, 0),
    ]:
        assert gpa.status("GetFuncTable", made := table(*asked)) == status
        assert (header(made), sum(map(bool, made[1:]))) == (offered, filled)
    gpa.GetFuncTable(made := table(*offered))
    assert made[3] == ctypes.cast(gpa.library[gpa.names["Initialize"]], ctypes.c_void_p).value
    assert rules(gpa.machine) == []


def test_the_device(spelling):
    gpa = spelling().open()
    assert gpa.GetDeviceAndRevisionId(gpa.context, OUT, OUT) == [0x73BF, 0xC1]
    assert gpa.GetDeviceName(gpa.context, OUT) == "AMD Radeon RX 6800 XT"
    assert gpa.GetSupportedSampleTypes(gpa.context, OUT) == (0 if gpa.dialect.version == "3.17" else 1)
    if "GetDeviceGeneration" in gpa.names:
        assert gpa.GetDeviceGeneration(gpa.context, OUT) == 8


@pytest.mark.parametrize(
    ("version", "profiled"),
    [
        ("3.7", ["rx480", "vega64", "rx5700xt", "rx6800xt"]),
        ("3.17", ["rx480", "vega64", "rx5700xt", "rx6800xt", "rx7900xtx"]),
        ("4.3", ["rx5700xt", "rx6800xt", "rx7900xtx", "rx9070xt"]),
    ],
)
def test_each_version_profiles_its_own_generations(make_client, version, profiled):
    for device in ["rtx3090", "rx480", "vega64", "rx5700xt", "rx6800xt", "rx7900xtx", "rx9070xt"]:
        gpa = make_client(version, device=device)
        gpa.Initialize(0)
        expected = Status.OK if device in profiled else Status.HARDWARE_NOT_SUPPORTED
        assert (gpa.status("OpenContext", gpa.device(), 0, OUT), rules(gpa.machine)) == (expected, [])


def test_counter_queries(spelling):
    gpa = spelling().open()
    owner = gpa.owner(gpa.session())
    assert gpa.GetNumCounters(owner, OUT) == {"3.7": 137, "3.17": 143, "4.3": 145}[gpa.dialect.version]
    index = gpa.GetCounterIndex(owner, "gpubusy", OUT)
    facts = [getattr(gpa, f"GetCounter{what}")(owner, index, OUT) for what in ("Name", "Group", "Description")]
    assert facts == ["GPUBusy", "Timing", "GPU busy, as a percentage."]
    assert gpa.GetDataTypeAsStr(gpa.GetCounterDataType(owner, index, OUT), OUT) == "gpa_float64"
    assert gpa.GetUsageTypeAsStr(gpa.GetCounterUsageType(owner, index, OUT), OUT) == "percentage"
    assert gpa.GetCounterSampleType(owner, index, OUT) == (gpa.dialect.version != "3.7")
    made = gpa.GetCounterUuid(owner, 0, OUT)
    *numbers, tail = (getattr(made, name) for name, _ in made._fields_)
    declared = uuid.UUID("cbd338f2-de6c-7b14-92ad-ba724ca2e501")
    assert (tuple(numbers), bytes(tail)) == (declared.fields[:3], declared.bytes[8:])


def test_an_unknown_name_is_an_ordinary_no_and_its_second_lookup_writes_a_marker(gpa):
    index, seen = ctypes.c_uint32(7), []
    for _ in range(2):
        assert gpa.status("GetCounterIndex", gpa.context, "NoSuchCounter", index) == Status.COUNTER_NOT_FOUND
        seen.append(index.value)
    assert (seen, rules(gpa.machine)) == ([7, 0xFFFFFFFF], [])


def test_hardware_counters_follow_the_public_ones(make_client):
    gpa = make_client().open(HARDWARE_COUNTERS)
    assert gpa.GetNumCounters(gpa.context, OUT) == 3830
    assert gpa.GetCounterName(gpa.context, 143, OUT) == "CPF_PERF_SEL_ALWAYS_COUNT"


def test_choosing_counters(spelling):
    gpa = spelling().open()
    session = gpa.session()
    for index in (9, 0, 5):
        gpa.EnableCounter(session, index)
    gpa.DisableCounter(session, 9)
    assert [gpa.GetEnabledIndex(session, number, OUT) for number in range(2)] == [0, 5]
    gpa.DisableCounterByName(session, "GPUTime")
    assert [gpa.status("IsCounterEnabled", session, index) for index in (0, 5)] == [Status.COUNTER_NOT_FOUND, Status.OK]
    gpa.EnableAllCounters(session)
    assert gpa.GetPassCount(session, OUT) == {"3.7": 24, "3.17": 27, "4.3": 28}[gpa.dialect.version]
    gpa.DisableAllCounters(session)
    assert (gpa.GetNumEnabledCounters(session, OUT), gpa.GetPassCount(session, OUT)) == (0, 0)
    assert rules(gpa.machine) == []


def test_continued_and_copied_samples(spelling):
    gpa = spelling().open()
    session = gpa.running()
    first, second, last = (gpa.commands(session) for _ in range(3))
    gpa.BeginSample(1, first)
    gpa.EndCommandList(first)
    gpa.ContinueSampleOnCommandList(1, second)
    gpa.ContinueSampleOnCommandList(1, last)
    gpa.EndCommandList(second)
    gpa.EndSample(last)
    secondary = gpa.commands(session, 2, type_=SECONDARY, end=True)
    gpa.CopySecondarySamples(secondary, last, 1, (ctypes.c_uint32 * 1)(12))
    gpa.EndCommandList(last)
    gpa.EndSession(session)
    assert (gpa.GetSampleCount(session, OUT), gpa.GetSampleId(session, 0, OUT)) == (3, 12)
    assert gpa.status("GetSampleId", session, 1, OUT) == Status.SAMPLE_NOT_FOUND
    assert [gpa.read(session, id_)["GPUBusy"] for id_ in (1, 12)] == [
        gpa.machine.expected(i, "GPUBusy") for i in (1, 12)
    ]
    assert rules(gpa.machine) == []


def test_statuses_as_text(spelling):
    gpa = spelling()
    texts = [text(getattr(gpa.binding, gpa.names["GetStatusAsStr"])(status)) for status in (0, -1, 77, -77)]
    assert texts == [
        "GPA Status: Ok.",
        "GPA Error: Null Pointer.",
        "GPA Status: Unknown Status.",
        "GPA Error: Unknown Error.",
    ]


def test_the_logging_callback(spelling):
    gpa = spelling().open()
    session = gpa.session()
    messages = gpa.log(0xFF)
    assert gpa.status("EnableCounterByName", session, "Nö") == Status.COUNTER_NOT_FOUND
    assert [kind for kind, _ in messages] == [2, 4, 1, 4]
    assert messages[2][1].endswith("EnableCounterByName failed for Nö: Counter Not Found.")
    messages = gpa.log(1)
    assert (gpa.status("GetPassCount", session, None), messages) == (Status.NULL_POINTER, [])
    gpa.close()
    gpa.status("CloseContext", None)
    assert len(messages) == (gpa.dialect.version == "3.7")


def test_a_callback_may_call_the_library(gpa):
    depths = []

    @ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)
    def callback(kind, message):
        depths.append(gpa.status("DeleteSession", None))

    gpa.RegisterLoggingCallback(1, callback)
    assert gpa.status("DeleteSession", None) == Status.NULL_POINTER
    assert set(depths) == {Status.NULL_POINTER}


def test_version_4_checks_handles_before_outputs(make_client):
    for version, status in [("3.17", Status.NULL_POINTER), ("4.3", Status.CONTEXT_NOT_FOUND)]:
        assert make_client(version).open().status("GetDeviceName", 0xBADF00D, None) == status


def test_device_limits(make_client):
    gpa = make_client("4.3").open()
    limits = [getattr(gpa, f"GetDeviceMax{what}")(gpa.context, OUT) for what in ("WaveSlots", "Vgprs", "LdsBytes")]
    assert limits == [2304, 144 * 1024, 72 * 65536]
    assert gpa.status("UpdateDeviceInformation", gpa.context, 0, 1, 1, 1) == Status.INVALID_PARAMETER
    gpa.UpdateDeviceInformation(gpa.context, 2, 40, 80, 16)
    assert gpa.GetDeviceMaxWaveSlots(gpa.context, OUT) == 1280


def test_abort_frees_the_context_and_reset_lets_a_session_run_again(make_client):
    gpa = make_client("4.3").open()
    session = gpa.running(passes=2)
    assert gpa.status("AbortSession", session) == Status.NOT_ENOUGH_PASSES
    gpa.ResetSession(session)
    assert gpa.GetNumEnabledCounters(session, OUT) == 0
    gpa.EnableCounterByName(session, "GPUTime")
    gpa.BeginSession(session)
    gpa.commands(session, 1, end=True)
    gpa.AbortSession(session)
    assert (list(gpa.read(session)), rules(gpa.machine)) == (["GPUTime"], [])


@pytest.mark.parametrize(("type_", "prefix"), [(1, "Spm"), (2, "Sqtt"), (3, "SqttSpm")])
def test_traces_keep_their_order_and_have_no_data(make_client, type_, prefix):
    gpa = make_client("4.3", "dx12").open()
    session, native = gpa.CreateSession(gpa.context, type_, OUT), gpa.native()[0]
    if "Spm" in prefix:
        gpa.EnableCounterByName(session, "GPUBusy")
        gpa.SpmSetSampleInterval(session, 4096)
        gpa.SpmSetDuration(session, 1000)
        assert gpa.status("SpmCalculateDerivedCounters", session, buffer(40), 1, OUT) == Status.API_NOT_SUPPORTED
    if "Sqtt" in prefix:
        gpa.SqttSetInstructionMask(session, 0x7FFFFFFF)
        gpa.SqttSetComputeUnitId(session, 3)
        assert (gpa.SqttGetInstructionMask(session, OUT), gpa.SqttGetComputeUnitId(session, OUT)) == (0x7FFFFFFF, 3)
    gpa.BeginSession(session)
    for call in ("Begin", "End"):
        getattr(gpa, prefix + call)(session, native)
    gpa.EndSession(session)
    reader = prefix.removesuffix("Spm") or "Spm"
    assert gpa.status(f"{reader}GetSampleResultSize", session, OUT) == Status.API_NOT_SUPPORTED
    assert gpa.status(f"{reader}GetSampleResult", session, 8, buffer(8)) == Status.API_NOT_SUPPORTED
    assert rules(gpa.machine) == []
    assert gpa.status(f"{prefix}End", session, native) == Status.NOT_ENABLED
    assert gpa.status(f"{prefix}Begin", gpa.session(), native) == Status.INCOMPATIBLE_SAMPLE_TYPES
    assert rules(gpa.machine) == ["GPA-TRACE-ORDER", "GPA-SESSION-TYPE"]


def test_only_directx_12_of_version_4_traces(make_client):
    for gpa in (make_client("4.3", "vk").open(), make_client("3.17", "dx12").open()):
        assert gpa.status("CreateSession", gpa.context, 2, OUT) == Status.INCOMPATIBLE_SAMPLE_TYPES


def test_each_graphics_api_is_a_library_of_its_own(gpa):
    opengl = Client(gpa.machine, "gl").open()
    assert opengl.status("CloseContext", gpa.context) == Status.CONTEXT_NOT_FOUND
    assert rules(gpa.machine) == ["HANDLE-WRONG-KIND"]


def test_an_unknown_version_is_named():
    with pytest.raises(SettingError, match=r'unknown GPA version "3\.18"'):
        Machine(gpa="3.18")
