"""Which GPU a handle is on, and which context a thread means."""

import ctypes
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from textwrap import dedent

import pytest

from fakeperf import Machine, SettingError
from fakeperf.binding import buffer, text
from fakeperf.contract.cases.nvpw_target import new_cupti_image
from fakeperf.nvpw import client
from tests.driver.renderer import TIME, Queue, device_handle, list_devices
from tests.support import CUDA_DROP_INS, ROOT, only_linux, rules

CHIPS = ["GA102", "AD102"]


@pytest.fixture
def machine():
    with Machine(["rtx3090", "rtx4090"], cupti=True, violations="ignore", drop_ins=False) as made:
        yield made


def profile(queue):
    with queue.session():
        queue.run((0x5000 if queue.api == "VK" else None, ["frame"]))
    return list(queue.instructions())


def test_each_vulkan_instance_lists_the_gpus_from_the_first(machine):
    list_devices(machine, "VK")
    ask = machine.binding().VK_Device_GetDeviceIndex
    assert [ask(instance=9, physicalDevice=handle).deviceIndex for handle in (0xA, 0xB, 0xA, 0xC)] == [0, 1, 0, 0]


def test_gpa_finds_the_first_card_through_each_instance():
    with Machine(["rx6800xt", "rx7900xtx"], drop_ins=False) as machine:
        gpa, names = machine.binding("libGPUPerfAPIVK.so"), []
        gpa.GpaInitialize(0)
        for handles in ((1, 2, 3), (1, 4, 5), (6, 7, 8)):
            gpa.GpaOpenContext((ctypes.c_void_p * 3)(*handles), 0, context := ctypes.c_void_p())
            gpa.GpaGetDeviceName(context.value, name := ctypes.c_char_p())
            gpa.GpaCloseContext(context.value)
            names.append(name.value)
        gpa.GpaDestroy()
    assert names[0] == names[2] != names[1]


@pytest.mark.parametrize("api", ["VK", "D3D12", "D3D11", "OpenGL", "EGL"])
def test_with_no_device_asked_about_the_config_shows_the_gpu(machine, api):
    list_devices(machine, api, count=0)
    assert (profile(Queue(machine, api, chip="AD102")), rules(machine)) == (["frame"], [])


@pytest.mark.parametrize("api", ["VK", "D3D12", "OpenGL"])
def test_a_config_for_another_gpu_than_the_client_was_told_of_is_an_error(machine, api):
    list_devices(machine, api)
    with Queue(machine, api, chip="AD102").session():
        assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-WRONG-CHIP", "error")]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_direct3d_queues_find_their_gpus_though_both_begin_before_any_config(machine, order):
    chips = list_devices(machine, "D3D12", 2)
    queues = [Queue(machine, "D3D12", handle=0x4000 + gpu, chip=chips[gpu]) for gpu in order]
    for step in (Queue.begin_session, Queue.set_config, lambda q: q.run((None, ["a"])), lambda q: q.call("EndSession")):
        for queue in queues:
            step(queue)
    assert ([list(queue.instructions()) for queue in queues], rules(machine)) == ([["a"], ["a"]], [])


def test_two_sessions_whose_configs_name_one_gpu_are_an_error(machine):
    list_devices(machine, "D3D12", 2)
    first, second = (Queue(machine, "D3D12", handle=handle, chip="GA102") for handle in (1, 2))
    with first.session(), second.session():
        assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-SESSION-ALREADY-OPEN", "error")]


def test_a_queue_that_changes_its_chip_between_sessions_is_a_warning(machine):
    for chip in list_devices(machine, "D3D12", 2):
        profile(Queue(machine, "D3D12", chip=chip))
    [violation] = machine.violations
    assert (violation.rule, violation.severity, "fakeperf_place" in violation.message) == (
        "NVPW-WRONG-CHIP",
        "warning",
        True,
    )


@pytest.mark.parametrize("api", ["VK", "D3D12"])
def test_a_stated_device_has_that_index(machine, api):
    machine.place(device_handle(0), "rtx4090")
    assert list_devices(machine, api, 2) == CHIPS[::-1]


def test_a_stated_queue_stays_where_it_was_put(machine):
    list_devices(machine, "D3D12", 2)
    machine.binding("libfakeperf.so").fakeperf_place(client.QUEUE, 1)
    with Queue(machine, "D3D12", chip="GA102").session():
        assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-WRONG-CHIP", "error")]


def test_a_device_stated_to_be_another_vendors_is_unsupported():
    with Machine(drop_ins=False) as machine:
        machine.place(0x2000, "rx6800xt")
        list_devices(machine, "VK", count=0)
        asked = machine.binding().unchecked.VK_Device_GetDeviceIndex(physicalDevice=0x2000)
        assert asked.status == "NVPA_STATUS_UNSUPPORTED_GPU"


def test_placing_needs_a_gpu_of_the_machine(machine):
    with pytest.raises(SettingError, match='the nearest is "rtx4090"'):
        machine.place(1, "rtx4080")
    assert machine.binding("libfakeperf.so").unchecked.fakeperf_place(1, 2) == "FAKEPERF_BAD_ARGUMENT"
    assert rules(machine) == ["SCENARIO-BAD-SETTING"]


