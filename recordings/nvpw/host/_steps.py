"""Small client-side steps shared by the cases."""

import ctypes as C
import math

from recordings.memory import array, buffer, text, texts

COUNTER, RATIO, THROUGHPUT = 0, 1, 2
PROFILER = 1
REQUEST_SIZE, REQUEST_STRIDE, FACTOR_SIZE = 12, 16, 5
OK = "SUCCESS"


def text_array(names):
    return (C.c_char_p * len(names))(*[name.encode() for name in names])


def number(value):
    return "nan" if math.isnan(value) else str(value) if math.isinf(value) else float(f"{value:.9g}")


def enum_name(nv, enum, value, prefix):
    return next((k[len(prefix) :] for k, v in nv.abi["enums"][enum].items() if v == value), value)


def api_call(nv, api, function, **fields):
    return getattr(nv, f"{api}_{function}")(**fields)


def two_step(getter, **owner):
    """Size query, then copy. Returns the bytes' block, or the failing status."""
    query = getter(**owner)
    if query.status != OK:
        return query.status
    block = buffer(query.bytesCopied)
    copy = getter(**owner, bytesAllocated=len(block), pBuffer=block)
    return block if copy.status == OK else copy.status


def set_isolated(struct, offset, value):
    """The CUDA headers call this byte `isolated`; the graphics headers leave it reserved."""
    C.c_uint8.from_address(C.addressof(struct) + offset).value = value
    return struct


def raw_requests(nv, names, isolated=1, keep=1, **extra):
    items = [
        set_isolated(nv.struct("NVPA_RawMetricRequest", pMetricName=name, keepInstances=keep, **extra), 0x18, isolated)
        for name in names
    ]
    return {
        "pRawMetricRequests": (nv.type("NVPA_RawMetricRequest") * len(items))(*items),
        "numMetricRequests": len(items),
    }


