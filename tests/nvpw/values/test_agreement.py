"""On every device and shape, with seeded random work and pins, all values agree.

The identities here are found from the names alone, and share no code with the rules that make the values.
"""

import math
import random
import re
from collections import defaultdict
from functools import cache

import pytest

from fakeperf import Machine, SettingError
from fakeperf.nvidia.catalog import Family, MetricType
from fakeperf.values.work import SHAPES
from tests.nvpw.values.reader import Reader
from tests.support import NVIDIA_DEVICES

PERCENT = ".avg.pct_of_peak_sustained_elapsed"
PARTITIONS = [
    ("lookup_hit", "lookup_miss"),
    ("aperture_device", "aperture_peer", "aperture_sysmem"),
    ("evict_first", "evict_last", "evict_normal", "evict_normal_demote"),
    ("op_read", "op_write", "op_atom", "op_red", "op_membar"),
    ("read", "write"),
    ("pipe_lsu", "pipe_tex", "pipe_tma"),
    ("shader_vs", "shader_tcs", "shader_tes", "shader_gs", "shader_ps", "shader_cs"),
    ("threads_uniform", "threads_divergent"),
    ("pred_off_all", "pred_on_any"),
    ("op_accepted", "op_rejected"),
    ("op_culled", "op_passed"),
    ("queue_sync", "queue_async"),
]
NO_PARTITIONS = ("cycles_active_shader", "cycles_stalled_shader", "inst_executed_pipe_lsu")
"""Stages run at the same time, and instructions have more pipes."""


@cache
def sums(metrics):
    """Each total, with a factor and the parts that it is that multiple of."""
    names, found = set(metrics.names(MetricType.COUNTER)), []
    for name in sorted(names):
        for words in PARTITIONS:
            parts = [f"{name}_{word}" for word in words]
            if names.issuperset(parts) and not any(word in parts[0] for word in NO_PARTITIONS):
                found.append((name, 1, parts))
        if (sectors := name.replace("bytes", "sectors")) in names - {name} and "data_bytes" not in name:
            found.append((name, 32, [sectors]))
        if (twin := name.replace("smsp__", "sm__")) in names - {name} and not re.search("cycles|issue_active", name):
            found.append((name, 1, [twin]))
    stalls = [name for name in sorted(names) if re.fullmatch(r"smsp__warps_issue_stalled_\w+(?<!l1tex)(?<!_mio)", name)]
    return found + [("smsp__warps_active", 1, stalls)] * bool(stalls)


@cache
def quotients(metrics):
    """Each ratio, with the counters above and below its line."""
    counters, found = set(metrics.names(MetricType.COUNTER)), []
    forms = [
        (r"(\w+_t_sector)(\w*)_hit_rate", r"\1s\2_lookup_hit", r"\1s\2"),
        (r"l1tex__average_t_sectors_per_request(\w*)", r"l1tex__t_sectors\1", r"l1tex__t_requests\1"),
        (r"smsp__warp(_issue_stalled_\w+)_per_warp_active", r"smsp__warps\1", "smsp__warps_active"),
        (r"smsp__(?:average_)?(\w+)_per_(inst_executed|issue_active)", r"smsp__\1", r"smsp__\2"),
        (r"smsp__average_(\w+)_per_warp", r"smsp__\1", "smsp__warps_launched"),
    ]
    for name in metrics.names(MetricType.RATIO):
        for pattern, *parts in forms:
            if (match := re.fullmatch(pattern, name)) and counters.issuperset(both := [*map(match.expand, parts)]):
                found.append((name, *both))
    return found


def disagreements(metrics, read, pinned=()):
    """`pinned` are exempt from being whole, and a sum that holds one may be off by its rounding."""
    totals = {name: read(f"{name}.sum") for name in metrics.names(MetricType.COUNTER) if "__cycles_in_" not in name}
    slack = 0 if not pinned else 128
    fractional = {name for name, total in totals.items() if not (0 <= total < math.inf and total == int(total))}
    if fractional and all(name.endswith((".sum", ".ratio")) for name in pinned):
        yield f"not whole: {sorted(fractional)[:3]}"
    for total, factor, parts in sums(metrics):
        if abs(totals[total] - factor * math.fsum(map(totals.__getitem__, parts))) > slack + 1e-12 * totals[total]:
            yield f"{total} is not {factor} x {parts}"
    for name, top, bottom in quotients(metrics):
        if (
            totals[bottom]
            and abs(read(f"{name}.ratio") * totals[bottom] - totals[top])
            > slack + (1e-3 if pinned else 1e-9) * totals[top]
        ):
            yield f"{name} is not {top} over {bottom}"
    for name in metrics.names(MetricType.THROUGHPUT):
        for window in ("active", "elapsed"):
            if not 0 <= read(f"{name}.avg.pct_of_peak_sustained_{window}") <= 100:
                yield f"{name} passes its {window} peak"
    for name in totals:
        if (elapsed := name.replace("cycles_active", "cycles_elapsed")) in totals and totals[name] > totals[elapsed]:
            yield f"{name} is above {elapsed}"


