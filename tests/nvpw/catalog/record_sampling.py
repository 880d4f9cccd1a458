"""Records the sampler's pass counts: `python -m tests.nvpw.catalog.record_sampling PATH/libnvperf_host.so`."""

import gzip
import json
import random
import sys
from pathlib import Path

from fakeperf.contract.capture import host
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog import Activity, Catalogs, Family
from tests.nvpw.catalog.record import SETS, raw_positions
from tests.support import ROOT

RECORDING = ROOT / "recordings" / "nvpw" / "sampling.json.gz"
CHIPS = ("GA100", "GA102", "AD102", "GH100", "GB202")
SEED = 2026


def load():
    return json.loads(gzip.decompress(RECORDING.read_bytes()))


def drawn_sets(chip):
    metrics, draw = chip.metrics(Family.GRAPHICS), random.Random(SEED)
    by_unit = {}
    for request in metrics.usual_requests():
        by_unit.setdefault(metrics.metric(*request[:2]).hw_unit, []).append(metrics.spell(request))
    units = list(by_unit.values())
    everything = [name for names in units for name in names]
    realtime = [name for name in everything if "Triage" in name or "_realtime" in name]
    ways = {
        "few": (lambda: draw.choice(everything), 10),
        "by unit": (lambda: draw.choice(draw.choice(units)), 40),
        "realtime": (lambda: draw.choice(realtime), 20),
        "many": (lambda: draw.choice(everything), 40),
    }
    return {
        way: [[pick() for _ in range(draw.randint(1, most))] for _ in range(SETS)] for way, (pick, most) in ways.items()
    }


def record(nv, chip):
    names = chip.raw_counters(Family.GRAPHICS).names
    probe = PassProbe(nv, chip.name, Family.GRAPHICS, Activity.REALTIME_SAMPLED, names)
    return {
        way: [probe.passes(raw_positions(chip, Family.GRAPHICS, metrics)) for metrics in sets]
        for way, sets in drawn_sets(chip).items()
    }


if __name__ == "__main__":
    library = host.open_library(Path(sys.argv[1]))
    recorded = {name: record(library, Catalogs("cuda-13.0").chip(name)) for name in CHIPS}
    document = {"origin": f"libnvperf_host.so, SDK {host.sdk_version(library)}, by {Path(__file__).name}", **recorded}
    RECORDING.write_bytes(gzip.compress(json.dumps(document, separators=(",", ":")).encode(), mtime=0))
