"""MiniTrace: triggers, markers and timestamps in command buffers.

A command runs at each submission that the Vulkan driver sees. Where none is seen it runs once: when it is recorded,
or else when a queue is registered for it.
"""

import struct
from enum import Enum
from typing import NamedTuple

from fakeperf.abi.memory import MAX_STRING, bounded
from fakeperf.core.call import Answer, Call
from fakeperf.core.rules import DOCUMENTED, ERROR, INFERRED, NULL_POINTER, WARNING, Rule
from fakeperf.core.states import Mistake, StateMachine, StateTable
from fakeperf.driver.device import Vendor
from fakeperf.driver.gpu import Gpu
from fakeperf.driver.observed import Observed
from fakeperf.driver.placement import HandleKind
from fakeperf.nvidia import access, rules
from fakeperf.nvidia.sampler.session import Source
from fakeperf.nvidia.sampler.states import State
from fakeperf.nvidia.structs.params import Params, require_handles
from fakeperf.nvpw import locating
from fakeperf.nvpw.library import Flavour, Nvpw, flavour_of
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.sampler.calls import samplers
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.support import report_support

QUEUE_ORDER = Rule(
    "NVPW-MINITRACE-QUEUE-ORDER", ERROR, INFERRED,
    "A queue was registered twice, or unregistered without being registered.",
    "The real library's answer was not measured.",
    "Register each queue once. Destroying the device state unregisters its queues.",
    excused_by=("*MiniTrace_*",),
)  # fmt: skip
NO_QUEUE = Rule(
    "NVPW-MINITRACE-NO-QUEUE", WARNING, INFERRED,
    "MiniTrace commands were recorded, and no queue was ever registered to run them.",
    "The real library does nothing for a queue that is not registered.",
    "Call Queue_Register before submitting them.",
    excused_by=("*MiniTrace_Queue_Register",),
)  # fmt: skip
TRIGGER_IGNORED = Rule(
    "NVPW-MINITRACE-TRIGGER-IGNORED", WARNING, DOCUMENTED,
    "A front-end trigger reached a sampling session that has no engine trigger source.",
    "The real library makes no sample.",
    "Give BeginSession the source GPU_ENGINE_TRIGGER.",
)  # fmt: skip
TIMESTAMP_LOST = Rule(
    "NVPW-MINITRACE-TIMESTAMP-LOST", WARNING, INFERRED,
    "A timestamp's GPU address is no address in the client's process, so fakeperf could not write it.",
    "The real GPU writes to its own memory.",
    "Use a driver or a stub whose buffer addresses are host pointers, such as lavapipe.",
)  # fmt: skip

_TIMESTAMP_REPORT = struct.Struct("<I4xQ")
_RUNS_ONCE = "Inferred. Without the Vulkan driver it runs once, when it is recorded."


class Registration(Enum):
    UNREGISTERED = "not registered"
    REGISTERED = "registered"


class Event(Enum):
    REGISTER = "Queue_Register"
    UNREGISTER = "Queue_Unregister"
    DESTROY = "destroying its device state"


class TracedQueue(StateMachine[Registration, Event]):
    table = StateTable(
        "MiniTrace queue",
        {
            Registration.UNREGISTERED: {Event.REGISTER: Registration.REGISTERED},
            Registration.REGISTERED: dict.fromkeys((Event.UNREGISTER, Event.DESTROY), Registration.UNREGISTERED),
        },
        [Mistake(QUEUE_ORDER, refusal=Status.INVALID_OBJECT_STATE)],
        outcomes=[Event.DESTROY],
    )
    owner: "MiniTraceDeviceState"


class _Command(NamedTuple):
    verb: str
    invoker: int
    closure: int
    user_data: tuple[int, int] = (0, 0)
    """Its address and size."""
    payload: int = 0


class MiniTraceDeviceState:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.queues: list[int] = []
        self.ever_had_queue = False
        self.waiting: list[_Command] = []


class _Recorded(NamedTuple):
    state: MiniTraceDeviceState
    command: _Command

    def run(self, call: Call, queue: int) -> None:
        if queue in self.state.queues:
            _run(call, self.state.gpu, queue, self.command)
        elif not self.state.ever_had_queue:
            call.flag(NO_QUEUE, f"ran a MiniTrace {self.command.verb} on {queue:#x}, which is not registered")


def _traced_queues(process: object) -> dict[int, TracedQueue]:
    return {}


def _device_state(call: Call, p: Params) -> MiniTraceDeviceState:
    return call.resolve(p.pDeviceState, MiniTraceDeviceState, Status.INVALID_ARGUMENT)


def _named(call: Call, p: Params, vulkan_field: str, direct3d_field: str) -> int:
    field = vulkan_field if flavour_of(call.function) is Flavour.VK else direct3d_field
    require_handles(call, p, field)
    return int(getattr(p, field))


def _queue(call: Call, p: Params) -> tuple[int, TracedQueue]:
    handle = _named(call, p, "queue", "pCommandQueue")
    return handle, call.process.state(_traced_queues).setdefault(handle, TracedQueue())


@handles("NVPW_{}_MiniTrace_IsGpuSupported")
def is_gpu_supported(nvpw: Nvpw, call: Call, p: Params) -> None:
    nvpw.require_driver(call, flavour_of(call.function))
    gpu = nvpw.gpu(call, p.deviceIndex)
    report_support(call, p, gpu, gpu.device.graphics_profiling)


