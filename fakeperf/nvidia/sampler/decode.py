"""Turns records into the rows of a counter data image."""

import numpy as np

from fakeperf.core.call import Call
from fakeperf.driver.ranges import Pushes
from fakeperf.nvidia import values
from fakeperf.nvidia.catalog import PLACEHOLDER, Family
from fakeperf.nvidia.images import CounterData, Mode
from fakeperf.nvidia.images.counter_data import Rows
from fakeperf.nvidia.sampler import rules
from fakeperf.nvidia.sampler.record_buffer import Run, count, window
from fakeperf.nvidia.sampler.session import Sampler
from fakeperf.nvidia.state import Nvidia

_TRIGGER_MASK = 0xFFFF_FFFF


def room_in(image: CounterData) -> int | None:
    """How many more samples fit; None for any number."""
    return None if image.shape.mode is Mode.CIRCULAR_SAMPLES and image.capacity else image.capacity - image.num_ranges


def store(call: Call, sampler: Sampler, image: CounterData, runs: list[Run], *, zero_start: bool) -> None:
    """Append samples for which there is room. `zero_start`: the very first has no start time, as with _V3."""
    latest = int(image.rows(image.num_ranges - 1, 1)["trigger"][0]) if image.num_ranges else 0
    if runs and (stale := latest + 1 - (runs[0].trigger & _TRIGGER_MASK)) > 0:
        call.flag(rules.STALE_IMAGE, f"had sample {runs[0].trigger} for an image that holds sample {latest}")
        runs = window(runs, stale, count(runs))
    if not (total := count(runs)):
        return
    rows = _rows(call.process.state(Nvidia), sampler, image, window(runs, total - image.capacity, total))
    if zero_start:
        rows["start"][rows["trigger"] == 1] = 0
    first = (image.num_ranges + total - len(rows)) % image.capacity
    image.write_rows(first, rows[: image.capacity - first])
    image.write_rows(0, rows[image.capacity - first :])
    wraps, last = divmod(image.num_ranges + total - 1, image.capacity)
    image.num_ranges, image.wraps = last + 1, min(image.wraps + wraps, _TRIGGER_MASK)
    image.num_completed = image.num_ranges if rows["complete"][-1] else 0
    image.units = sampler.gpu.device.units
    image.save_state()


def _rows(nvidia: Nvidia, sampler: Sampler, image: CounterData, runs: list[Run]) -> Rows:
    samples = [run.part(index, index + 1) for run in runs for index in range(run.length)]
    shape, device = image.shape, sampler.gpu.device
    rows = np.zeros(len(samples), shape.row_type)
    rows["trigger"] = [sample.trigger & _TRIGGER_MASK for sample in samples]
    rows["start"] = [max(sample.start_ns, 0) for sample in samples]
    rows["end"] = [max(sample.first_end_ns, 0) for sample in samples]
    rows["complete"] = set(shape.counters) <= {*sampler.counters, PLACEHOLDER}
    shared, chip = [raw for raw in sampler.counters if raw in shape.columns], nvidia.chip_of(sampler.gpu)
    pushes: Pushes = {(f"sample/{sample.trigger}",): 1 for sample in samples}
    durations = np.array([sample.first_end_ns - sample.start_ns for sample in samples], np.float64)
    for (name,), duration in zip(pushes, durations, strict=True):
        nvidia.computer.script.note_interval(name, int(duration))
    rows["cells"][:, [shape.columns[raw] for raw in shared]] = values.collect(
        nvidia.computer.workload, device, chip, Family.GRAPHICS, shared, pushes, durations
    )
    return rows
