"""Seeded, correct renderers get no error, and exact values wherever their calls have one reading.

FAKEPERF_RENDERERS sets how many there are for each API.
"""

import os
import random
from contextlib import ExitStack
from dataclasses import dataclass

import pytest

from fakeperf import Machine
from tests.driver.renderer import BUFFERED, CYCLES, INSTRUCTIONS, TIME, Queue, list_devices
from tests.support import errors, rules

COUNT = int(os.environ.get("FAKEPERF_RENDERERS", "100"))
APIS = ("VK", "D3D12", "D3D11", "OpenGL", "EGL")
EACH = 1000


@dataclass
class Design:
    api: str
    devices: list[str]
    gpus: list[int]
    """For each queue."""
    warm_up: int
    in_flight: int
    buffers_per_frame: int
    recorded: str
    frame_range: bool
    """Whether a range around the frame is opened and closed in buffers of its own, or in D3D12 on the queue."""
    passes_overlap: bool
    idle_frames: int
    """Between passes."""
    metrics: int
    rounds: int
    stated: bool

    @classmethod
    def seeded(cls, api, seed):
        pick = random.Random(f"{api} {seed}")
        devices = pick.choices(["rtx2080", "rtx3090", "rtx4090"], k=pick.randint(1, 3))
        # A process has one current GL context, on its first GPU.
        gpus = [0] if api.endswith("GL") else pick.choices(range(len(devices)), k=pick.randint(1, 2))
        recorded = pick.choice(["in the pass", "before the pass", "once", "once in the session"])
        return cls(
            api, devices, gpus, pick.choice([0, 1, 2, 5, 10]), pick.randint(1, 4), pick.randint(1, 3),
            recorded if api in BUFFERED else "in the pass", pick.random() < 0.4, pick.random() < 0.5,
            pick.choice([0, 0, 0, 1, 3]), pick.randint(1, 3), pick.randint(1, 2), pick.random() < 0.15,
        )  # fmt: skip

    @property
    def side_by_side(self):
        """Two sessions cannot share a GPU, so such queues are profiled one after the other."""
        return len(set(self.gpus)) == 2

    @property
    def one_reading(self):
        """Whether nothing but timing could tell a buffer's queue, or frames from parts of a frame."""
        if self.stated or self.api not in BUFFERED:
            return True
        if self.recorded.startswith("once"):
            return len(self.gpus) == self.in_flight == 1
        overlap = self.side_by_side and self.passes_overlap
        return not overlap and (self.recorded == "in the pass" or not self.idle_frames)


class Stream:
    """What one queue draws, frame after frame."""

    def __init__(self, machine, design, number, chip):
        self.machine, self.design, self.frames = machine, design, 0
        self.base, self.name = 0x10000 * (number + 1), f"queue{number}"
        metrics = (INSTRUCTIONS, TIME, CYCLES)[: design.metrics]
        self.queue = Queue(machine, design.api, handle=self.base, gpu=design.gpus[number], chip=chip, metrics=metrics)
        self.parts = [{f"{self.name}-{part}": {"a": {}, "b": {}}} for part in range(design.buffers_per_frame)]

    def buffer(self, slot, part):
        return self.base + 0x100 * (slot + 1) + part if self.design.api in BUFFERED else None

    def record(self, slot):
        for part, ranges in enumerate(self.parts):
            self.queue.record(self.buffer(slot, part), ranges)

    def record_ring(self):
        for slot in range(self.design.in_flight):
            self.record(slot)

    def prepare(self):
        if self.design.recorded == "before the pass":
            self.record(self.frames % self.design.in_flight)

    def draw(self, profiled):
        design, slot = self.design, self.frames % self.design.in_flight
        self.frames += 1
        if not (profiled or design.api in BUFFERED):
            return
        wraps = design.frame_range and (profiled or (design.api == "VK" and design.recorded == "in the pass"))
        opener, closer = (self.buffer(slot, part) if design.api == "VK" else None for part in (0x10, 0x11))
        if wraps:
            self.queue.command(opener, self.name)
            self.submit([opener])
        if design.recorded == "in the pass":
            self.record(slot)
        self.submit([self.buffer(slot, part) for part in range(len(self.parts))])
        if wraps:
            self.queue.command(closer)
            self.submit([closer])

    def submit(self, buffers):
        if self.design.stated and all(buffers):
            self.machine.submit(self.base, buffers)

    def idle(self, frames):
        for _ in range(frames):
            self.prepare()
            self.draw(profiled=False)

    def expected(self):
        table = {}
        for [name] in self.parts:
            table |= {name: 3 * EACH, f"{name}/a": EACH, f"{name}/b": EACH}
        if not self.design.frame_range:
            return table
        return {self.name: EACH * (1 + 3 * len(self.parts))} | {f"{self.name}/{p}": value for p, value in table.items()}


def profile(design, streams):
    levels = 2 + design.frame_range
    with ExitStack() as sessions:
        for stream in streams:
            # No more room than a frame needs, so that a wrong guess overflows.
            stream.queue.begin_session(ranges=2 * design.buffers_per_frame)
            sessions.callback(stream.queue.call, "EndSession")
        for stream in streams:
            stream.queue.set_config(levels)
            if design.recorded == "once in the session":
                stream.record_ring()
        for _ in range(design.rounds * design.metrics * levels):
            for together in [streams] if design.passes_overlap else [[stream] for stream in streams]:
                for step in (Stream.prepare, lambda s: s.queue.call("BeginPass"), lambda s: s.draw(True)):
                    for stream in together:
                        step(stream)
                for stream in together:
                    stream.queue.end_pass()
                    stream.idle(design.idle_frames if len(streams) == 1 else 0)


def run(design):
    with Machine(design.devices, violations="ignore", drop_ins=False) as machine:
        machine.work("*", instructions=EACH)
        chips = list_devices(machine, design.api, max(design.gpus) + 1)
        streams = [Stream(machine, design, number, chips[gpu]) for number, gpu in enumerate(design.gpus)]
        for stream in streams if design.recorded == "once" else ():
            stream.record_ring()
        for _ in range(design.warm_up * (design.recorded != "once in the session")):
            for stream in streams:
                stream.idle(1)
        for together in [streams] if design.side_by_side else [[stream] for stream in streams]:
            profile(design, together)
        return machine, all(stream.queue.instructions() == stream.expected() for stream in streams)


@pytest.mark.exhaustive
@pytest.mark.parametrize("api", APIS)
def test_a_correct_renderer_gets_no_error_and_no_wrong_value_without_a_warning(api):
    for seed in range(COUNT if api in BUFFERED else COUNT // 4):
        design = Design.seeded(api, seed)
        machine, exact = run(design)
        assert errors(machine) == [], design
        assert exact or (not design.one_reading and any("guess" in v.message for v in machine.violations)), design
        if design.one_reading and (design.stated or len(design.gpus) == 1):
            assert rules(machine) == [], design
