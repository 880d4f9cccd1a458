import ctypes
import struct

import pytest

from fakeperf import Machine
from fakeperf.binding import buffer
from fakeperf.nvpw import client
from tests.nvpw.sampler.rig import CPU, Sampler
from tests.support import rules, status

ENGINE, QUEUE = 4, 0x4400
WORD = ctypes.c_size_t


class Tracer:
    def __init__(self, machine, api):
        self.nv, self.api, self.vulkan, self._alive = machine.binding(), api, api == "VK", []
        client.start_vulkan(self.nv)
        self.nv.D3D12_LoadDriver()
        device = {"physicalDevice": client.PHYSICAL_DEVICE, "device": client.DEVICE} if self.vulkan else {"pDevice": 8}
        self.created = self.call("DeviceState_Create", **device)
        self.state = {"pDeviceState": self.created.pDeviceState}
        self.queue = {"queue" if self.vulkan else "pCommandQueue": QUEUE}

    def call(self, verb, **fields):
        return getattr(self.nv.unchecked, f"{self.api}_MiniTrace_{verb}")(**fields)

    def register(self):
        return status(self.call("Queue_Register", **self.state, **self.queue))

    def record(self, verb, **fields):
        kind, field = ("CommandBuffer", "commandBuffer") if self.vulkan else ("CommandList", "pCommandList")
        return status(self.call(f"{kind}_{verb}", **self.state, **{field: 0x5000}, **fields))

    def invoker(self, result, function, arguments=2):
        self._alive.append(ctypes.CFUNCTYPE(result, *[WORD] * arguments)(function))
        return ctypes.cast(self._alive[-1], ctypes.c_void_p).value

    def trigger(self, fires=True):
        return self.record("FrontEndTrigger", predicateFuncInvoker=self.invoker(ctypes.c_uint8, lambda *_: fires))

    def stamp(self, address, payload=7):
        invoker = self.invoker(ctypes.c_uint64, lambda *_: address)
        return self.record("HostTimestamp", payload=payload, addressFuncInvoker=invoker)


@pytest.fixture(params=["VK", "D3D12"])
def tracer(request, machine):
    return Tracer(machine, request.param)


def test_triggers_make_samples_when_their_predicate_holds(machine, tracer):
    assert tracer.call("IsGpuSupported").isSupported
    tracer.register()
    tracer.trigger()
    sampler = Sampler(machine).start(ENGINE)
    assert {tracer.trigger(fires) for fires in (True, False, True)} == {"SUCCESS"}
    sampler.decode()
    assert (sampler.triggers(), rules(machine)) == ([1, 2], [])


def test_a_trigger_needs_the_engine_source(machine, tracer):
    tracer.register()
    sampler = Sampler(machine).start(CPU)
    tracer.trigger()
    sampler.decode()
    assert (sampler.triggers(), rules(machine)) == ([], ["NVPW-MINITRACE-TRIGGER-IGNORED"])


def test_a_timestamp_is_written_where_the_client_says(machine, tracer):
    tracer.register()
    report = buffer(16)
    tracer.stamp(0)
    tracer.stamp(ctypes.addressof(report), payload=42)
    assert (struct.unpack("<I4xQ", report), rules(machine)) == ((42, machine.clock.now_ns), [])
    assert (tracer.stamp(1 << 60), rules(machine)) == ("SUCCESS", ["NVPW-MINITRACE-TIMESTAMP-LOST"])


def test_a_marker_waits_for_a_queue_and_gets_copies(machine, tracer):
    seen, closure, data = [], buffer(b"closure"), buffer(b"data")

    def marker(own, queue, user_data, size):
        seen.append((ctypes.string_at(own, 7), queue, ctypes.string_at(user_data, size)))

    fields = {"pMarkerFunc": closure, "markerFuncSize": 7, "pUserData": data, "userDataSize": 4}
    tracer.record("MarkerCpu", markerFuncInvoker=tracer.invoker(None, marker, 4), **fields)
    closure[0] = data[0] = 0
    assert seen == []
    tracer.register()
    assert (seen, rules(machine)) == ([(b"closure", QUEUE, b"data")], [])


def test_a_queue_is_registered_once_until_its_device_state_ends(machine, tracer):
    def unregister():
        return status(tracer.call("Queue_Unregister", **tracer.queue))

    assert [tracer.register(), unregister(), tracer.register(), rules(machine)] == ["SUCCESS"] * 3 + [[]]
    assert tracer.register() == "INVALID_OBJECT_STATE"
    tracer.call("DeviceState_Destroy", **tracer.state)
    assert (unregister(), tracer.trigger()) == ("INVALID_OBJECT_STATE", "INVALID_ARGUMENT")
    assert rules(machine) == ["NVPW-MINITRACE-QUEUE-ORDER"] * 2 + ["HANDLE-DESTROYED"]


def test_commands_that_never_had_a_queue_are_named(machine, tracer):
    tracer.trigger()
    assert tracer.record("FrontEndTrigger") == "INVALID_ARGUMENT"
    tracer.call("DeviceState_Destroy", **tracer.state)
    assert rules(machine) == ["ARG-NULL-POINTER", "NVPW-MINITRACE-NO-QUEUE"]


def test_a_gpu_without_graphics_has_no_mini_trace():
    with Machine("h100", drop_ins=False) as machine:
        assert status(Tracer(machine, "VK").created) == "UNSUPPORTED_GPU"
