"""Planning passes with the counter library, and turning raw results into counters."""

from collections.abc import Sequence
from statistics import fmean

from fakeperf.core.call import Answer, Call
from fakeperf.gpa import rules
from fakeperf.gpa.arguments import invalid, require
from fakeperf.gpa.catalog import Counter, Input
from fakeperf.gpa.counter_list import CounterList
from fakeperf.gpa.offline.contexts import CounterLibrary
from fakeperf.gpa.registry import counter_library_call
from fakeperf.gpa.splitter import split
from fakeperf.gpa.status import Status

Passes = tuple[tuple[Input, ...], ...]


def _plan(
    library: CounterLibrary, call: Call, handle: int, indices: int, count: int, *, reports_last: bool
) -> tuple[CounterList, Passes]:
    require(call, counter_indices=indices)
    if not count:
        raise invalid(call, "no counters")
    counters = library.counters(call, handle)
    chosen = tuple(counters.at(call, index) for index in call.memory.read_array(indices, "I", count))
    if len(set(chosen)) < count:
        call.flag(rules.COUNTER_LISTED_TWICE, "was given a counter twice")
        raise Answer(Status.ALREADY_ENABLED if reports_last and chosen[-1] in chosen[:-1] else Status.OK)
    return counters, split(counters.catalog, chosen)


@counter_library_call("GetPassCount")
def get_pass_count(library: CounterLibrary, call: Call, handle: int, indices: int, count: int, output: int) -> None:
    _, passes = _plan(library, call, handle, indices, count, reports_last=True)
    call.memory.write_value(output, "I", len(passes))


@counter_library_call("GetCountersByPass")
def get_counters_by_pass(
    library: CounterLibrary, call: Call, handle: int, count: int, indices: int, pass_count: int, sizes: int, lists: int
) -> None:
    """Gives the number of passes, their sizes or their counters, by which of the last two pointers are null."""
    memory = call.memory
    require(call, pass_count=pass_count)
    counters, passes = _plan(library, call, handle, indices, count, reports_last=False)
    if not sizes:
        memory.write_value(pass_count, "I", len(passes))
    asked = memory.read_value(pass_count, "I") if sizes else len(passes)
    if lists:
        requests = memory.read_structs(lists, library.dialect.layout("PassCounter", memory.model), asked)
        for request in requests:
            inputs = _pass(call, passes, request["pass_index"])[: request["counter_count"]]
            if request["counter_indices"]:
                memory.write_array(request["counter_indices"], "I", _indices_of(counters, inputs))
    elif sizes:
        memory.write_array(sizes, "I", [len(_pass(call, passes, index)) for index in range(asked)])


def _pass(call: Call, passes: Passes, index: int) -> tuple[Input, ...]:
    if index >= len(passes):
        message = f"was asked for pass {index}, and the counters need {len(passes)}"
        raise call.refuse(rules.PASS_INDEX, Status.INDEX_OUT_OF_RANGE, message)
    return passes[index]


def _indices_of(counters: CounterList, inputs: Sequence[Input]) -> list[int]:
    """An input that the context does not show gets its hardware number, counted on from the public counters."""
    shown = {
        counter.inputs[0]: index for index, counter in enumerate(counters.counters) if counter.source == "hardware"
    }
    public = len(counters.counters) - len(shown)
    return [shown.get(input_, public + counters.catalog.number(input_)) for input_ in inputs]


@counter_library_call("ComputeDerivedCounterResult", note="one rule stands in for AMD's formulas")
def compute_derived_counter(
    library: CounterLibrary, call: Call, handle: int, index: int, results: int, count: int, output: int
) -> None:
    if not count and library.dialect.major >= 4:
        raise invalid(call, "no raw results")
    require(call, raw_results=results, output=output)
    counter = library.counters(call, handle).at(call, index, Status.FAILED)
    if counter.source != "public":
        raise call.refuse(rules.COUNTER_INDEX, Status.FAILED, f"was given the hardware counter {counter.name}")
    if count != len(counter.inputs):
        message = f"was given {count} raw results, and {counter.name} has {len(counter.inputs)}"
        raise call.refuse(rules.RAW_RESULT_COUNT, Status.FAILED, message)
    call.memory.write_value(output, "d", _derive(counter, call.memory.read_array(results, "Q", count)))


def _derive(counter: Counter, results: Sequence[int]) -> float:
    """A percentage sets the first event against the last. Cycles are the largest result, and all else the sum."""
    if counter.usage != "percentage":
        return float(max(results) if counter.usage == "cycles" else sum(results))
    by_event: dict[tuple[str, int], list[int]] = {}
    for (block, _, event), result in zip(counter.inputs, results, strict=True):
        by_event.setdefault((block.name, event), []).append(result)
    means = [fmean(instances) for instances in by_event.values()]
    return min(100 * means[0] / means[-1], 100) if means[-1] else 0


@counter_library_call(
    "ComputeDerivedSpmCounterResults",
    note="checks its arguments, then answers API_NOT_SUPPORTED: there is no trace data",
)
def compute_streaming_counters(
    library: CounterLibrary, call: Call, handle: int, data: int, count: int, indices: int, output: int
) -> None:
    require(call, data=data, counter_indices=indices, output=output)
    [spm] = call.memory.read_structs(data, library.dialect.layout("SpmData", call.memory.model), 1)
    require(call, timestamps=spm["timestamps"], counter_info=spm["spm_counter_info"], samples=spm["counter_data_16bit"])
    samples = spm["number_of_timestamps"] * spm["number_of_spm_counter_info"]
    if not (
        count and samples == spm["number_of_counter_data"] > 0 and spm["number_of_bytes_per_counter_data"] in (2, 4)
    ):
        raise invalid(call, "streaming data whose counts are zero or disagree")
    library.counters(call, handle)
    raise Answer(Status.API_NOT_SUPPORTED)
