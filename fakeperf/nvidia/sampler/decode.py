"""Turns records into the rows of a counter data image. Records of several passes meet by trigger count."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from fakeperf.core.call import Call
from fakeperf.model.script import Sample
from fakeperf.nvidia.catalog import PLACEHOLDER, Family
from fakeperf.nvidia.images import CounterData, GpuFacts, ImageShape, Mode
from fakeperf.nvidia.images.shape import EVERY_PASS, Rows
from fakeperf.nvidia.sampler import rules
from fakeperf.nvidia.sampler.record_buffer import Run, count, window
from fakeperf.nvidia.sampler.session import Sampler
from fakeperf.nvidia.state import Nvidia
from fakeperf.nvidia.stored import collected, require_writable
from fakeperf.nvidia.values.column_values import ColumnValues
from fakeperf.nvidia.values.columns import meters_shown
from fakeperf.nvidia.values.meters import meters_of
from fakeperf.values.launches import sheet_of_samples

_TRIGGER_MASK = 0xFFFF_FFFF
_BATCH = 8192


def _already_begun(image: CounterData, runs: list[Run]) -> int:
    """How many of the first samples have trigger counts that the image has reached."""
    latest = int(image.rows(image.num_ranges - 1, 1)["trigger"][0]) if image.num_ranges else 0
    return min(max(latest + 1 - (runs[0].trigger & _TRIGGER_MASK), 0), count(runs)) if runs else 0


def room_for(image: CounterData, runs: list[Run]) -> int | None:
    """How many of these samples fit; None for any number."""
    if image.shape.mode is Mode.CIRCULAR_SAMPLES and image.capacity:
        return None
    return image.capacity - image.num_ranges + _already_begun(image, runs)


def store(call: Call, sampler: Sampler, image: CounterData, runs: list[Run], *, zero_start: bool) -> None:
    """Store samples for which there is room. `zero_start`: the very first has no start time, as with _V3."""
    require_writable(call, image)
    nvidia, begun, total = call.process.state(Nvidia), _already_begun(image, runs), count(runs)
    if not total:
        return
    if begun:
        _join(call, image, _rows(nvidia, sampler, image, window(runs, begun - image.capacity, begun), zero_start))
    if total > begun:
        latest = window(runs, max(total - image.capacity, begun), total)
        _append(image, _rows(nvidia, sampler, image, latest, zero_start), total - begun)
    image.gpu = GpuFacts.of(runs[-1].moment.device)
    image.save_state()


def _join(call: Call, image: CounterData, rows: Rows) -> None:
    """Add another pass to the samples with the same trigger counts."""
    held = image.rows(0, image.num_populated)
    _, slots, joining = np.intersect1d(held["trigger"], rows["trigger"], return_indices=True)
    missing = (held["counts"][slots] == 0) & (rows["counts"][joining] > 0)
    if not missing.any():
        latest = held["trigger"][image.num_ranges - 1]
        call.flag(rules.STALE_IMAGE, f"had sample {rows['trigger'][0]} for an image that holds sample {latest}")
        return
    joined = held[slots]
    for part, cells in (("counts", missing), ("values", missing[:, image.shape.carriers])):
        joined[part][cells] = rows[part][joining][cells]
    joined["start"], joined["end"] = rows["start"][joining], rows["end"][joining]
    joined["complete"] = _are_complete(image, joined)
    held[slots] = joined
    image.write_rows(0, held)
    if joined["complete"][-1]:
        image.num_completed = int(slots[-1]) + 1


def _append(image: CounterData, rows: Rows, total: int) -> None:
    """`rows` are the last of `total` samples: a circular image would only overwrite the earlier ones."""
    first = (image.num_ranges + total - len(rows)) % image.capacity
    image.write_rows(first, rows[: image.capacity - first])
    image.write_rows(0, rows[image.capacity - first :])
    wraps, last = divmod(image.num_ranges + total - 1, image.capacity)
    image.num_ranges, image.wraps = last + 1, min(image.wraps + wraps, _TRIGGER_MASK)
    if rows["complete"][-1]:
        image.num_completed = image.num_ranges
    elif wraps:
        image.num_completed = 0


def _are_complete(image: CounterData, rows: Rows) -> NDArray[np.bool_]:
    wanted = [raw not in (PLACEHOLDER, EVERY_PASS) for raw in image.shape.columns]
    return np.asarray(rows["counts"][:, wanted].all(axis=1))


def _rows(nvidia: Nvidia, sampler: Sampler, image: CounterData, runs: list[Run], zero_start: bool) -> Rows:
    samples = [run.part(index, index + 1) for run in runs for index in range(run.length)]
    batches = (
        list(group) for _, group in groupby(enumerate(samples), lambda pair: (pair[1].moment, pair[0] // _BATCH))
    )
    measured = [_measured(nvidia, sampler, image.shape, [sample for _, sample in batch]) for batch in batches]
    rows = np.concatenate([np.zeros(0, image.shape.row_type), *measured], dtype=image.shape.row_type)
    rows["trigger"] = [sample.trigger & _TRIGGER_MASK for sample in samples]
    rows["start"] = [0 if zero_start and sample.trigger == 1 else max(sample.start_ns, 0) for sample in samples]
    rows["end"] = [max(sample.first_end_ns, 0) for sample in samples]
    rows["complete"] = _are_complete(image, rows)
    return rows


def _measured(nvidia: Nvidia, sampler: Sampler, shape: ImageShape, samples: list[Run]) -> Rows:
    """For samples of one moment. Raises PinConflict."""
    moment, lengths = samples[0].moment, [(sample.trigger, sample.first_end_ns - sample.start_ns) for sample in samples]
    meters = meters_of(
        nvidia.chip_of(sampler.gpu, shape.catalog).metrics(Family.GRAPHICS), moment.device, Family.GRAPHICS
    )
    is_seen = sampler.gpu.runs_cuda.value
    overlaps = [sampler.kernels.within(sample.start_ns, sample.first_end_ns) for sample in samples]
    for (number, nanoseconds), within in zip(lengths, overlaps, strict=True):
        nvidia.computer.script.note_sample(Sample(number, nanoseconds, moment, within if is_seen else None))
    sheet = sheet_of_samples(moment, meters, lengths, overlaps if is_seen else None)
    sheet.check()
    sheet.mark_used(meters_shown(meters, sampler.counters))
    return collected(shape, sampler.counters, ColumnValues(meters, sheet))