class Evaluator:
    """`ev.GetMetricNames(...)` calls NVPW_MetricsEvaluator_GetMetricNames on this evaluator."""

    def __init__(self, nv, chip="GA102", api="VK", image=None):
        nv.InitializeHost()
        size = api_call(nv, api, "MetricsEvaluator_CalculateScratchBufferSize", pChipName=chip).scratchBufferSize
        source = (
            {"pChipName": chip} if image is None else {"pCounterDataImage": image, "counterDataImageSize": len(image)}
        )
        made = api_call(
            nv, api, "MetricsEvaluator_Initialize", pScratchBuffer=buffer(size), scratchBufferSize=size, **source
        )
        self.nv, self.status, self.handle = nv, made.status, made.pMetricsEvaluator

    def __getattr__(self, function):
        return lambda **fields: getattr(self.nv, "MetricsEvaluator_" + function)(
            pMetricsEvaluator=self.handle, **fields
        )

    def names(self, kind):
        got = self.GetMetricNames(metricType=kind)
        return [text(got.pMetricNames + at) for at in array(C.c_size_t, got.pMetricNameBeginIndices, got.numMetrics)]

    def convert(self, name):
        request = self.nv.struct("NVPW_MetricEvalRequest")
        return self.ConvertMetricNameToMetricEvalRequest(
            pMetricName=name, pMetricEvalRequest=request, metricEvalRequestStructSize=REQUEST_SIZE
        ).status, request

    def parse(self, name):
        """[type, base name, rollup, submetric], or the failing status. Ratios have no rollup."""
        status, request = self.convert(name)
        if status != OK:
            return status
        return [
            enum_name(self.nv, "NVPW_MetricType", request.metricType, "NVPW_METRIC_TYPE_"),
            self.names(request.metricType)[request.metricIndex],
            None
            if request.metricType == RATIO
            else enum_name(self.nv, "NVPW_RollupOp", request.rollupOp, "NVPW_ROLLUP_OP_"),
            enum_name(self.nv, "NVPW_Submetric", request.submetric, "NVPW_SUBMETRIC_"),
        ]

    def request(self, metric):
        if not isinstance(metric, str):
            return metric
        status, request = self.convert(metric)
        if status != OK:
            raise LookupError(f"{metric}: {status}")
        return request

    def requests(self, metrics):
        items = (self.nv.type("NVPW_MetricEvalRequest") * len(metrics))(*map(self.request, metrics))
        return {
            "pMetricEvalRequests": items,
            "numMetricEvalRequests": len(items),
            "metricEvalRequestStructSize": REQUEST_SIZE,
            "metricEvalRequestStrideSize": REQUEST_STRIDE,
        }

    def dependencies(self, metrics):
        """(required, optional) raw counter names, or the failing status."""
        requests = self.requests(metrics)
        query = self.GetMetricRawDependencies(**requests)
        if query.status != OK:
            return query.status
        needed, optional = (C.c_char_p * query.numRawDependencies)(), (C.c_char_p * query.numOptionalRawDependencies)()
        got = self.GetMetricRawDependencies(
            **requests,
            ppRawDependencies=needed,
            numRawDependencies=len(needed),
            ppOptionalRawDependencies=optional,
            numOptionalRawDependencies=len(optional),
        )
        if got.status != OK:
            return got.status
        return (
            [n.decode() for n in needed[: got.numRawDependencies]],
            [n.decode() for n in optional[: got.numOptionalRawDependencies]],
        )

    def raw(self, *metrics):
        """Required raw counters, metric by metric, without repeats."""
        return list(dict.fromkeys(name for metric in metrics for name in self.dependencies([metric])[0]))

    def units(self, metric):
        """[[unit, exponent], ...], or the failing status."""
        fields = {
            "pMetricEvalRequest": self.request(metric),
            "metricEvalRequestStructSize": REQUEST_SIZE,
            "dimUnitFactorStructSize": FACTOR_SIZE,
        }
        query = self.GetMetricDimUnits(**fields)
        if query.status != OK or not query.numDimUnits:
            return [] if query.status == OK else query.status
        factors = (self.nv.type("NVPW_DimUnitFactor") * query.numDimUnits)()
        self.GetMetricDimUnits(**fields, pDimUnits=factors, numDimUnits=len(factors))
        return [
            [enum_name(self.nv, "NVPW_DimUnitName", f.dimUnit, "NVPW_DIM_UNIT_"), C.c_int8(f.exponent).value]
            for f in factors
        ]

    def set_device(self, image):
        return self.SetDeviceAttributes(pCounterDataImage=image, counterDataImageSize=len(image)).status

    def evaluate(self, metrics, image, index=0):
        """[status, values]; a value the call left alone reads "untouched"."""
        values = (C.c_double * len(metrics))(*[-777.0] * len(metrics))
        params = self.nv.struct(
            "NVPW_MetricsEvaluator_EvaluateToGpuValues_Params",
            pMetricsEvaluator=self.handle,
            pCounterDataImage=image,
            counterDataImageSize=len(image),
            rangeIndex=index,
            pMetricValues=values,
            **self.requests(metrics),
        )
        status = self.nv.call("NVPW_MetricsEvaluator_EvaluateToGpuValues", set_isolated(params, 0x50, 1))
        return [status, ["untouched" if v == -777.0 else number(v) for v in values]]


class Config:
    def __init__(self, nv, chip="GA102", api="VK", kind=PROFILER):
        nv.InitializeHost()
        made = api_call(nv, api, "RawMetricsConfig_Create", activityKind=kind, pChipName=chip)
        self.nv, self.status, self.handle = nv, made.status, made.pRawMetricsConfig

    def __getattr__(self, function):
        return lambda **fields: getattr(self.nv, "RawMetricsConfig_" + function)(
            pRawMetricsConfig=self.handle, **fields
        )

    def begin(self, limit=0):
        return self.BeginPassGroup(maxPassCount=limit).status

    def end(self):
        return self.EndPassGroup().status

    def add(self, names, **flags):
        return self.AddMetrics(**raw_requests(self.nv, names, **flags)).status

    def possible(self, names, **flags):
        got = self.IsAddMetricsPossible(**raw_requests(self.nv, names, **flags))
        return bool(got.isPossible) if got.status == OK else got.status

    def group(self, names, limit=0, **flags):
        return [self.begin(limit), self.add(names, **flags), self.end()]

    def generate(self, merge=0):
        return self.GenerateConfigImage(mergeAllPassGroups=merge).status

    def passes(self):
        got = self.GetNumPasses_V2()
        return got.numPasses if got.status == OK else got.status

    def passes_v1(self):
        got = self.GetNumPasses()
        return (
            {"pipelined": got.numPipelinedPasses, "isolated": got.numIsolatedPasses} if got.status == OK else got.status
        )

    def image(self):
        return two_step(self.GetConfigImage)

    def names(self):
        return [
            text(self.GetMetricProperties_V2(metricIndex=i).pMetricName) for i in range(self.GetNumMetrics().numMetrics)
        ]