class Cuda:
    """A client of one GPU, which it knows by its chip."""

    def __init__(self, machine, chip, ctx=0):
        self.nv, self.lib, self.chip, self.ctx = machine.binding(), machine.binding("libcupti.so"), chip, ctx
        self.lib.cuptiProfilerInitialize()
        with client.Evaluator(self.nv, chip, "CUDA") as evaluator:
            self.config, prefix, _ = client.configure(self.nv, evaluator, [TIME])
        self.image = new_cupti_image(self.lib, prefix)

    def begin(self):
        room = {"maxRangesPerPass": 4, "maxLaunchesPerPass": 4}
        self.lib.cuptiProfilerBeginSession(ctx=self.ctx, range=2, replayMode=3, **room, **self.image)
        levels = {"minNestingLevel": 1, "targetNestingLevel": 1, "numNestingLevels": 1}
        self.lib.cuptiProfilerSetConfig(ctx=self.ctx, pConfig=self.config, configSize=len(self.config), **levels)

    def measure(self, name):
        self.lib.cuptiProfilerBeginPass(ctx=self.ctx)
        self.lib.cuptiProfilerPushRange(ctx=self.ctx, pRangeName=name)
        self.lib.cuptiProfilerPopRange(ctx=self.ctx)
        self.lib.cuptiProfilerEndPass(ctx=self.ctx)

    def end(self):
        self.lib.cuptiProfilerEndSession(ctx=self.ctx)
        return client.range_paths(self.nv, self.image["pCounterDataImage"])

    def profile(self):
        self.begin()
        self.measure("kernel")
        return self.end()


@pytest.mark.parametrize("contexts", [(0, 0), (0x7000, 0x8000)])
@pytest.mark.parametrize("chips", [("AD102", "GA102"), ("GA102", "GA102"), ("AD102", "AD102")])
def test_the_image_shows_a_cuda_contexts_gpu(machine, chips, contexts):
    paths = [Cuda(machine, chip, ctx).profile() for chip, ctx in zip(chips, contexts, strict=True)]
    assert (paths, rules(machine)) == ([["kernel"]] * 2, [])


def test_availability_from_a_guessed_gpu_suits_the_chip_that_the_client_meant(machine):
    cuda = Cuda(machine, "AD102", 0x7000)
    ask = cuda.lib.cuptiProfilerGetCounterAvailability
    image = buffer(ask(ctx=0x7000).counterAvailabilityImageSize)
    ask(ctx=0x7000, pCounterAvailabilityImage=image, counterAvailabilityImageSize=len(image))
    size = cuda.nv.unchecked.CUDA_MetricsEvaluator_CalculateScratchBufferSize
    statuses = [size(pChipName=chip, pCounterAvailabilityImage=image).status for chip in ("AD102", "TU104")]
    assert (statuses, rules(machine)) == (["NVPA_STATUS_SUCCESS", "NVPA_STATUS_INVALID_ARGUMENT"], ["NVPW-WRONG-CHIP"])


def test_the_only_device_asked_about_is_the_one_whose_faults_strike():
    with Machine(["a100", "a100"], cupti=True, drop_ins=False, violations="ignore") as machine:
        machine.fault("no-permission", device=0)
        cuda = Cuda(machine, "GA100", 0x7000)
        assert text(cuda.nv.Device_GetNames(deviceIndex=1).pChipName) == "GA100"
        assert cuda.profile() == ["kernel"]


def two_threads(machine, named):
    """Each begins a session, and then runs a pass with a null ctx."""
    clients = [Cuda(machine, "GA100", ctx * named) for ctx in (0x7000, 0x8000)]
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        pairs = list(zip((first, second), clients, ("left", "right"), strict=True))
        for thread, cuda, _ in pairs:
            thread.submit(cuda.begin).result()
            cuda.ctx = 0
        for thread, cuda, name in pairs:
            thread.submit(cuda.measure, name).result()
        return [thread.submit(cuda.end).result() for thread, cuda, _ in pairs]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("in_child", [False, pytest.param(True, marks=only_linux(CUDA_DROP_INS))])
def test_a_null_context_is_the_calling_threads(named, in_child):
    script = f"""
        import ctypes, types
        from fakeperf import Binding
        from fakeperf.cupti.tables import CUPTI_TABLE
        from fakeperf.nvpw.tables import nvpw_abi
        from tests.driver.test_placement import two_threads
        def binding(name="libnvperf_host.so"):
            return Binding(ctypes.CDLL(name), CUPTI_TABLE.merged if "cupti" in name else nvpw_abi())
        print(two_threads(types.SimpleNamespace(binding=binding), {named}))
    """
    with Machine(["a100", "a100"], cupti=True, violations="ignore", drop_ins=False) as machine:
        if in_child:
            paths = machine.run(
                [sys.executable, "-c", dedent(script)], cwd=ROOT, stdout=subprocess.PIPE, text=True
            ).stdout.strip()
        else:
            paths = str(two_threads(machine, named))
        assert (paths, set(rules(machine))) == ("[['left'], ['right']]", {"CUPTI-CONTEXT-UNSET"} if named else set())


def test_one_thread_with_two_null_sessions_is_warned_that_its_context_is_a_guess(machine):
    clients = [Cuda(machine, chip) for chip in CHIPS]
    for step in (Cuda.begin, Cuda.end):
        for cuda in clients:
            step(cuda)
    machine.close()
    assert [(v.rule, v.severity) for v in machine.violations] == [("NVPW-SESSION-ALREADY-OPEN", "warning")]
