"""From what an object did to the quantities behind every counter."""

import math
from collections.abc import Mapping
from fractions import Fraction

from fakeperf.driver.device import Device
from fakeperf.model.workload import PinConflict
from fakeperf.nvpm.catalog import GPU_BOTTLENECK
from fakeperf.nvpm.values.quantities import SHARES
from fakeperf.nvpm.values.sheet import Amount, NvpmSheet

SEEDED = (*(name for *_, names in SHARES for name in names), "local_load", "local_store")

_MEMORY_BYTES = 8 << 30
_BATCH_VERTICES = 3000
_BUSY_COUNTERS = {
    "SHD": "shader_busy",
    "TEX": "texture_busy",
    "ROP": "rop_busy",
    "GEOM": "geom_busy",
    "IDX": "input_assembler_busy",
}


def _ratio(part: Amount, whole: Amount) -> Amount:
    return Fraction(part, whole) if whole else 0


def fill(
    sheet: NvpmSheet, did: Mapping[str, int], draws: Mapping[str, float], device: Device, units: tuple[str, ...]
) -> None:
    """`did` holds the fields of an Activity, and `draws` a number in [0, 1) for each name in SEEDED."""
    nanoseconds = sheet.put("nanoseconds", did["duration_ns"])
    cycles = nanoseconds * device.core_mhz // 1000
    sheet.split("cycles", "gpu_busy", "gpu_idle", cycles, _ratio(did["busy_ns"], did["duration_ns"]))
    sheet.put("frame_rate", round(_ratio(10**9, nanoseconds)))
    sheet.put("memory_total", _MEMORY_BYTES)
    vertices = sheet.put("vertex_count", did["vertices"])
    sheet.put("primitive_count", vertices // 3)
    sheet.put("batches", math.ceil(Fraction(vertices, _BATCH_VERTICES)))
    sheet.put("shaded_pixel_count", did["pixels"])
    sheet.put("sm_inst_executed", did["instructions"])
    sheet.put("l2_read_bytes_mem", did["bytes_read"])
    for level, name in (("l1", "l1_global_load_transactions"), ("l2", "l2_transactions")):
        lookups = did[f"{level}_hits"] + did[f"{level}_misses"]
        sheet.split(name, f"{name}_hit", f"{name}_miss", lookups, _ratio(did[f"{level}_hits"], lookups))

    loads = _loads(sheet, did["bytes_written"], device)
    for unit, load in loads.items():
        sheet.put(f"{unit} SOL", round(100 * load))
    for unit, name in _BUSY_COUNTERS.items():
        sheet.put(name, min(sheet["cycles"] * loads[unit], sheet["gpu_busy"]))
    _bottlenecks(sheet, units)

    for parent, low, high, names in SHARES:
        for name in names:
            sheet.put(name, sheet[parent] * (low + (high - low) * draws[name]))
    sheet.put("waiting_nanoseconds", nanoseconds * _ratio(sheet["OGL % driver waiting"], sheet["cycles"]))
    for access in ("local_load", "local_store"):
        name = f"l1_{access}_transactions"
        seeded = sheet[name] if name in sheet.pins else sheet.pop(name)
        sheet.split(name, f"{name}_hit", f"{name}_miss", seeded, Fraction(draws[access]))


def _loads(sheet: NvpmSheet, bytes_written: int, device: Device) -> dict[str, Amount]:
    """The share of its peak at which each unit of either generation ran."""

    def load(amount: Amount, peak_per_cycle: Amount) -> Amount:
        return min(_ratio(amount, peak_per_cycle * sheet["cycles"]), 1)

    geometry = load(sheet["vertex_count"], device.vertices_per_cycle)
    pixels = load(sheet["shaded_pixel_count"], device.pixels_per_cycle)
    return {
        "SHD": load(sheet["sm_inst_executed"], device.instructions_per_cycle),
        "FB": load(sheet["l2_read_bytes_mem"] + bytes_written, Fraction(1000 * device.bytes_per_ns, device.core_mhz)),
        "TEX": load(sheet["l1_global_load_transactions"], 4 * device.units["l1tex"]),
        "L2": load(sheet["l2_transactions"], 4 * device.units["lts"]),
        "ROP": pixels,
        "Rasterization": pixels * Fraction(3, 4),
        **dict.fromkeys(("ZCULL", "ZCull"), pixels * Fraction(1, 4)),
        **dict.fromkeys(("GEOM", "Primitive Setup"), geometry),
        **dict.fromkeys(("IDX", "IA"), geometry * Fraction(1, 2)),
        **dict.fromkeys(("2D", "Stream Out", "Tessellator"), 0),
    }


def _bottlenecks(sheet: NvpmSheet, units: tuple[str, ...]) -> None:
    """The busy time is shared out by how near each unit came to its peak."""
    names = [f"{unit} Bottleneck" for unit in units]
    total = sum(sheet[f"{unit} SOL"] for unit in units)
    busy = _ratio(sheet["gpu_busy"], sheet["cycles"])
    for unit, name in zip(units, names, strict=True):
        sheet.put(name, round(100 * busy * _ratio(sheet[f"{unit} SOL"], total)))
    highest = max(names, key=sheet.__getitem__)
    # A pin past the last unit stands, to test how a client takes a value that has no name.
    if (number := int(sheet.put(GPU_BOTTLENECK, names.index(highest)))) >= len(names) or names[number] == highest:
        return
    wanted = names[number]
    if wanted not in sheet.pins:
        sheet[wanted] = min(sheet[highest] + 1, 100)
    for other in (name for name in names if name != wanted and sheet[name] >= sheet[wanted]):
        if other in sheet.pins or not sheet[wanted]:
            raise PinConflict(sheet.pins[GPU_BOTTLENECK], sheet.pins.get(other) or sheet.pins[wanted])
        sheet[other] = sheet[wanted] - 1
