"""One way to drive the range profiler in each of its spellings."""

import math

from fakeperf.nvpw import client
from tests.support import status

TIME = "gpu__time_duration.sum"
CYCLES = "sm__cycles_elapsed.sum"
FLAVOURS = ("VK", "OpenGL", "EGL", "D3D11", "D3D12")
TREE = {"a": {"b": {"c": {}}, "d": {}}, "e": {}}

_OWNERS = {"VK": "Queue", "D3D12": "Queue", "D3D11": "DeviceContext"}
_QUEUES = {"VK": "queue", "D3D12": "pCommandQueue", "D3D11": "pDeviceContext"}


class Rig:
    """A loaded driver, a config with a pass for each metric, and an image. Calls return their params, unchecked."""

    def __init__(self, machine, api="VK", metrics=(TIME,), chip="GA102", **image):
        self.nv, self.api, self.metrics, self.chip = machine.binding(), api, metrics, chip
        self.queue = {_QUEUES[api]: client.QUEUE} if api in _QUEUES else {}
        self.nv.InitializeTarget()
        getattr(self.nv, f"{api}_LoadDriver")(**{"instance": client.INSTANCE} if api == "VK" else {})
        with client.Evaluator(self.nv, chip, api) as evaluator:
            self.configuration = client.configure(self.nv, evaluator, *([metric] for metric in metrics))
        self.image = client.new_image(self.nv, self.configuration.prefix, api, **image)

    def call(self, verb, **fields):
        function = f"{self.api}_Profiler_{_OWNERS.get(self.api, 'GraphicsContext')}_{verb}"
        return getattr(self.nv.unchecked, function)(**self.queue | fields)

    def begin_session(self, **fields):
        handles = {"device": client.DEVICE, "physicalDevice": client.PHYSICAL_DEVICE} if self.api == "VK" else {}
        room = {"numTraceBuffers": 8, "traceBufferSize": 1 << 16, "maxRangesPerPass": 16}
        return status(self.call("BeginSession", **handles | room | fields))

    def set_config(self, levels=1, first=1, **fields):
        config = self.configuration.config
        given = {"minNestingLevel": first, "targetNestingLevel": first, "numNestingLevels": levels}
        return status(self.call("SetConfig", **{"pConfig": config, "configSize": len(config)} | given | fields))

    def start(self, levels=1, first=1, **session):
        assert (self.begin_session(**session), self.set_config(levels, first)) == ("SUCCESS", "SUCCESS")
        return self

    def push(self, name, buffer=client.COMMAND_BUFFER, **fields):
        if self.api == "VK":
            return self.nv.unchecked.VK_Profiler_CommandBuffer_PushRange(
                commandBuffer=buffer, pRangeName=name, **fields
            )
        return self.call("PushRange", pRangeName=name, **fields)

    def pop(self, buffer=client.COMMAND_BUFFER):
        if self.api == "VK":
            return self.nv.unchecked.VK_Profiler_CommandBuffer_PopRange(commandBuffer=buffer)
        return self.call("PopRange")

    def play(self, frame, buffer=client.COMMAND_BUFFER):
        """`frame` is a dict of nested ranges, or a list of flat ones."""
        for name in frame:
            self.push(name, buffer)
            self.play(frame[name] if isinstance(frame, dict) else (), buffer)
            self.pop(buffer)

    def decode(self):
        return self.call("DecodeCounters", **self.image)

    def one_pass(self, frame=("a",), decode=True):
        assert status(self.call("BeginPass")) == "SUCCESS"
        self.play(frame)
        ended = self.call("EndPass")
        assert status(ended) == "SUCCESS"
        self.decoded = self.decode() if decode else None
        return ended

    def paths(self):
        return client.range_paths(self.nv, self.image["pCounterDataImage"])

    def values(self):
        with client.Evaluator(self.nv, self.chip, self.api) as evaluator:
            return evaluator.read(self.image["pCounterDataImage"], self.metrics)

    def collected(self):
        """For each range, whether each metric has a value."""
        return {path: [not math.isnan(value) for value in row.values()] for path, row in self.values().items()}
