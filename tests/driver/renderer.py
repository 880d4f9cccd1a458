"""A correct renderer with a profiler in it, for every graphics API."""

from contextlib import contextmanager

from fakeperf.binding import text
from fakeperf.nvpw import client

INSTRUCTIONS, TIME, CYCLES = "smsp__inst_executed.sum", "gpu__time_duration.sum", "sm__cycles_elapsed.sum"
BUFFERED = ("VK", "D3D12")

_OWNERS = {"VK": "Queue", "D3D12": "Queue", "D3D11": "DeviceContext"}
_QUEUE_FIELDS = {"VK": "queue", "D3D12": "pCommandQueue", "D3D11": "pDeviceContext"}


def list_devices(machine, api, count=1, instance=client.INSTANCE):
    """Load the driver and ask about each device, as a renderer does before it chooses. Gives their chips."""
    nv = machine.binding()
    nv.InitializeTarget()
    getattr(nv, f"{api}_LoadDriver")(**{"instance": instance} if api == "VK" else {})

    def index_of(device):
        if api == "VK":
            return nv.VK_Device_GetDeviceIndex(instance=instance, physicalDevice=device, device=device + 1)
        if api in _QUEUE_FIELDS:
            return getattr(nv, f"{api}_Device_GetDeviceIndex")(pDevice=device)
        return getattr(nv, f"{api}_GraphicsContext_GetDeviceIndex")()

    indices = [index_of(device_handle(gpu)).deviceIndex for gpu in range(count)]
    return [text(nv.Device_GetNames(deviceIndex=index).pChipName) for index in indices]


def device_handle(gpu):
    return 0x2000 + 0x10 * gpu


class Queue:
    """A queue or context with its profiler. Each metric has a pass of its own."""

    def __init__(self, machine, api="VK", *, handle=client.QUEUE, gpu=0, chip=None, metrics=(INSTRUCTIONS,)):
        self.nv, self.api, self.handle, self.metrics = machine.binding(), api, handle, metrics
        self.chip = chip or list_devices(machine, api, gpu + 1)[gpu]
        self._own = {_QUEUE_FIELDS[api]: handle} if api in _QUEUE_FIELDS else {}
        device = {"instance": client.INSTANCE, "physicalDevice": device_handle(gpu), "device": device_handle(gpu) + 1}
        self._device = device if api == "VK" else {}
        with client.Evaluator(self.nv, self.chip, api) as evaluator:
            self.configuration = client.configure(self.nv, evaluator, *([metric] for metric in metrics))

    def call(self, verb, **fields):
        owner = _OWNERS.get(self.api, "GraphicsContext")
        return getattr(self.nv, f"{self.api}_Profiler_{owner}_{verb}")(**self._own, **fields)

    def command(self, buffer, name=None):
        """Push `name`, or pop: in a command buffer, or with None on the queue itself."""
        verb, fields = ("PushRange", {"pRangeName": name}) if name else ("PopRange", {})
        if buffer is None:
            self.call(verb, **fields)
        elif self.api == "VK":
            getattr(self.nv, f"VK_Profiler_CommandBuffer_{verb}")(commandBuffer=buffer, **fields)
        else:
            getattr(self.nv, f"D3D12_Profiler_CommandList_{verb}")(pCommandList=buffer, **fields)

    def record(self, buffer, frame):
        """`frame` is a dict of nested ranges, or any other sequence of flat ones."""
        for name in frame:
            self.command(buffer, name)
            self.record(buffer, frame[name] if isinstance(frame, dict) else ())
            self.command(buffer)

    def begin_session(self, ranges=16):
        self.image = client.new_image(self.nv, self.configuration.prefix, self.api, ranges=32)
        self.call("BeginSession", numTraceBuffers=2, traceBufferSize=1 << 16, maxRangesPerPass=ranges, **self._device)

    def set_config(self, levels=1):
        config = self.configuration.config
        nesting = {"minNestingLevel": 1, "targetNestingLevel": 1, "numNestingLevels": levels}
        self.call("SetConfig", pConfig=config, configSize=len(config), **nesting)

    @contextmanager
    def session(self, levels=1, ranges=16):
        self.begin_session(ranges)
        self.set_config(levels)
        yield self
        self.call("EndSession")

    def end_pass(self):
        self.call("EndPass")
        self.call("DecodeCounters", **self.image)

    @contextmanager
    def one_pass(self):
        self.call("BeginPass")
        yield
        self.end_pass()

    def run(self, *recordings):
        """One pass, in which each (buffer, frame) is recorded."""
        with self.one_pass():
            for buffer, frame in recordings:
                self.record(buffer, frame)

    def instructions(self):
        with client.Evaluator(self.nv, self.chip, self.api) as evaluator:
            table = evaluator.read(self.image["pCounterDataImage"], [INSTRUCTIONS])
        return {path: row[INSTRUCTIONS] for path, row in table.items()}
