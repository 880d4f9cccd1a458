"""The `unschedulable-metric` fault: a metric is listed, but a config refuses one of its raw counters."""

from collections.abc import Collection

from fakeperf.core.call import Call
from fakeperf.core.presets import Preset
from fakeperf.nvidia.catalog import Chip, Family, Metrics
from fakeperf.nvidia.state import Nvidia


def strikes(call: Call, chip: Chip, family: Family, names: Collection[str]) -> bool:
    """Whether a fault keeps this batch of raw counters out of a config."""
    faults = call.process.state(Nvidia).computer.faults
    for fault in faults.declared(Preset.UNSCHEDULABLE_METRIC):
        refused = chip.has_evaluator(family) and _refused(chip.metrics(family), fault.options["metric"])
        if refused in names and faults.strikes(fault):
            call.process.faulted.add(call.function)
            return True
    return False


def _refused(metrics: Metrics, name: str) -> str | None:
    """Refusing the raw counter that the fewest metrics share leaves the most of them working."""
    return metrics.rarest_need(*found) if (found := metrics.find(name)) else None
