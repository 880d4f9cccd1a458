"""CounterDataBuilder: raw counters go in, and a counter data prefix comes out."""

from fakeperf.core.call import Answer, Call
from fakeperf.nvidia.catalog import Chip, Family
from fakeperf.nvidia.images import Prefix
from fakeperf.nvidia.structs.params import OLDER_PARAMS, Params
from fakeperf.nvpw.config import rules
from fakeperf.nvpw.config.chips import chosen_chip
from fakeperf.nvpw.config.listing import copy_out
from fakeperf.nvpw.config.requests import RawRequest, explain_unknown, read_counter_requests, read_metric_requests
from fakeperf.nvpw.library import Nvpw
from fakeperf.nvpw.registry import handles
from fakeperf.nvpw.status import Status


class CounterDataBuilder:
    """It serves every API, whichever function made it."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.counters: dict[str, bool] = {}

    def add(self, call: Call, requests: list[RawRequest], status_if_unknown: int) -> None:
        """Keeps the requests before the first unknown name."""
        graphics = self.chip.raw_counters(Family.GRAPHICS)
        for position, (name, keep_instances, _) in enumerate(requests):
            if name not in graphics and name not in self.chip.raw_counters(Family.COMPUTE):
                dropped = len(requests) - position
                message = f"was given {explain_unknown(name, self.chip)}, and dropped {dropped} of {len(requests)}"
                raise call.refuse(rules.BUILDER_UNKNOWN_COUNTER, status_if_unknown, message)
            self.counters[name] = keep_instances or self.counters.get(name, False)


def _builder(call: Call, p: Params) -> CounterDataBuilder:
    return call.resolve(p.pCounterDataBuilder, CounterDataBuilder, Status.INVALID_ARGUMENT)


@handles("NVPW_CounterDataBuilder_Create", "NVPW_CUDA_CounterDataBuilder_Create", takes=OLDER_PARAMS)
def create(nvpw: Nvpw, call: Call, p: Params) -> None:
    chip = chosen_chip(nvpw, call, p)
    if not chip.has_builder:
        raise Answer(Status.ERROR)
    p.pCounterDataBuilder = call.new_handle(CounterDataBuilder(chip))


@handles("NVPW_CounterDataBuilder_Destroy", takes=OLDER_PARAMS)
def destroy(nvpw: Nvpw, call: Call, p: Params) -> None:
    if p.pCounterDataBuilder:
        _builder(call, p)
        call.destroy_handle(p.pCounterDataBuilder)


@handles("NVPW_CounterDataBuilder_AddMetrics", takes=OLDER_PARAMS)
def add_metrics(nvpw: Nvpw, call: Call, p: Params) -> None:
    if_unknown = Status.ERROR if nvpw.nvidia.quirks.builder_refuses_unknown else Status.SUCCESS
    _builder(call, p).add(call, read_metric_requests(call, p), if_unknown)


@handles("NVPW_CounterDataBuilder_AddRawCounters")
def add_raw_counters(nvpw: Nvpw, call: Call, p: Params) -> None:
    _builder(call, p).add(call, read_counter_requests(call, p), Status.ERROR)


@handles("NVPW_CounterDataBuilder_GetCounterDataPrefix", takes=OLDER_PARAMS)
def get_counter_data_prefix(nvpw: Nvpw, call: Call, p: Params) -> None:
    builder = _builder(call, p)
    copy_out(call, p, Prefix(builder.chip.name, builder.counters, catalog=builder.chip.catalog).to_bytes())
