"""Gathers the handlers of the main libraries and of the counter library."""

from fakeperf.abi.table import Abi
from fakeperf.core.surface import Behaviour, Function
from fakeperf.gpa import entry_points  # noqa: F401
from fakeperf.gpa.calls import contexts, counters, lifecycle, results, samples, selection, sessions, traces  # noqa: F401
from fakeperf.gpa.dialect import unprefixed
from fakeperf.gpa.offline import passes, queries  # noqa: F401
from fakeperf.gpa.registry import api_call, counter_library_call, logged


def main_functions(abi: Abi) -> dict[str, Function]:
    return {name: _logged(function) for name, function in api_call.functions(abi, unprefixed).items()}


def counter_functions(abi: Abi) -> dict[str, Function]:
    return counter_library_call.functions(abi, unprefixed)


def _logged(function: Function) -> Function:
    def behaviour() -> Behaviour:
        serve, note = function.behaviour()
        return Behaviour(logged(unprefixed(function.name), serve), note)

    return function._replace(behaviour=behaviour)
