"""What was recorded and submitted is a range's work."""

import ctypes
import subprocess

import pytest

from fakeperf.nvpw import client
from tests.nvpw.profiler.rig import TIME
from tests.nvpw.sampler.test_mini_trace import WORD, Tracer
from tests.support import rules
from tests.vulkan.driver import COUNTS, Device, Profiler, words
from tests.vulkan.system import need_programs

DRAWS, VERTICES, DISPATCHES, BLOCKS, THREADS = COUNTS


def calling(device, function, *arguments):
    """Records a command, with 0 for the arguments that are left out."""
    zeros = [0] * (len(device.vk.abi.signature(function).arguments) - 1 - len(arguments))
    return lambda commands: getattr(device.vk, function)(commands, *arguments, *zeros)


def test_each_kind_of_draw_counts_its_vertices(machine, device):
    several, indexed = (ctypes.c_uint32 * 4)(0, 3, 0, 9), (ctypes.c_uint32 * 6)(0, 6, 0, 0, 12, 0)
    frame = {
        "plain": calling(device, "vkCmdDraw", 7, 3),
        "indexed": calling(device, "vkCmdDrawIndexed", 2**31, 1000),
        "nothing": calling(device, "vkCmdDraw", 3, 0),
        "several": calling(device, "vkCmdDrawMultiEXT", 2, several, 2, 0, 8),
        "several indexed": calling(device, "vkCmdDrawMultiIndexedEXT", 2, indexed, 1, 0, 12),
    }
    counts = Profiler(device, [DRAWS, VERTICES]).profile_frame(frame)
    assert (list(counts.values()), rules(machine)) == ([[1, 21], [1, 2**31 * 1000], [1, 0], [2, 24], [2, 18]], [])


@pytest.mark.parametrize("function", ["vkCmdDispatchBase", "vkCmdDispatchBaseKHR"])
def test_dispatches_add_up_with_their_own_workgroup_sizes(machine, device, function):
    def dispatches(commands):
        device.dispatch(commands, 5, threads=33)
        device.dispatch(commands, 0)
        calling(device, function, 9, 9, 9, 2, 3, 1)(commands)

    metrics = [*COUNTS, "tpc__warps_launched_shader_cs.sum"]
    assert Profiler(device, metrics).profile_frame({"a": dispatches}) == {"a": [0, 0, 2, 11, 5 * 33 + 6 * 64, 22]}


@pytest.mark.parametrize("target", ["vulkan1.0", "vulkan1.3"])
@pytest.mark.parametrize(
    ("layout", "constants", "threads"),
    [("local_size_x = 8, local_size_y = 5", {}, 40), ("local_size_x_id = 7, local_size_z = 2", {3: 9, 7: 21}, 42)],
)
def test_the_workgroup_size_of_a_compiled_shader(device, tmp_path, target, layout, constants, threads):
    need_programs("glslang-tools", "glslangValidator")
    (tmp_path / "a.comp").write_text(f"#version 450\nlayout({layout}) in;\nvoid main() {{}}\n")
    subprocess.run(["glslangValidator", "--target-env", target, "a.comp", "-o", "a.spv"], cwd=tmp_path, check=True)
    pipeline = device.pipeline((tmp_path / "a.spv").read_bytes(), constants, inline=target == "vulkan1.3")

    def dispatch(commands):
        device.vk.vkCmdBindPipeline(commands, 1, pipeline)
        device.vk.vkCmdBindPipeline(commands, 0, 5)
        device.vk.vkCmdDispatch(commands, 1, 1, 1)

    assert Profiler(device, [THREADS]).profile_frame({"a": dispatch}) == {"a": [threads]}


@pytest.mark.parametrize("code", [b"", b"\3\2\x23\7" + bytes(21), bytes(20) + b"\x0f\0\xff\xff" + b"\5\0\0\0" * 3])
def test_a_shader_that_cannot_be_read_has_a_made_up_size(machine, device, code):
    def dispatch(commands):
        device.vk.vkCmdBindPipeline(commands, 1, pipeline := device.pipeline(code))
        device.vk.vkCmdDispatch(commands, 3, 1, 1)
        device.vk.vkDestroyPipeline(device.handle, pipeline, None)

    assert Profiler(device, [BLOCKS]).profile_frame({"a": dispatch}) == {"a": [3]}
    assert rules(machine) == ["VULKAN-WORK-GUESSED"]


