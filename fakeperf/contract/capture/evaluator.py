"""A real library's MetricsEvaluator, which capture asks about every submetric."""

import ctypes
from collections.abc import Sequence
from typing import Any

from fakeperf.binding import Binding, buffer
from fakeperf.contract.capture.host import API, CaptureError, metric_names
from fakeperf.nvidia.catalog import Dependencies, Family, MetricType, Request, UnitFactor
from fakeperf.nvidia.catalog.metrics import INGREDIENTS

_ERROR = 1
_MAX_DEPENDENCIES = 1 << 14
_MAX_UNIT_FACTORS = 16


def _fill(struct: Any, request: Request) -> None:
    struct.metricType, struct.metricIndex, struct.rollupOp, struct.submetric = request


class Evaluator:
    """A MetricsEvaluator. The params of the two calls that are made for every submetric are built once."""

    def __init__(self, nv: Binding, chip: str, family: Family) -> None:
        self.nv = nv
        prefix = f"{API[family]}_MetricsEvaluator_"
        size = getattr(nv, prefix + "CalculateScratchBufferSize")(pChipName=chip).scratchBufferSize
        self._scratch = buffer(size)
        made = getattr(nv, prefix + "Initialize")(pScratchBuffer=self._scratch, scratchBufferSize=size, pChipName=chip)
        self._handle = made.pMetricsEvaluator
        self._counts_cycles = any(name.endswith("__cycles_elapsed") for name in self.names(MetricType.COUNTER))
        self._required = (ctypes.c_char_p * _MAX_DEPENDENCIES)()
        self._optional = (ctypes.c_char_p * _MAX_DEPENDENCIES)()
        self._factors = (nv.type("NVPW_DimUnitFactor") * _MAX_UNIT_FACTORS)()
        self._request = nv.struct("NVPW_MetricEvalRequest")
        self._dependency_params = self._dependency_query(self._array_fields(self._request, 1))
        self._unit_params = self._params(
            "GetMetricDimUnits",
            pMetricEvalRequest=self._request,
            metricEvalRequestStructSize=nv.size("NVPW_MetricEvalRequest"),
            pDimUnits=self._factors,
            dimUnitFactorStructSize=nv.size("NVPW_DimUnitFactor"),
        )

    def call(self, function: str, **fields: Any) -> Any:
        return getattr(self.nv, "MetricsEvaluator_" + function)(pMetricsEvaluator=self._handle, **fields)

    def names(self, metric_type: MetricType) -> list[str]:
        return metric_names(self.nv, self._handle, metric_type)

    def request_fields(self, requests: Sequence[Request]) -> dict[str, Any]:
        items = (type(self._request) * len(requests))()
        for item, request in zip(items, requests, strict=True):
            _fill(item, request)
        return self._array_fields(items, len(items))

    def dependencies(self, request: Request) -> Dependencies:
        if self._lacks_cycles_for(request):
            return Dependencies((), ())
        _fill(self._request, request)
        return self._ask_dependencies(self._dependency_params)

    def joint_dependencies(self, requests: Sequence[Request]) -> Dependencies:
        return self._ask_dependencies(self._dependency_query(self.request_fields(requests)))

    def units(self, request: Request) -> tuple[UnitFactor, ...]:
        if self._lacks_cycles_for(request) or (not self._counts_cycles and request.submetric.name.startswith("PEAK")):
            return ()
        _fill(self._request, request)
        self._unit_params.numDimUnits = _MAX_UNIT_FACTORS
        if not self._ask("GetMetricDimUnits", self._unit_params):
            return ()
        return tuple(UnitFactor(f.dimUnit, f.exponent) for f in self._factors[: self._unit_params.numDimUnits])

    def _lacks_cycles_for(self, request: Request) -> bool:
        """Maxwell counts no cycles. Asked for a submetric that needs them, 12.4 refuses and 11.7 crashes."""
        return not self._counts_cycles and not {"active", "elapsed"}.isdisjoint(INGREDIENTS[request.submetric])

    def _params(self, function: str, **fields: Any) -> Any:
        return self.nv.struct(f"NVPW_MetricsEvaluator_{function}_Params", pMetricsEvaluator=self._handle, **fields)

    def _array_fields(self, first: Any, count: int) -> dict[str, Any]:
        return {
            "pMetricEvalRequests": first,
            "numMetricEvalRequests": count,
            "metricEvalRequestStructSize": self.nv.size("NVPW_MetricEvalRequest"),
            "metricEvalRequestStrideSize": ctypes.sizeof(self._request),
        }

    def _dependency_query(self, requests: dict[str, Any]) -> Any:
        outputs = {"ppRawDependencies": self._required, "ppOptionalRawDependencies": self._optional}
        return self._params("GetMetricRawDependencies", **requests, **outputs)

    def _ask(self, function: str, params: Any) -> bool:
        """False for the plain ERROR with which a library refuses a submetric that the chip cannot give."""
        code = getattr(self.nv.library, "NVPW_MetricsEvaluator_" + function)(ctypes.byref(params))
        if code not in (0, _ERROR):
            raise CaptureError(f"NVPW_MetricsEvaluator_{function} answered status {code}")
        return not code

    def _ask_dependencies(self, params: Any) -> Dependencies:
        # A library from before optional dependencies leaves their count alone, and so writes no first name.
        self._optional[0] = None
        params.numRawDependencies = params.numOptionalRawDependencies = _MAX_DEPENDENCIES
        if not self._ask("GetMetricRawDependencies", params):
            return Dependencies((), ())
        optional = self._optional[: params.numOptionalRawDependencies] if self._optional[0] else []
        required = self._required[: params.numRawDependencies]
        return Dependencies(*(tuple(name.decode() for name in names if name) for names in (required, optional)))
