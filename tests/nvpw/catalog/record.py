"""Records what a real library answers, for this folder's tests: `python record.py PATH/libnvperf_host.so`."""

import gzip
import json
import random
import sys
from pathlib import Path

from fakeperf.contract.capture import host
from fakeperf.contract.capture.evaluator import Evaluator
from fakeperf.contract.capture.pass_probe import PassProbe
from fakeperf.nvidia.catalog import SUFFIXES, Activity, Catalogs, Family, MetricType

RECORDING = Path(__file__).parents[3] / "recordings" / "nvpw" / "catalogs.json.gz"
CATALOGS = (("GA102", Family.GRAPHICS), ("GH100", Family.COMPUTE))
SEED, SETS, LARGEST_SET = 2024, 200, 40
USUAL_SUFFIX = (".sum", ".pct", ".avg.pct_of_peak_sustained_elapsed")


def load():
    return json.loads(gzip.decompress(RECORDING.read_bytes()))


def raw_positions(chip, family, names):
    """The raw counters of some metrics, in the order in which they are added."""
    metrics, raw = chip.metrics(family), chip.raw_counters(family)
    needed = (raw_name for name in names for raw_name in metrics.dependencies(metrics.parse(name)).required)
    return [raw.position(name) for name in dict.fromkeys(needed)]


def record(nv, chip, family):
    draw, metrics = random.Random(SEED), chip.metrics(family)
    probe = PassProbe(nv, chip.name, family, Activity.PROFILER, chip.raw_counters(family).names)
    evaluator = Evaluator(nv, chip.name, family)
    by_unit = {}
    for kind in MetricType:
        for index, name in enumerate(metrics.names(kind)):
            by_unit.setdefault(metrics.metric(kind, index).hw_unit, []).append(name + USUAL_SUFFIX[kind])
    units = list(by_unit.values())
    everything = [name for names in units for name in names]

    def pass_counts(pick):
        sets = [[pick() for _ in range(draw.randint(1, LARGEST_SET))] for _ in range(SETS)]
        return [[names, probe.passes(raw_positions(chip, family, names))] for names in sets]

    def merged_counts():
        names = [draw.choice(draw.choice(units)) for _ in range(draw.randint(2, 6))]
        groups = [raw_positions(chip, family, [name]) for name in names]
        return [names, probe.passes_of_groups(groups, merge=True)]

    def answers():
        kinds = draw.choices(list(MetricType), k=draw.randint(1, 3))
        names = [draw.choice(metrics.names(kind)) + draw.choice(list(SUFFIXES[kind])) for kind in kinds]
        requests = [metrics.parse(name) for name in names]
        return [names, evaluator.joint_dependencies(requests), evaluator.units(requests[0])]

    return {
        "uniform": pass_counts(lambda: draw.choice(everything)),
        "by unit": pass_counts(lambda: draw.choice(draw.choice(units))),
        "merged": [merged_counts() for _ in range(SETS)],
        "evaluator": [answers() for _ in range(SETS)],
    }


if __name__ == "__main__":
    library = host.open_library(Path(sys.argv[1]))
    recorded = {f"{name} {family}": record(library, Catalogs().chip(name), family) for name, family in CATALOGS}
    document = {"origin": f"libnvperf_host.so, SDK {host.sdk_version(library)}, by {Path(__file__).name}", **recorded}
    RECORDING.write_bytes(gzip.compress(json.dumps(document, separators=(",", ":")).encode(), mtime=0))