def test_commands_of_unknown_size_count_and_warn_until_declared(machine, device):
    unknown = [name for name in device.vk.abi.functions if any(word in name for word in ("Indirect", "Mesh", "Rays"))]
    counted = [name for name in unknown if "drawCount" in device.vk.abi.functions[name]]
    frame = {name: calling(device, name, *[0, 0, 5] * (name in counted)) for name in unknown}
    for name, (draws, dispatches) in Profiler(device, [DRAWS, DISPATCHES]).profile_frame(frame).items():
        assert (draws, dispatches) == ((5 if name in counted else 1, 0) if "Draw" in name else (0, 1)), name
    (warning,) = machine.violations
    count = warning.count
    machine.work("*Draw*", vertices=600)
    for name in ("*Dispatch*", "*Rays*"):
        machine.work(name, blocks=7)
    counts = Profiler(device, [VERTICES, BLOCKS]).profile_frame(frame)
    assert {tuple(row) for row in counts.values()} == {(600, 0), (0, 7)}
    assert [(one.rule, one.count) for one in machine.violations] == [("VULKAN-WORK-GUESSED", count)]


def test_a_transfer_moves_bytes_and_an_empty_range_does_nothing(device):
    verbs = ("Copy", "Blit", "Resolve", "Fill", "Update", "Clear")
    for verb in verbs:
        frame = {name: calling(device, name) for name in device.vk.abi.functions if name.startswith(f"vkCmd{verb}")}
        profiler = Profiler(
            device, ["dram__throughput.avg.pct_of_peak_sustained_elapsed", "smsp__inst_executed.sum", TIME]
        )
        counts = profiler.profile_frame(frame | {"empty": {}})
        assert counts.pop("empty") == [0, 0, 2048]
        assert counts.keys() == frame.keys()
        assert all(moved > 0 and instructions == 0 for moved, instructions, _ in counts.values())


def test_a_range_that_spans_buffers_and_comes_twice_has_all_its_work(machine, device):
    profiler, secondary, opener, closer = Profiler(device, [DRAWS, VERTICES]), *(device.begin() for _ in range(3))
    device.draw(secondary, 10)
    device.draw(opener, 1000)
    profiler.push("frame", opener)
    device.execute(opener, secondary, secondary)
    profiler.pop(closer)
    twice = [profiler.record({"a": vertices}) for vertices in (3, 4)]
    infos = [device.vk.struct("VkCommandBufferSubmitInfo", commandBuffer=one) for one in (*twice, closer)]
    array = device.vk.array("VkCommandBufferSubmitInfo", infos)
    batch = device.vk.struct("VkSubmitInfo2", commandBufferInfoCount=3, pCommandBufferInfos=array)

    def frame():
        device.submit(opener)
        device.vk.vkQueueSubmit2KHR(device.queue, 1, batch, 0)

    assert (profiler.profile(frame, levels=2), rules(machine)) == ({"frame": [4, 27], "frame/a": [2, 7]}, [])


@pytest.mark.parametrize(
    ("declared", "counts"),
    [
        ({"vertices": 300}, [2, 300, 1, 4, 256]),
        ({"vertices": 1}, [1, 1, 1, 4, 256]),
        ({"draws": 0}, [0, 0, 1, 4, 256]),
        ({"draws": 5}, [5, 12, 1, 4, 256]),
        ({"blocks": 8}, [2, 12, 1, 8, 256]),
        ({"dispatches": 0}, [2, 12, 0, 0, 0]),
        ({"shape": "memory-bound", "duration": "1ms"}, [2, 12, 1, 4, 256]),
        ({"instructions": 10**6, "bytes_read": 10**6}, [2, 12, 1, 4, 256]),
    ],
)
def test_declared_work_holds_and_the_rest_stays_as_seen(machine, device, declared, counts):
    def work(commands):
        device.draw(commands, 6)
        device.draw(commands, 6)
        device.dispatch(commands, 4)

    machine.work("frame/a", **declared)
    machine.work("frame", duration="2ms")
    assert Profiler(device).profile_frame({"frame": {"a": work}}, levels=2) == {"frame": counts, "frame/a": counts}
    assert [machine.expected("frame/a", metric) for metric in COUNTS] == counts


