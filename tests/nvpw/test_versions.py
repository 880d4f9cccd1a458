"""Each version's own catalogs and exports."""

import ctypes
import math

import pytest

from fakeperf import Machine, SettingError
from fakeperf.binding import buffer, texts
from fakeperf.nvpw import client
from tests.nvpw.config.client import Config
from tests.support import FIXTURES, NVPW_NAME, errors, rules, status

TIME, INSTRUCTIONS = "gpu__time_duration.sum", "smsp__inst_executed.sum"
NEW_IN_13 = "dram__bytes_read.sum"


def chips(machine):
    listed = machine.binding().GetSupportedChipNames()
    return texts(listed.ppChipNames, listed.numChipNames)


@pytest.mark.parametrize(
    ("version", "has", "lacks"),
    [
        ("cuda-11.7", {"GK110", "GA102"}, {"GH100", "AD102"}),
        ("perfsdk-2021", {"GK110"}, {"AD102"}),
        ("cuda-12.4", {"GM200", "GH100"}, {"GK110", "GB202"}),
        ("perfsdk-2022.3", {"AD102"}, {"GB202"}),
        ("cuda-13.0", {"GV100", "GB100", "GB202"}, {"GM200"}),
        ("perfsdk-2025", {"GB203"}, {"GP102"}),
        ("all", {"GM200", "GH100", "GB202"}, {"GK110"}),
    ],
)
def test_each_version_lists_its_own_chips(version, has, lacks):
    with Machine(nvpw=version, drop_ins=False) as machine:
        listed = set(chips(machine))
    assert has <= listed
    assert not lacks & listed


@pytest.mark.parametrize("version", ["all", "cuda-12.4", "cuda-11.7"])
def test_a_metric_of_another_version_is_refused_with_a_warning_that_names_it(version):
    with Machine(nvpw=version, drop_ins=False, violations="ignore") as machine:
        nv = machine.binding()
        with client.Evaluator(nv, "GA102") as evaluator:
            ask = nv.unchecked.MetricsEvaluator_GetMetricTypeAndIndex
            answers = {status(ask(pMetricsEvaluator=evaluator.handle, pMetricName=n)) for n in (NEW_IN_13, "no__such")}
        with pytest.raises(SettingError, match=r"known only to cuda-13\.0"):
            machine.pin("draw", "tpc__l1tex_sram_bytes_mem_untagged_data_tram_allocated.sum", 1)
    (warning,) = machine.violations
    assert (answers, warning.rule, warning.severity) == ({"INVALID_ARGUMENT"}, "NVPW-OTHER-VERSION", "warning")
    assert "cuda-13.0" in warning.message


def test_a_gpu_that_came_out_after_the_library_is_unsupported():
    with Machine("rtx5090", nvpw="cuda-12.4", drop_ins=False, violations="ignore") as machine:
        nv = machine.binding()
        _, chip = client.start_vulkan(nv)
        assert not nv.VK_Profiler_IsGpuSupported(deviceIndex=0).isSupported
        sizing = nv.unchecked.VK_MetricsEvaluator_CalculateScratchBufferSize(pChipName=chip)
        handles = {"device": client.DEVICE, "queue": client.QUEUE}
        session = nv.unchecked.VK_Profiler_Queue_BeginSession(maxRangesPerPass=1, **handles)
    assert status(sizing) == status(session) == "UNSUPPORTED_GPU"
    assert set(rules(machine)) == {"NVPW-OTHER-VERSION"}


def test_an_image_reads_the_same_under_every_version():
    with Machine(nvpw="cuda-13.0", drop_ins=False) as machine:
        nv = machine.binding()
        with client.Evaluator(nv, client.start_vulkan(nv)[1]) as evaluator:
            image = client.collect(nv, client.configure(nv, evaluator, [TIME, INSTRUCTIONS]), {"draw": {}})
            written = evaluator.read(image, [TIME, INSTRUCTIONS])
    assert b'"catalog":"cuda-13.0"' in bytes(image)
    for version in ("cuda-11.7", "cuda-12.4"):
        with Machine(nvpw=version, drop_ins=False) as machine, client.Evaluator(machine.binding(), "GA102") as reader:
            assert reader.read(image, [TIME, INSTRUCTIONS]) == written


def test_an_image_of_format_1_is_read_with_the_catalog_of_12_4():
    image = buffer((FIXTURES / "golden/ranges-1.image").read_bytes())
    metrics, tables = ["dram__throughput.avg.pct_of_peak_sustained_elapsed", "lts__t_sector_hit_rate.pct"], []
    for version in ("cuda-12.4", "cuda-13.0"):
        with Machine(nvpw=version, drop_ins=False) as machine, client.Evaluator(machine.binding(), "GA102") as reader:
            tables.append(reader.read(image, metrics))
            if version == "cuda-13.0":
                with machine.expect("NVPW-NOT-COLLECTED"):
                    assert math.isnan(reader.read(image, [NEW_IN_13])["frame"][NEW_IN_13])
    assert tables[0] == tables[1]


@pytest.mark.parametrize(
    ("library", "name", "expected"),
    [("libnvperf_host.so", "NVPW_DCGM_PeriodicSampler_BeginSession", 5), ("libcupti.so", "cuptiActivityEnable", 11)],
)
def test_a_name_that_is_not_emulated_resolves_and_fails_loudly(library, name, expected):
    with Machine(cupti=True, violations="ignore") as machine:
        assert getattr(machine.cdll(library), name)(None) == expected
        assert name not in machine.never_called
    assert errors(machine) == ["LOAD-NOT-EMULATED"]
    assert f"{name} is not emulated" in machine.violations[0].message