class Builder:
    def __init__(self, nv, chip="GA102", cuda=False):
        nv.InitializeHost()
        made = (nv.CUDA_CounterDataBuilder_Create if cuda else nv.CounterDataBuilder_Create)(pChipName=chip)
        self.nv, self.status, self.handle = nv, made.status, made.pCounterDataBuilder

    def __getattr__(self, function):
        return lambda **fields: getattr(self.nv, "CounterDataBuilder_" + function)(
            pCounterDataBuilder=self.handle, **fields
        )

    def add(self, names, **flags):
        return self.AddMetrics(**raw_requests(self.nv, names, **flags)).status

    def prefix(self):
        return two_step(self.GetCounterDataPrefix)


def count_passes(nv, metrics, chip="GA102", api="VK", optional=False):
    """Passes for `metrics` in one pass group, or the first failing status."""
    ev, config = Evaluator(nv, chip, api), Config(nv, chip, api)
    config.begin()
    for metric in metrics:
        needed, extra = ev.dependencies([metric])
        if needed and (status := config.add(needed)) != OK:
            return status
        for name in extra if optional else []:
            config.add([name])
    config.end()
    config.generate()
    return config.passes()


def make_prefix(nv, metrics, chip="GA102", api="VK", keep=1):
    builder = Builder(nv, chip)
    builder.add(Evaluator(nv, chip, api).raw(*metrics), keep=keep)
    return builder.prefix()


def image_options(nv, prefix, api="VK", ranges=4, nodes=None, length=32):
    name = f"NVPW_{api}_Profiler_CounterDataImageOptions"
    options = nv.struct(
        name,
        pCounterDataPrefix=prefix,
        counterDataPrefixSize=len(prefix),
        maxNumRanges=ranges,
        maxNumRangeTreeNodes=ranges if nodes is None else nodes,
        maxRangeNameLength=length,
    )
    return {"pOptions": options, "counterDataImageOptionsSize": options.structSize}


def make_image(nv, prefix, api="VK", **limits):
    """A freshly initialised counter data image, or the failing status."""
    options = image_options(nv, prefix, api, **limits)
    size = api_call(nv, api, "Profiler_CounterDataImage_CalculateSize", **options)
    if size.status != OK:
        return size.status
    image = buffer(size.counterDataImageSize)
    made = api_call(
        nv,
        api,
        "Profiler_CounterDataImage_Initialize",
        **options,
        counterDataImageSize=len(image),
        pCounterDataImage=image,
    )
    return image if made.status == OK else made.status


def copy_image(nv, prefix, source, ranges=4, nodes=None, length=32):
    fields = {
        "pCounterDataPrefix": prefix,
        "counterDataPrefixSize": len(prefix),
        "maxNumRanges": ranges,
        "pCounterDataSrc": source,
        "maxNumRangeTreeNodes": ranges if nodes is None else nodes,
        "maxRangeNameLength": length,
    }
    size = nv.CounterData_CalculateCounterDataImageCopySize(**fields)
    if size.status != OK:
        return size.status
    image = buffer(size.copyDataImageCounterSize)
    made = nv.CounterData_InitializeCounterDataImageCopy(**fields, pCounterDataDst=image)
    return image if made.status == OK else made.status


def outcome(made):
    """The status behind a helper that returns either a block or a failing status."""
    return made if isinstance(made, str) else OK


def num_ranges(nv, image):
    got = nv.CounterData_GetNumRanges(pCounterDataImage=image)
    return got.numRanges if got.status == OK else got.status


def chip_of(nv, image):
    got = nv.CounterData_GetChipName(pCounterDataImage=image, counterDataImageSize=len(image))
    return text(got.pChipName) if got.status == OK else got.status