@pytest.mark.parametrize(
    ("quantity", "metric"),
    [
        ("vertices", VERTICES),
        ("pixels", "prop__prop2crop_pixels_realtime.sum"),
        ("instructions", "smsp__inst_executed.sum"),
    ],
)
def test_work_can_be_declared_or_pinned_for_any_range(machine, device, quantity, metric):
    frame = {"empty": {}, "drawn": 36, "computed": lambda commands: device.dispatch(commands, 4)}
    machine.work("declared/*", **{quantity: 9000})
    machine.pin("pinned/*", metric, 9000)
    counts = Profiler(device, [metric]).profile_frame({"declared": frame, "pinned": frame}, levels=2)
    assert ([value for (value,) in counts.values()], rules(machine)) == ([27000] * 2 + [9000] * 6, [])


def test_a_pin_leaves_the_seen_counts_alone(machine, device):
    machine.pin("*", TIME, 5e6)
    machine.pin("*", "smsp__inst_executed.sum", 10**7)
    counts = Profiler(device).profile_frame({"drawn": 36, "computed": lambda commands: device.dispatch(commands, 4)})
    assert counts == {"drawn": [1, 36, 0, 0, 0], "computed": [0, 0, 1, 4, 256]}


def test_stating_a_submission_that_the_driver_sees_changes_nothing(machine, device):
    profiler = Profiler(device, [VERTICES])

    def frame():
        device.submit(commands := profiler.record({"a": 3}))
        machine.submit(device.queue, [commands])

    assert (profiler.profile(frame), rules(machine)) == ({"a": [3]}, [])


def test_the_driver_says_which_gpu_a_device_is_on_until_it_is_destroyed(machine):
    third, amd, nv = Device(machine, 2, fresh=True), Device(machine, 1, fresh=True), machine.binding().unchecked
    client.start_vulkan(nv)
    assert nv.VK_Device_GetDeviceIndex(instance=8, physicalDevice=8, device=third.handle).deviceIndex == 1
    assert nv.VK_Device_GetDeviceIndex(physicalDevice=9, device=amd.handle).status == "NVPA_STATUS_UNSUPPORTED_GPU"
    third.vk.vkDestroyDevice(third.handle, None)
    assert nv.VK_Device_GetDeviceIndex(instance=9, physicalDevice=10, device=third.handle).deviceIndex == 0


def test_amds_shader_cores_multiply_out_to_the_card(machine):
    device = Device(machine, 1)
    vk, names = device.vk, ("VkPhysicalDeviceShaderCorePropertiesAMD", "VkPhysicalDeviceShaderCoreProperties2AMD")
    cores, active = (vk.struct(name, sType=vk.abi.enums["VkStructureType"][name]) for name in names)
    cores.pNext = ctypes.addressof(active)
    vk.vkGetPhysicalDeviceProperties2(device.physical, vk.struct("VkPhysicalDeviceProperties2", pNext=cores))
    units = cores.shaderEngineCount * cores.shaderArraysPerEngineCount * cores.computeUnitsPerShaderArray
    assert units >= active.activeComputeUnitCount == 72
    assert 72 * cores.simdPerComputeUnit * cores.wavefrontsPerSimd == machine.settings.hardware[1].units["wave_slots"]


def test_an_old_driver_says_so_and_an_endless_chain_is_refused(machine, device):
    machine.fault("old-driver")
    properties = device.vk.struct("VkPhysicalDeviceProperties2")
    device.vk.vkGetPhysicalDeviceProperties2KHR(device.physical, properties)
    assert properties.properties.driverVersion >> 22 == 460
    properties.pNext = ctypes.addressof(properties)
    device.vk.vkGetPhysicalDeviceProperties2KHR(device.physical, properties)
    assert rules(machine) == ["ARG-TOO-LARGE"]


def test_a_minitrace_command_runs_at_each_submission_to_a_registered_queue(machine, device):
    tracer, heard, commands, other = Tracer(machine, "VK"), [], device.begin(), device.another_queue()
    invoker = tracer.invoker(
        None, lambda closure, queue, *_: heard.append((WORD.from_address(closure).value, queue)), 4
    )
    marker = {"markerFuncInvoker": invoker, "pMarkerFunc": words(7), "markerFuncSize": 8}
    tracer.call("CommandBuffer_MarkerCpu", **tracer.state, commandBuffer=commands, **marker)
    device.submit(commands)
    assert rules(machine) == ["NVPW-MINITRACE-NO-QUEUE"]
    tracer.call("Queue_Register", **tracer.state, queue=device.queue)
    assert heard == []
    for queue in (device.queue, other, device.queue):
        device.submit(commands, queue=queue)
    assert (heard, len(rules(machine))) == ([(7, device.queue)] * 2, 1)
