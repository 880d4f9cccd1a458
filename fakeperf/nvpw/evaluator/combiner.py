"""CounterDataCombiner: ranges made by hand, and arithmetic on them."""

from collections.abc import Callable, Mapping

import numpy as np

from fakeperf.abi.memory import bounded
from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.driver.recording import MAX_DEPTH
from fakeperf.nvidia import format_1
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.evaluator.evaluation import has_range
from fakeperf.nvidia.images import CounterData, ImageShape, Mode, open_counter_data
from fakeperf.nvidia.images.shape import EVERY_PASS
from fakeperf.nvidia.profiler.rules import IMAGE_FULL, NAME_TRUNCATED, NO_SUCH_RANGE
from fakeperf.nvidia.stored import metrics_of, range_of, require_writable
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params
from fakeperf.nvidia.values.columns import STATED, UNSTATED
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status
from fakeperf.values.mixer import Values

Arithmetic = Callable[[Values, Values, Values], tuple[Values, Values]]
"""From the destination's totals and counts and the source's means, to new totals and counts."""


class CounterDataCombiner:
    def __init__(self, address: int) -> None:
        self.address = address


def _destination(call: Call, p: Params) -> CounterData:
    combiner = call.resolve(p.pCounterDataCombiner, CounterDataCombiner, Status.INVALID_ARGUMENT)
    return CounterData.open(call.memory, combiner.address)


@handles("NVPW_CounterDataCombiner_Create", takes=OLDER_PARAMS)
def create(nvpw: Nvpw, call: Call, p: Params) -> None:
    p.pCounterDataCombiner = call.new_handle(CounterDataCombiner(open_counter_data(call, p.pCounterDataDst).address))


@handles("NVPW_CounterDataCombiner_Destroy", takes=OLDER_PARAMS)
def destroy(nvpw: Nvpw, call: Call, p: Params) -> None:
    if p.pCounterDataCombiner:
        call.resolve(p.pCounterDataCombiner, CounterDataCombiner, Status.INVALID_ARGUMENT)
        call.destroy_handle(p.pCounterDataCombiner)


