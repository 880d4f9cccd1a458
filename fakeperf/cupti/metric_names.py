"""Full metric names, which CUPTI's newer calls take where NVPW takes requests or raw counters."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.rules import ERROR, MEASURED, Rule
from fakeperf.cupti.status import Result
from fakeperf.nvidia.catalog import Chip, Family, Request
from fakeperf.nvidia.catalog.metrics import USUAL_SUFFIX
from fakeperf.nvidia.images import Prefix
from fakeperf.nvidia.other_versions import versions_with_metric

BAD_METRIC_NAME = Rule(
    "CUPTI-BAD-METRIC-NAME", ERROR, MEASURED,
    "A metric to evaluate, or to make room for in an image, is not a full name of its chip and profiler.",
    "The real EvaluateToGpuValues refuses the whole batch, and writes no value.",
    "Use the names that ConfigAddMetrics accepted: a base name, followed by one of its sub-metrics.",
)  # fmt: skip

_PROFILERS = {Family.COMPUTE: "the range profiler", Family.GRAPHICS: "PM sampling"}


def explain_bad_name(chip: Chip, family: Family, name: str) -> str:
    """Continues "was given", with the likely cause."""
    metrics = chip.metrics(family)
    if found := metrics.find(name):
        example = metrics.names(found[0])[found[1]] + USUAL_SUFFIX[found[0]]
        return f"{quote(name)}, which does not end in a sub-metric of its type, as {example} does"
    for other in Family:
        if chip.has_evaluator(other) and chip.metrics(other).find(name):
            return f"{quote(name)}, which {chip.name} has only for {_PROFILERS[other]}"
    if versions := versions_with_metric(chip, family, name):
        return f"{quote(name)}, which on {chip.name} is known only to {versions}"
    return f"{quote(name)}, which is no metric of {chip.name}"


def requests_for(
    call: Call, chip: Chip, family: Family, names: Sequence[str], status: int, rule: Rule = BAD_METRIC_NAME
) -> list[Request]:
    """The first bad name breaks `rule`, and ends the call with `status`."""
    parse, requests = chip.metrics(family).parse, []
    for name in names:
        if (request := parse(name)) is None:
            raise call.refuse(rule, status, f"was given {explain_bad_name(chip, family, name)}")
        requests.append(request)
    return requests


def prefix_for(call: Call, chip: Chip, family: Family, names: Sequence[str]) -> Prefix:
    """Take `chip` from `catalogs.newest`, as a host object does. Instances are kept, so that min and max evaluate."""
    requests = requests_for(call, chip, family, names, Result.INVALID_PARAMETER)
    counters = chip.metrics(family).dependencies(*requests).required
    return Prefix(chip.name, dict.fromkeys(counters, True), catalog=chip.catalog)
