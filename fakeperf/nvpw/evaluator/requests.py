"""NVPW_MetricEvalRequest, which has no header and comes with a size of its own."""

from collections.abc import Sequence
from functools import lru_cache

from fakeperf.abi.layout import Layout
from fakeperf.abi.memory import bounded
from fakeperf.core.call import Answer, Call
from fakeperf.nvidia import rules as shared_rules
from fakeperf.nvidia.catalog import SUBMETRICS, Metrics, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.evaluator import rules
from fakeperf.nvidia.structs.params import Params
from fakeperf.nvpw.status import Status
from fakeperf.nvpw.tables import NVPW_TABLE

_NO_ROLLUP = len(Rollup)


class _BadRequest(Exception):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


def element_layout(call: Call, name: str, claimed_size: int) -> Layout:
    layout = NVPW_TABLE.merged.layout(name, call.memory.model)
    if claimed_size not in (layout.end, layout.size):
        call.flag(shared_rules.STRUCT_SIZE, f"was given {claimed_size} as the size of {name}, which is {layout.end}")
    if not claimed_size:
        raise Answer(Status.INVALID_ARGUMENT)
    return layout


def write_request(call: Call, p: Params, request: Request) -> None:
    layout = element_layout(call, "NVPW_MetricEvalRequest", p.metricEvalRequestStructSize)
    rollup = _NO_ROLLUP if request.type == MetricType.RATIO else request.rollup
    fields = (request.metric_index, request.type, rollup, request.submetric)
    call.memory.write(p.pMetricEvalRequest, layout.codec.pack(*fields))


def read_request(call: Call, p: Params, metrics: Metrics) -> Request:
    """For its units, which a throughput has under any submetric."""
    layout = element_layout(call, "NVPW_MetricEvalRequest", p.metricEvalRequestStructSize)
    return _checked(call, metrics, layout, call.memory.read(p.pMetricEvalRequest, layout.end), layout.end, lax=True)[0]


def read_requests(call: Call, p: Params, metrics: Metrics) -> Sequence[Request]:
    layout = element_layout(call, "NVPW_MetricEvalRequest", p.metricEvalRequestStructSize)
    count, stride = bounded("the number of requests", p.numMetricEvalRequests), p.metricEvalRequestStrideSize
    if not count:
        raise call.refuse(rules.BAD_REQUEST, Status.INVALID_ARGUMENT, "was given no requests")
    if stride < layout.end:
        message = f"was given a stride of {stride} for requests of {layout.end} bytes"
        raise call.refuse(shared_rules.STRUCT_SIZE, Status.INVALID_ARGUMENT, message)
    if count > 1 and stride == layout.end != layout.size:
        call.flag(shared_rules.STRUCT_SIZE_PADDED, f"was given a stride of {stride}; an array's is {layout.size}")
    data = call.memory.read(p.pMetricEvalRequests, stride * (count - 1) + layout.end)
    return _checked(call, metrics, layout, data, stride)


def _checked(
    call: Call, metrics: Metrics, layout: Layout, data: bytes, stride: int, lax: bool = False
) -> Sequence[Request]:
    try:
        requests, tolerated = _parse(metrics, layout, data, stride, lax)
    except _BadRequest as error:
        raise call.refuse(rules.BAD_REQUEST, error.status, f"was given {error}") from None
    if tolerated:
        call.flag(rules.BAD_REQUEST, f"was given {tolerated}")
    return requests


@lru_cache(maxsize=4)
def _parse(metrics: Metrics, layout: Layout, data: bytes, stride: int, lax: bool) -> tuple[Sequence[Request], str]:
    """The requests, and a mistake in them that the real library lets pass.

    Cached, because a client evaluates the same requests for every range.
    """
    requests, tolerated = [], ""
    for at in range(0, len(data), stride):
        index, kind, rollup, submetric = layout.codec.unpack_from(data, at)
        try:
            rollup = Rollup.AVG if kind == MetricType.RATIO else Rollup(rollup)
            request = Request(MetricType(kind), index, rollup, Submetric(submetric))
            name = metrics.names(request.type)[index]
        except (ValueError, IndexError):
            message = f"a request with type {kind}, index {index}, rollup {rollup:d} and submetric {submetric}"
            raise _BadRequest(Status.INVALID_ARGUMENT, message) from None
        if not metrics.answers(request):
            tolerated = f"a request for {name} with the submetric {request.submetric.name}"
            if kind != MetricType.THROUGHPUT or not (lax or submetric in SUBMETRICS[MetricType.COUNTER]):
                raise _BadRequest(Status.ERROR, tolerated)
        requests.append(request)
    return requests, tolerated


def metric_type(call: Call, code: int) -> MetricType:
    if code not in list(MetricType):
        raise call.refuse(rules.BAD_REQUEST, Status.INVALID_ARGUMENT, f"was given the metric type {code}")
    return MetricType(code)