@handles("NVPW_CounterDataCombiner_CreateRange", takes=OLDER_PARAMS)
def create_range(nvpw: Nvpw, call: Call, p: Params) -> None:
    """Like the real library, this answers with the place of the range's tree node, and not with its range index."""
    image = _destination(call, p)
    names = call.memory.texts(p.ppDescriptions, bounded("the depth of ranges", p.numDescriptions, MAX_DEPTH))
    if image.shape.mode is not Mode.RANGES:
        p.rangeIndexDst = _create_unnamed(call, image)
        return
    if not names:
        raise call.refuse(shared_rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given no names")
    call.detail, tree = "/".join(names), image.tree()
    if any(len(name.encode()) > tree.longest_name for name in names):
        call.flag(NAME_TRUNCATED, f"cut a name in {quote(call.detail)} to {tree.longest_name} bytes")
    node = tree.node([name.encode() for name in names])
    row = None if node is None else tree.row(node)
    image.write_tree(tree)
    if row is None:
        raise call.refuse(IMAGE_FULL, Status.ERROR, f"found no room for {quote(call.detail)}")
    p.rangeIndexDst = node


def _create_unnamed(call: Call, image: CounterData) -> int:
    if image.num_populated == image.capacity:
        raise call.refuse(IMAGE_FULL, Status.ERROR, f"found all {image.capacity} ranges in use")
    image.num_ranges += 1
    image.save_state()
    return image.num_ranges - 1


def _row_of(call: Call, image: CounterData, node: int) -> int | None:
    """The combiner's indices are those of tree nodes. One that is only a parent becomes a range, even in a source."""
    if image.shape.mode is not Mode.RANGES or node >= image.num_nodes:
        return node if has_range(call, image, node) else None
    if node < image.num_ranges and image.rows(node, 1)["node"][0] == node:
        return node
    tree = image.tree()
    if node not in tree.range_nodes:
        path = b"/".join(tree.path(node)).decode(errors="replace")
        call.flag(NO_SUCH_RANGE, f"was given index {node}, which to a combiner means the parent {quote(path)}")
    row = tree.row(node)
    image.write_tree(tree)
    return row


def _means(
    call: Call, source: CounterData, row: np.void, wanted: ImageShape
) -> tuple[Mapping[str, float], Mapping[str, float]]:
    """How often each raw counter of a row was collected, and the mean of each value."""
    if not (metrics := metrics_of(call, source.shape)):
        return {}, {}
    read = range_of(metrics, source, row)
    if source.shape.values is not None:
        return read.readings.counts, read.readings.values
    return {**read.readings.counts, EVERY_PASS: 1}, format_1.as_columns(read, wanted.value_columns)


def _combine(call: Call, p: Params, arithmetic: Arithmetic) -> None:
    target, source = _destination(call, p), open_counter_data(call, p.pCounterDataSrc)
    if source.shape.chip != target.shape.chip:
        message = f"was given a {quote(source.shape.chip)}'s image to add to a {quote(target.shape.chip)}'s"
        raise call.refuse(shared_rules.WRONG_CHIP, Status.INVALID_ARGUMENT, message)
    source = target if source.address == target.address else source
    into, out_of = _row_of(call, target, p.rangeIndexDst), _row_of(call, source, p.rangeIndexSrc)
    if into is None or out_of is None:
        return
    require_writable(call, target)
    shape, rows = target.shape, target.rows(into, 1)
    counts, means = _means(call, source, source.rows(out_of, 1)[0], shape)
    shared = [shape.columns[raw] for raw, count in counts.items() if count and raw in shape.columns]
    written = np.isin(shape.carriers, shared)
    # What was measured or pinned under one name says nothing of a sum.
    is_stated = np.array([name.startswith(STATED) for name in shape.value_columns], bool)
    added = np.array([means.get(name, 0.0) for name in shape.value_columns])
    row_counts, row_values = rows["counts"][0], rows["values"][0]
    with np.errstate(all="ignore"):
        totals, _ = arithmetic(row_values, row_counts[shape.carriers].astype(np.float64), added)
        row_values[written] = np.where(is_stated, UNSTATED, totals)[written]
        _, row_counts[shared] = arithmetic(np.zeros(len(shared)), row_counts[shared], np.zeros(len(shared)))
    target.write_rows(into, rows)
    if shared:
        target.gpu = source.gpu
        target.save_state()


@handles("NVPW_CounterDataCombiner_AccumulateIntoRange", takes=OLDER_PARAMS)
def accumulate(nvpw: Nvpw, call: Call, p: Params) -> None:
    _combine(call, p, lambda total, count, mean: (p.dstMultiplier * total + p.srcMultiplier * mean, count + 1))


@handles("NVPW_CounterDataCombiner_SumIntoRange", takes=OLDER_PARAMS)
def sum_into_range(nvpw: Nvpw, call: Call, p: Params) -> None:
    _combine(call, p, lambda total, count, mean: (total / np.maximum(count, 1) + mean, np.ones_like(count)))


@handles(
    "NVPW_CounterDataCombiner_WeightedSumIntoRange",
    takes=OLDER_PARAMS,
    note="Rounds each total, not each instance, down.",
)
def weighted_sum(nvpw: Nvpw, call: Call, p: Params) -> None:
    def weighted(total: Values, count: Values, mean: Values) -> tuple[Values, Values]:
        return np.floor(p.dstMultiplier * total / np.maximum(count, 1) + p.srcMultiplier * mean), np.ones_like(count)

    _combine(call, p, weighted)


@handles(
    "NVPW_CounterDataCombiner_CopyIntoRange",
    takes=OLDER_PARAMS,
    note="Answers NOT_IMPLEMENTED, as the real library does.",
)
def copy_into_range(nvpw: Nvpw, call: Call, p: Params) -> int:
    _destination(call, p)
    open_counter_data(call, p.pCounterDataSrc)
    return Status.NOT_IMPLEMENTED