def random_work(rng):
    def size(bits):
        return rng.randrange(1 << rng.randint(1, bits))

    amounts = {
        **{name: 32 * size(26) for name in ("bytes_read", "bytes_written", "shared_bytes", "local_bytes")},
        **{name: size(34) for name in ("instructions", "fp32_ops", "fp64_ops", "fp16_ops", "tensor_ops")},
        **{
            name: rng.randint(0, 100) / 100 for name in ("l1_hit_rate", "l2_hit_rate", "branch_divergence", "occupancy")
        },
        **{name: size(22) for name in ("blocks", "threads", "vertices", "pixels")},
        **{name: size(6) for name in ("draws", "dispatches")},
    }
    return {name: amounts[name] for name in rng.sample(sorted(amounts), rng.randint(0, 4))}


def random_pin(rng, metrics):
    kind = rng.choice(list(MetricType))
    name = rng.choice([name for name in metrics.names(kind) if not re.search("__cycles_(in_|elapsed)", name)])
    if kind == MetricType.RATIO:
        return f"{name}.ratio", rng.randint(1, 99) / 100
    if kind == MetricType.THROUGHPUT or rng.random() < 0.2:
        return name + PERCENT, rng.randint(1, 60)
    return f"{name}.sum", 4096 * rng.randrange(1 << rng.randint(1, 22))


every_catalog = pytest.mark.parametrize(
    ("device", "family"), [(device.name, family) for device in NVIDIA_DEVICES for family in Family]
)


@pytest.mark.exhaustive
@every_catalog
@pytest.mark.parametrize("seed", [0])
def test_random_work_and_pins(device, family, seed):
    machine, rng = Machine(device, seed=seed, drop_ins=False), random.Random(f"{seed} {device} {family}")
    reader, pins, pushes = Reader(machine, family), defaultdict(dict), {("frame",): 1}
    for shape in SHAPES:
        for name in (shape, f"{shape} with work", f"{shape} with pins"):
            pushes["frame", name] = 1
            machine.work(f"frame/{name}", shape, **(random_work(rng) if name != shape else {}))
        for metric, value in (random_pin(rng, reader.metrics) for _ in range(rng.randint(1, 2))):
            try:
                machine.pin(f"frame/{name}", metric, value)
            except SettingError:
                assert pins["frame", name], "only two pins can conflict"
            else:
                pins["frame", name][metric] = value
    sheet, faults = reader.sheet(pushes), []
    for row, (path, read) in enumerate(zip(pushes, reader.readers(sheet), strict=True)):
        if row in sheet.conflicts:
            assert len(pins[path]) > 1, sheet.conflicts[row]
            continue
        assert {metric: read(metric) for metric in pins[path]} == pytest.approx(pins[path], rel=1e-9)
        faults += [(path, pins[path], fault) for fault in disagreements(reader.metrics, read, pins[path])]
    assert faults == []


@pytest.mark.exhaustive
@every_catalog
def test_seeded_work_stays_within_every_peak_and_only_everything_has_no_zeros(device, family):
    machine = Machine(device, drop_ins=False)
    for shape in SHAPES:
        machine.work(shape, shape, duration=0.001)
    reader = Reader(machine, family)
    metrics, reads = reader.metrics, dict(zip(SHAPES, reader.ranges({(shape,): 1 for shape in SHAPES}), strict=True))
    counters = metrics.names(MetricType.COUNTER)
    peaked = [name for at, name in enumerate(counters) if metrics.metric(MetricType.COUNTER, at).peak > 0]
    peaked = [name for name in peaked if not re.search("__cycles_in_|__time_", name)]
    # GA100's catalog gives this counter of a TPC the peak of one SM.
    peaked = [
        name
        for name in peaked
        if (machine._computer.gpus[0].device.chip, name) != ("GA100", "tpc__warps_active_realtime")
    ]
    assert {(shape, name) for shape, read in reads.items() for name in peaked if read(name + PERCENT) > 100} == set()
    assert [name for name in metrics.usual_names() if not reads["everything"](name) > 0] == []
    assert [name for name in counters if reads["idle"](f"{name}.sum") and not re.search("cycles|time|idle", name)] == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("device", [device.name for device in NVIDIA_DEVICES if device.graphics_profiling])
def test_samples_agree_even_when_too_short_for_their_work(device):
    machine, rng = Machine(device, drop_ins=False), random.Random(device)
    for number, shape in enumerate(SHAPES, 1):
        machine.work(f"sample/{number}", shape, **random_work(rng))
    reader = Reader(machine, Family.GRAPHICS)
    reads = reader.samples([1 << rng.randint(10, 24) for _ in SHAPES])
    assert [
        fault for read in reads for fault in disagreements(reader.metrics, read) if not fault.startswith("dram")
    ] == []