def test_the_drop_in_has_the_names_that_are_not_emulated(machine):
    assert ctypes.CDLL(NVPW_NAME).NVPW_CUDA_Profiler_BeginPass(None) != 0
    assert errors(machine) == ["LOAD-NOT-EMULATED"]


@pytest.mark.parametrize(("version", "found"), [("cuda-12.4", False), ("cuda-13.0", True)])
def test_cuptis_names_follow_the_version(version, found):
    with Machine(nvpw=version, cupti=True, drop_ins=False) as machine:
        assert hasattr(machine.cdll("libcupti.so"), "cuptiPmSamplingEnable") == found


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("cuda-11.7", (0, "SUCCESS", "SUCCESS")),
        ("cuda-12.4", (1, "ERROR", "SUCCESS")),
        ("cuda-13.0", (1, "ERROR", "ERROR")),
    ],
)
def test_empty_configs_pass_limits_and_unknown_names_are_answered_as_each_wheel_does(version, expected):
    with Machine(nvpw=version, drop_ins=False, violations="ignore") as machine:
        nv = machine.binding().unchecked
        with client.Evaluator(nv, "GA102") as evaluator:
            many = evaluator.raw_counters(["sm__throughput.avg.pct_of_peak_sustained_elapsed"])
        config = Config(nv)
        empty, _, past_the_limit = config.passes(), config.begin(limit=1), config.add(many)
        builder = nv.CounterDataBuilder_Create(pChipName="GA102").pCounterDataBuilder
        unknown = nv.CounterDataBuilder_AddMetrics(pCounterDataBuilder=builder, **client.raw_requests(nv, ["no"]))
    assert (empty, past_the_limit, status(unknown)) == expected


def test_cudas_load_driver_makes_the_gpus_known(machine, nv):
    nv.InitializeTarget()
    assert (status(nv.CUDA_LoadDriver()), nv.GetDeviceCount().numDevices, rules(machine)) == ("SUCCESS", 1, [])


@pytest.mark.parametrize(("version", "size", "locked"), [("all", 32, 4), ("all", 28, 1), ("cuda-12.4", 28, 1)])
def test_a_lock_has_the_status_that_the_clients_header_knows(version, size, locked):
    with Machine(nvpw=version, drop_ins=False) as machine:
        nv = machine.binding()
        client.start_vulkan(nv)
        nv.Device_SetClockSetting(clockSetting=2)
        assert nv.Device_GetClockStatus(structSize=size).clockStatus == locked
        nv.Device_SetClockSetting(clockSetting=1)


def test_vulkan_sc_profiles_as_vulkan_does(machine):
    nv, queue, commands = machine.binding(), {"queue": client.QUEUE}, {"commandBuffer": client.COMMAND_BUFFER}

    def call(verb, **fields):
        return getattr(nv, f"VKSC_Profiler_{verb}")(**fields)

    machine.work("draw", instructions=123)
    nv.InitializeTarget()
    nv.VKSC_LoadDriver(instance=client.INSTANCE)
    index = nv.VKSC_Device_GetDeviceIndex(instance=client.INSTANCE, physicalDevice=client.PHYSICAL_DEVICE).deviceIndex
    assert call("IsGpuSupported", deviceIndex=index).isSupported
    assert call("GetDeviceObjectReservation", numTraceBuffers=2).fenceCount == 2
    for kind in ("Instance", "Device"):
        assert call(f"GetRequired{kind}Extensions", apiVersion=1 << 22 | 2 << 12).isOfficiallySupportedVersion
    made = nv.VKSC_RawCounterConfig_Create(pChipName="GA102", activityKind=1)
    nv.RawCounterConfig_Destroy(pRawCounterConfig=made.pRawCounterConfig)
    with client.Evaluator(nv, "GA102", "VKSC") as evaluator:
        config, prefix, _ = client.configure(nv, evaluator, [INSTRUCTIONS])
        image = client.new_image(nv, prefix, "VKSC")
        sizes = {
            "traceBufferSize": call("CalcTraceBufferSize", maxRangesPerPass=2, avgRangeNameLength=9).traceBufferSize,
            "perfmonBufferGpuSize": call("CalcPerfmonBufferSize", maxRangesPerPass=2).perfmonBufferGpuSize,
        }
        call("Queue_BeginSession", device=client.DEVICE, numTraceBuffers=1, **sizes, **queue)
        levels = {"minNestingLevel": 1, "targetNestingLevel": 1, "numNestingLevels": 1}
        call("Queue_SetConfig", pConfig=config, configSize=len(config), **levels, **queue)
        call("Queue_InitializeRangeCommands", **queue)
        call("Queue_BeginPass", **queue)
        for kind, name in (("Graphics", "draw"), ("Compute", "dispatch")):
            call(f"CommandBuffer_PushRange{kind}", pRangeName=name, **commands)
            call(f"CommandBuffer_PopRange{kind}", **commands)
        in_pass = nv.unchecked.VKSC_Profiler_Queue_InitializeRangeCommands(**queue)
        call("Queue_EndPass", **queue)
        assert not call("Queue_ServicePendingGpuOperations", numOperations=2, **queue).timeoutExpired
        call("Queue_DecodeCounters", **image, **queue)
        call("Queue_ClearConfig", **queue)
        call("Queue_EndSession", **queue)
        table = evaluator.read(image["pCounterDataImage"], [INSTRUCTIONS])
    assert (list(table), table["draw"][INSTRUCTIONS]) == (["draw", "dispatch"], 123)
    assert (status(in_pass), rules(machine)) == ("INVALID_OBJECT_STATE", ["NVPW-BAD-VALUE"])
