"""Adding and removing counters. A call that names several changes all of them or none."""

from collections.abc import Sequence

from fakeperf.core.call import Call
from fakeperf.core.errors import quote
from fakeperf.core.presets import Preset
from fakeperf.nvpm import rules
from fakeperf.nvpm.calls.counters import named, numbered
from fakeperf.nvpm.catalog import Counter
from fakeperf.nvpm.context import Context
from fakeperf.nvpm.registry import nvpm_call
from fakeperf.nvpm.states import Event
from fakeperf.nvpm.status import answer, code, refuse


def require_enabled(context: Context, call: Call, counter: Counter) -> None:
    if counter not in context.enabled:
        raise refuse(call, rules.COUNTER_NOT_ENABLED, f"was given {quote(counter.name)}, which is not added")


def _change(context: Context, call: Call, counters: Sequence[Counter]) -> int:
    context.check(call, Event.CONFIGURE)
    return _add(context, call, counters) if "Add" in call.function else _remove(context, call, counters)


def _add(context: Context, call: Call, counters: Sequence[Counter]) -> int:
    faults, names = context.computer.faults, {counter.name for counter in counters}
    for fault in faults.declared(Preset.UNSCHEDULABLE_METRIC, context.gpu.index):
        if fault.options["metric"] in names and faults.strikes(fault):
            raise answer(call, "ERROR_INVALID_COUNTER")
    if not context.enabled:
        context.restart_interval()
    new = [counter for counter in dict.fromkeys(counters) if counter not in context.enabled]
    context.enabled += new
    return code(call, "OK" if len(new) == len(counters) else "WARNING_DUPLICATE")


def _remove(context: Context, call: Call, counters: Sequence[Counter]) -> int:
    removed = dict.fromkeys(counters)
    for counter in removed:
        require_enabled(context, call, counter)
    context.enabled = [counter for counter in context.enabled if counter not in removed]
    return code(call, "OK")


@nvpm_call("AddCounter")
@nvpm_call("RemoveCounter")
def change_by_number(context: Context, call: Call, number: int) -> int:
    return _change(context, call, [numbered(call, context.catalog, number)])


@nvpm_call("AddCounterByName")
@nvpm_call("RemoveCounterByName")
def change_by_name(context: Context, call: Call, name: int) -> int:
    return _change(context, call, [named(call, context.catalog, name)])


@nvpm_call("AddCounters")
@nvpm_call("RemoveCounters")
def change_several(context: Context, call: Call, count: int, numbers: int) -> int:
    listed = call.memory.read_array(numbers, "I", count)
    return _change(context, call, [numbered(call, context.catalog, number) for number in listed])


@nvpm_call("RemoveAllCounters")
def remove_all(context: Context, call: Call) -> int:
    return _change(context, call, context.enabled)
