"""Runs the contract cases on fakeperf and on a real library, and compares the answers."""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, NamedTuple

from fakeperf.contract.cases import CASES, Case, Needs
from fakeperf.contract.cases.cupti_host import CUPTI_SONAME
from fakeperf.contract.libraries import RealLibrary, exports_of, has_gpu, run_probe, version_setting
from fakeperf.contract.observer import BEGUN, Observation, Observer
from fakeperf.core.surface import Surface
from fakeperf.cupti.tables import CUPTI_TABLE
from fakeperf.driver.cards import NO_DEVICE
from fakeperf.machine import Machine

_END = "none"
_OF_THE_OTHER_SYSTEM = ("NVPW_EGL_",) if sys.platform == "win32" else ("NVPW_D3D1", "NVPW_Adapter_")


class Difference(NamedTuple):
    function: str
    case: str
    aspect: str
    real: Any
    fake: Any


@dataclass
class Comparison:
    calls: int = 0
    functions: set[str] = field(default_factory=set)
    differences: list[Difference] = field(default_factory=list)
    ran: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


class _NoCuda:
    """fakeperf's CUPTI has a current context without libcuda, whose calls can therefore all succeed."""

    def __getattr__(self, name: str) -> Any:
        return lambda *_: 0


def cases_for(surface: Surface) -> dict[str, Case]:
    return {name: case for name, case in CASES.items() if fnmatchcase(surface.name, case.surfaces)}


def run_on_fakeperf(case: Case, api: str, surface: Surface, gpu: bool) -> list[Observation]:
    """Raises ViolationError if a case that may run beside a GPU makes a wrong call."""
    observations: list[Observation] = []
    with Machine(
        None if gpu else NO_DEVICE,
        violations="fail" if case.needs in (Needs.NOTHING, Needs.GPU) else "ignore",
        cupti=True,
        drop_ins=False,
        **version_setting(api, surface.abi.version),
    ) as machine:

        def load(name: str) -> Any:
            return _NoCuda() if name.startswith("libcuda") else machine.cdll(name.partition(".so")[0] + ".so")

        case.perform(Observer(load(surface.sonames[0]), surface.abi, observations.append, load))
    # Through JSON, as the real library's are.
    return [Observation(*record) for record in json.loads(json.dumps(observations))]


def _reason_to_skip(case: Case, library: RealLibrary, gpu: bool) -> str:
    if function := case.cupti_function:
        if (
            library.version not in CUPTI_TABLE.versions
            or function not in CUPTI_TABLE.version(library.version).functions
        ):
            return f"needs {function}, which this version lacks"
        if not library.path.with_name(CUPTI_SONAME).is_file():
            return f"needs {CUPTI_SONAME} beside the library"
    return case.needs.value if (case.needs is Needs.GPU) != gpu else ""


def compare(library: RealLibrary) -> Comparison:
    result, surface, gpu = Comparison(), library.surface, has_gpu(library.vendor)
    for name in sorted(exports_of(surface) - library.exports):
        if not name.startswith(_OF_THE_OTHER_SYSTEM):
            result.differences.append(Difference(name, "exports", "exported", False, True))
    for name, case in cases_for(surface).items():
        if reason := _reason_to_skip(case, library, gpu):
            result.skipped[name] = reason
            continue
        records, failure = run_probe(library.path, surface.name, library.version, name)
        real = [Observation(*record) for record in records]
        if failure:
            real.append(Observation(real[-1].function if real else "", "status", failure))
        called = [observation.function for observation in real if observation.aspect == BEGUN]
        result.ran.append(name)
        result.calls += len(called)
        result.functions.update(called)
        result.differences += differences(name, real, run_on_fakeperf(case, library.api, surface, gpu))
    return result


def differences(case: str, real: list[Observation], fake: list[Observation]) -> Iterator[Difference]:
    """Each distinct one, up to where the two libraries led the case to different calls."""
    seen: list[Difference] = []
    for (function, ours), (other, theirs) in zip(_by_call(fake), _by_call(real), strict=False):
        if function != other:
            if not seen:
                yield Difference(function if other == _END else other, case, "the next call", other, function)
            return
        for aspect in filter(theirs.__contains__, ours):
            difference = Difference(function, case, aspect, theirs[aspect], ours[aspect])
            if difference.real != difference.fake and difference not in seen:
                seen.append(difference)
                yield difference


def _by_call(observations: list[Observation]) -> Iterator[tuple[str, dict[str, Any]]]:
    """What was noted about each call. It ends with _END, so that a shorter list shows."""
    number = 0

    def call_of(observation: Observation) -> tuple[int, str]:
        nonlocal number
        number += observation.aspect == BEGUN
        return number, observation.function

    for (_, function), group in groupby(observations, call_of):
        yield function, {observation.aspect: observation.value for observation in group}
    yield _END, {}
