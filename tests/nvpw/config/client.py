"""A client's usual steps with configs and builders, and raw counters of GA102 to take them with."""

import ctypes

from fakeperf.binding import buffer
from fakeperf.nvidia.catalog import Catalogs, Family
from fakeperf.nvidia.images import Availability
from fakeperf.nvpw.client import raw_requests
from tests.support import status

OK, ERROR, INVALID, WRONG_STATE = "SUCCESS", "ERROR", "INVALID_ARGUMENT", "INVALID_CONTEXT_STATE"
UNKNOWN = "0x0123456789abcdef"


def needs(metric, family=Family.GRAPHICS):
    metrics = Catalogs().chip("GA102").metrics(family)
    return list(metrics.dependencies(metrics.parse(metric)).required)


INSTRUCTIONS, PCIE, TIME = map(needs, ("smsp__inst_executed.sum", "pcie__read_bytes.sum", "gpu__time_duration.sum"))
SM, L2 = (needs(f"{unit}__throughput.avg.pct_of_peak_sustained_elapsed") for unit in ("sm", "lts"))
SASS = needs("smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", Family.COMPUTE)


def availability(chip="GA102"):
    return buffer(Availability(chip).to_bytes())


def counter_requests(nv, names, domain=0, **fields):
    items = [nv.struct("NVPW_RawCounterRequest", pRawCounterName=name, domain=domain, **fields) for name in names]
    return {
        "rawCounterRequestStructSize": nv.size("NVPW_RawCounterRequest"),
        "numRawCounterRequests": len(items),
        "pRawCounterRequests": nv.array("NVPW_RawCounterRequest", items),
    }


class Handle:
    """`handle.Destroy()` calls NVPW_<KIND>_Destroy on it."""

    KIND = ""

    def __init__(self, nv, made):
        self.nv, self.status, self.handle = nv, status(made), getattr(made, "p" + self.KIND)

    def __getattr__(self, function):
        call = getattr(self.nv, f"{self.KIND}_{function}")
        return lambda **fields: call(**{"p" + self.KIND: self.handle}, **fields)

    def fetch(self, function):
        image = buffer(getattr(self, function)().bytesCopied)
        assert status(getattr(self, function)(bytesAllocated=len(image), pBuffer=image)) == OK
        return image


class Config(Handle):
    KIND = "RawMetricsConfig"

    def __init__(self, nv, api="VK", chip="GA102", activity=1):
        super().__init__(nv, getattr(nv, f"{api}_RawMetricsConfig_Create")(pChipName=chip, activityKind=activity))

    def begin(self, limit=0):
        return status(self.BeginPassGroup(maxPassCount=limit))

    def add(self, names):
        return status(self.AddMetrics(**raw_requests(self.nv, names)))

    def possible(self, names):
        answer = self.IsAddMetricsPossible(**raw_requests(self.nv, names))
        assert status(answer) == OK
        return bool(answer.isPossible)

    def group(self, names):
        assert [self.begin(), self.add(names), status(self.EndPassGroup())] == [OK] * 3
        return self

    def passes(self):
        return self.GetNumPasses_V2().numPasses

    def image(self, merge=False):
        assert status(self.GenerateConfigImage(mergeAllPassGroups=merge)) == OK
        return self.fetch("GetConfigImage")


class CounterConfig(Handle):
    KIND = "RawCounterConfig"

    def __init__(self, nv, api="VK", chip="GA102", activity=1):
        super().__init__(nv, getattr(nv, f"{api}_RawCounterConfig_Create")(pChipName=chip, activityKind=activity))

    def begin(self, *domains):
        return status(self.BeginPassGroup(numDomains=len(domains), pDomains=self.nv.array("uint32_t", domains)))

    def end(self, *domains):
        return status(self.EndPassGroup(numDomains=len(domains), pDomains=self.nv.array("uint32_t", domains)))

    def add(self, names, domain=0):
        return status(self.AddRawCounters(**counter_requests(self.nv, names, domain)))

    def schedulable(self, names, domain=0, **fields):
        answer = self.AreRawCountersSchedulable(**counter_requests(self.nv, names, domain), **fields)
        return bool(answer.schedulable) if status(answer) == OK else status(answer)

    def passes(self):
        return self.GetNumPasses().numPasses

    def listed(self, function, field, **fields):
        """Ask for the count, then for that many domains."""
        count = getattr(getattr(self, function)(**fields), "num" + field)
        domains = (ctypes.c_uint32 * count)()
        if count:
            assert status(getattr(self, function)(**fields, **{"num" + field: count, "p" + field: domains})) == OK
        return list(domains)
