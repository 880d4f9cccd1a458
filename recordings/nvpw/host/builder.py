"""CounterDataBuilder."""

from recordings.memory import buffer
from recordings.nvpw.host._steps import Builder, Evaluator, make_image, outcome, short_buffers

UNKNOWN = "0x0123456789abcdef"


def counters(nv):
    return Evaluator(nv).raw("smsp__inst_executed.sum", "pcie__read_bytes.sum", "pda__input_verts.sum")


def prefix_of(nv, *batches, **flags):
    builder = Builder(nv)
    for batch in batches:
        builder.add(batch, **flags)
    return bytes(builder.prefix())


def case_usual_sequence(nv):
    seen = {}
    for label, cuda in (("generic", False), ("cuda", True)):
        builder = Builder(nv, cuda=cuda)
        seen[label] = [
            builder.status,
            builder.add(Evaluator(nv, api="CUDA").raw("dram__bytes_read.sum")),
            outcome(builder.prefix()),
            builder.Destroy().status,
        ]
    return seen


def case_empty(nv):
    builder = Builder(nv)
    return {
        "add_nothing": builder.add([]),
        "prefix": outcome(builder.prefix()),
        "has_bytes": len(builder.prefix()) > 0,
        "makes_an_image": outcome(make_image(nv, builder.prefix())),
    }


def case_size_protocol(nv):
    builder = Builder(nv)
    builder.add(counters(nv))
    size = builder.GetCounterDataPrefix().bytesCopied
    roomy = buffer(size + 64, 0xAB)
    exact, large = (builder.GetCounterDataPrefix(bytesAllocated=len(b), pBuffer=b) for b in (buffer(size), roomy))
    return {
        "exact": [exact.status, exact.bytesCopied == size],
        "large": [large.status, large.bytesCopied == size],
        "tail_untouched": set(roomy[size:]) == {0xAB},
    }


def case_small_buffer(nv):
    builder = Builder(nv)
    builder.add(counters(nv))
    return short_buffers(builder.GetCounterDataPrefix)


def case_unknown_raw_name(nv):
    names = {
        "unknown_id": UNKNOWN,
        "metric_name": "smsp__inst_executed.sum",
        "base_name": "smsp__inst_executed",
        "empty": "",
    }
    return {label: Builder(nv).add([name]) for label, name in names.items()}


def case_unknown_name_in_batch(nv):
    raw, empty = counters(nv), prefix_of(nv)
    return {
        "status": Builder(nv).add([*raw, UNKNOWN]),
        "earlier_ones_kept": prefix_of(nv, [*raw, UNKNOWN]) != empty,
        "later_ones_kept": prefix_of(nv, [UNKNOWN, *raw]) != empty,
    }


def case_repeats_and_batching(nv):
    raw = counters(nv)
    return {
        "repeat_status": Builder(nv).add(raw * 2),
        "repeats_ignored": prefix_of(nv, raw, raw) == prefix_of(nv, raw),
        "batching_ignored": prefix_of(nv, raw[:1], raw[1:]) == prefix_of(nv, raw),
    }


def case_add_after_prefix(nv):
    builder, raw = Builder(nv), counters(nv)
    builder.add(raw[:1])
    first = bytes(builder.prefix())
    return {
        "add": builder.add(raw[1:]),
        "prefix_changed": bytes(builder.prefix()) != first,
        "same_as_all_at_once": bytes(builder.prefix()) == prefix_of(nv, raw),
    }


def case_flags(nv):
    raw = counters(nv)
    return {
        "statuses": [Builder(nv).add(raw, isolated=i, keep=k) for i in (0, 1) for k in (0, 1)],
        "isolated_matters": prefix_of(nv, raw, isolated=0) != prefix_of(nv, raw, isolated=1),
        "keep_instances_matters": prefix_of(nv, raw, keep=0) != prefix_of(nv, raw, keep=1),
    }