@handles("NVPW_{}_MiniTrace_DeviceState_Create")
def create_device_state(nvpw: Nvpw, call: Call, p: Params) -> None:
    device, flavour = _named(call, p, "device", "pDevice"), flavour_of(call.function)
    nvpw.require_driver(call, flavour)
    gpu: Gpu | None
    if flavour is Flavour.VK:
        gpu = locating.of_vulkan_queue(nvpw, p.instance, p.physicalDevice, device, device).gpu
    else:
        gpu = nvpw.placements.ask(Vendor.NVIDIA, HandleKind.DIRECT3D_DEVICE, device)
    if gpu is None or gpu not in nvpw.gpus or not (gpu.device.graphics_profiling and access.is_supported(call, gpu)):
        raise Answer(Status.UNSUPPORTED_GPU)
    p.pDeviceState = call.new_handle(MiniTraceDeviceState(gpu))


@handles("NVPW_{}_MiniTrace_DeviceState_Destroy")
def destroy_device_state(nvpw: Nvpw, call: Call, p: Params) -> None:
    state = _device_state(call, p)
    for queue in state.queues:
        call.process.state(_traced_queues)[queue].undergo(Event.DESTROY)
    state.queues.clear()
    if state.waiting:
        call.flag(NO_QUEUE, f"discarded {len(state.waiting)} commands that had no queue to run on")
    call.destroy_handle(p.pDeviceState)


@handles("NVPW_{}_MiniTrace_Queue_Register")
def register_queue(nvpw: Nvpw, call: Call, p: Params) -> None:
    state, (handle, queue) = _device_state(call, p), _queue(call, p)
    queue.fire(call, Event.REGISTER)
    queue.owner = state
    state.queues.append(handle)
    state.ever_had_queue = True
    waiting, state.waiting = state.waiting, []
    for command in waiting:
        _run(call, state.gpu, handle, command)


@handles("NVPW_{}_MiniTrace_Queue_Unregister")
def unregister_queue(nvpw: Nvpw, call: Call, p: Params) -> None:
    handle, queue = _queue(call, p)
    queue.fire(call, Event.UNREGISTER)
    queue.owner.queues.remove(handle)


def _in_buffer(verb: str) -> tuple[str, str]:
    return f"NVPW_VK_MiniTrace_CommandBuffer_{verb}", f"NVPW_D3D12_MiniTrace_CommandList_{verb}"


@handles(*_in_buffer("FrontEndTrigger"), note=_RUNS_ONCE)
def front_end_trigger(nvpw: Nvpw, call: Call, p: Params) -> None:
    _record(call, p, _Command("trigger", p.predicateFuncInvoker, p.pPredicateFunc), p.predicateFuncSize)


@handles(*_in_buffer("MarkerCpu"), note=_RUNS_ONCE)
def cpu_marker(nvpw: Nvpw, call: Call, p: Params) -> None:
    if p.pUserData and not p.pMarkerFunc:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given pUserData without pMarkerFunc")
    # The callback may change the data, which the real library has copied.
    user_data = (_copy(call, p.pUserData, p.userDataSize), p.userDataSize)
    _record(call, p, _Command("marker", p.markerFuncInvoker, p.pMarkerFunc, user_data), p.markerFuncSize)


@handles(*_in_buffer("HostTimestamp"), note=_RUNS_ONCE)
def host_timestamp(nvpw: Nvpw, call: Call, p: Params) -> None:
    _record(call, p, _Command("timestamp", p.addressFuncInvoker, p.pAddressFunc, payload=p.payload), p.addressFuncSize)


def _copy(call: Call, address: int, size: int) -> int:
    if not address:
        return 0
    data = call.memory.read(address, bounded("the size of a MiniTrace command's data", size, MAX_STRING))
    # Equal constants are stored once, so undo what a callback did to an earlier copy.
    call.memory.write(copy := call.memory.constant(b"MiniTrac" + data) + 8, data)
    return copy


def _record(call: Call, p: Params, command: _Command, closure_size: int) -> None:
    state = _device_state(call, p)
    buffer = _named(call, p, "commandBuffer", "pCommandList")
    if not command.invoker:
        raise call.refuse(NULL_POINTER, Status.INVALID_ARGUMENT, "was given a null invoker")
    is_vulkan = flavour_of(call.function) is Flavour.VK
    commands = call.process.state(Observed).commands_for_profiler(call, buffer) if is_vulkan else None
    if state.queues and not commands:
        _run(call, state.gpu, state.queues[-1], command)
        return
    command = command._replace(closure=_copy(call, command.closure, closure_size))
    if commands:
        commands.actions.append(_Recorded(state, command))
    else:
        state.waiting.append(command)


def _run(call: Call, gpu: Gpu, queue: int, command: _Command) -> None:
    if command.verb == "marker":
        call.call_back(command.invoker, command.closure, queue, *command.user_data)
    elif command.verb == "trigger":
        if call.call_back(command.invoker, command.closure, queue, result_bits=8):
            _trigger(call, gpu)
    elif address := call.call_back(command.invoker, command.closure, queue, result_bits=64):
        _stamp(call, address, command.payload)


def _trigger(call: Call, gpu: Gpu) -> None:
    sampler = call.process.state(samplers)[gpu]
    if sampler.state is not State.SAMPLING:
        return
    if Source.ENGINE in sampler.setup.sources:
        sampler.end_sample(call)
    else:
        call.flag(TRIGGER_IGNORED, "fired in a session with no engine trigger source")


def _stamp(call: Call, address: int, payload: int) -> None:
    clock = call.process.computer.clock
    # Clients stamp the end of each frame, so a frame's time passes.
    clock.idle()
    if len(call.memory.read_up_to(address, _TIMESTAMP_REPORT.size)) < _TIMESTAMP_REPORT.size:
        call.flag(TIMESTAMP_LOST, f"could not write to the GPU address {address:#x}")
    else:
        call.memory.write(address, _TIMESTAMP_REPORT.pack(payload, max(clock.now_ns, 0)))