def descriptions(nv, image, index, function="Profiler_CounterData_GetRangeDescriptions"):
    query = getattr(nv, function)(pCounterDataImage=image, rangeIndex=index)
    if query.status != OK:
        return query.status
    names = (C.c_char_p * query.numDescriptions)()
    got = getattr(nv, function)(
        pCounterDataImage=image, rangeIndex=index, numDescriptions=len(names), ppDescriptions=names
    )
    return [None if n is None else n.decode() for n in names] if got.status == OK else got.status


class Combiner:
    def __init__(self, nv, image):
        made = nv.CounterDataCombiner_Create(pCounterDataDst=image)
        self.nv, self.status, self.handle = nv, made.status, made.pCounterDataCombiner

    def __getattr__(self, function):
        return lambda **fields: getattr(self.nv, "CounterDataCombiner_" + function)(
            pCounterDataCombiner=self.handle, **fields
        )

    def range(self, *path):
        got = self.CreateRange(numDescriptions=len(path), ppDescriptions=text_array(path))
        return got.rangeIndexDst if got.status == OK else got.status


class Context:
    """The legacy MetricsContext."""

    def __init__(self, nv, chip="GA102"):
        nv.InitializeHost()
        made = nv.CUDA_MetricsContext_Create(pChipName=chip)
        self.nv, self.status, self.handle = nv, made.status, made.pMetricsContext

    def __getattr__(self, function):
        return lambda **fields: getattr(self.nv, "MetricsContext_" + function)(pMetricsContext=self.handle, **fields)

    def listing(self, function, pointer, count, **fields):
        got = getattr(self, function + "_Begin")(**fields)
        if got.status != OK:
            return got.status
        names = texts(getattr(got, pointer), getattr(got, count)) or []
        getattr(self, function + "_End")()
        return names

    def properties(self, name):
        got = self.GetMetricProperties_Begin(pMetricName=name)
        if got.status != OK:
            return got.status
        seen = {
            "has_description": bool(text(got.pDescription)),
            "units": text(got.pDimUnits),
            "raw": sorted(texts(got.ppRawMetricDependencies) or []),
            "optional": sorted(texts(got.ppOptionalRawMetricDependencies) or []),
        }
        self.GetMetricProperties_End()
        return seen


def vary_header(nv, function, fields, output=None):
    """Call `function` with each kind of structSize, and with pPriv set. `fields()` gives fresh valid inputs.

    Each result is the status, followed by whether `output` was filled in. The memory behind the
    params is always whole and zero-padded, whatever structSize claims.
    """
    name = nv.abi["functions"]["NVPW_" + function]
    exact, seen = nv.abi["structs"][name]["struct_size"], {}
    for label, size, private in (
        ("exact", exact, False),
        ("zero", 0, False),
        ("header_only", 16, False),
        ("one_short", exact - 1, False),
        ("larger", exact + 64, False),
        ("priv", exact, True),
    ):
        valid = nv.struct(name, **fields(), structSize=size, pPriv=buffer(256) if private else None)
        params = nv.type(name).from_buffer(buffer(C.sizeof(valid) + 64))
        C.memmove(C.byref(params), C.byref(valid), C.sizeof(valid))
        status = nv.call("NVPW_" + function, params)
        seen[label] = status if output is None else [status, bool(getattr(params, output))]
    return seen


def version(nv, api_set):
    got = nv.QueryVersionNumber(apiSet=api_set)
    return (
        [got.major, got.minor, got.patch, got.relMajor, got.relMinor, got.relPatch] if got.status == OK else got.status
    )


def lookup(nv, name):
    find = nv.lib().NVPA_GetProcAddress
    find.restype, find.argtypes = C.c_void_p, [C.c_char_p]
    return find(name.encode())


def image_passes(nv, image):
    v1, v2 = nv.Config_GetNumPasses(pConfig=image), nv.Config_GetNumPasses_V2(pConfig=image)
    return {"v1": [v1.status, v1.numPipelinedPasses, v1.numIsolatedPasses], "v2": [v2.status, v2.numPasses]}


def short_buffers(getter):
    """What a function that copies an image does with too little room."""
    size, seen = getter().bytesCopied, {}
    for label, claimed in (("one_short", size - 1), ("zero", 0)):
        block = buffer(size, 0xAB)
        got = getter(bytesAllocated=claimed, pBuffer=block)
        seen[label] = {
            "status": got.status,
            "reports_full_size": got.bytesCopied == size,
            "untouched": set(block) == {0xAB},
        }
    return seen
