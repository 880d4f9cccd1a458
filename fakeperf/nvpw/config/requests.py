"""The arrays of raw counter requests that configs and builders take."""

from typing import NamedTuple

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.nvidia import rules
from fakeperf.nvidia.catalog import Chip, Family
from fakeperf.nvidia.other_versions import versions_with_raw_counter
from fakeperf.nvidia.structs.params import Params, read_structs
from fakeperf.nvpw.status import Status

_COUNTER_REQUEST = "NVPW_RawCounterRequest"


class RawRequest(NamedTuple):
    name: str
    keep_instances: bool
    domain: int = 0


def read_metric_requests(call: Call, p: Params) -> list[RawRequest]:
    items = read_structs(call, "NVPA_RawMetricRequest", p.pRawMetricRequests, p.numMetricRequests)
    return [RawRequest(call.memory.text(item["pMetricName"]), bool(item["keepInstances"])) for item in items]


def read_counter_requests(call: Call, p: Params) -> list[RawRequest]:
    layout = call.layout(_COUNTER_REQUEST)
    if (size := p.rawCounterRequestStructSize) != layout.end:
        rule = rules.STRUCT_SIZE_PADDED if size == layout.size else rules.STRUCT_SIZE
        message = f"was given rawCounterRequestStructSize {size}, which should be {layout.end}"
        if not size:
            raise call.refuse(rule, Status.INVALID_ARGUMENT, message)
        call.flag(rule, message)
    if not p.numRawCounterRequests:
        raise call.refuse(rules.BAD_VALUE, Status.INVALID_ARGUMENT, "was given no requests")
    items = call.memory.read_structs(p.pRawCounterRequests, layout, p.numRawCounterRequests)
    if any(item["pPriv"] for item in items):
        message = f"was given a {_COUNTER_REQUEST} whose pPriv is not null"
        raise call.refuse(rules.PRIV_NOT_NULL, Status.INVALID_ARGUMENT, message)
    return [
        RawRequest(call.memory.text(item["pRawCounterName"]), bool(item["keepInstances"]), item["domain"])
        for item in items
    ]


def explain_unknown(name: str, chip: Chip) -> str:
    """Continues "was given", with the likely cause."""
    for family in Family:
        if name in chip.raw_counters(family):
            return f"{quote(name)}, a raw counter that {chip.name} has only for {family} APIs"
        if chip.has_evaluator(family) and chip.metrics(family).find(name):
            return f"the metric name {quote(name)} in place of its raw dependencies"
    if others := versions_with_raw_counter(chip, name):
        return f"{quote(name)}, a raw counter that on {chip.name} is known only to {others}"
    return f"{quote(name)}, which is no raw counter of {chip.name}"
