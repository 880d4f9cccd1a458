"""`fakeperf contract`."""

import argparse
import json
import sys
from itertools import groupby
from pathlib import Path

from fakeperf.contract.cases import Needs
from fakeperf.contract.libraries import (
    NONE_FOUND,
    RealLibrary,
    find_libraries,
    identify,
    real_required,
)
from fakeperf.contract.suite import Comparison, cases_for, compare, run_on_fakeperf
from fakeperf.core.errors import SettingError
from fakeperf.machine.apis import APIS
from fakeperf.model.settings import Settings

DIFFERS = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--library", action="append", type=Path, default=[], metavar="PATH",
        help="a real NVPW, GPA or NVPM library; repeatable (default: those of installed NVIDIA wheels)",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> int:
    libraries = [identify(path.expanduser().absolute()) for path in args.library] or find_libraries(())
    if not libraries and real_required():
        raise SettingError(NONE_FOUND)
    if not libraries:
        print(f"compared nothing, and ran {_run_alone()} cases on fakeperf alone; {NONE_FOUND}", file=sys.stderr)
    results = [(library, compare(library)) for library in libraries]
    if args.json:
        print(json.dumps([_document(*pair) for pair in results], indent=1))
    else:
        for pair in results:
            _print(*pair)
    return DIFFERS if any(result.differences for _, result in results) else 0


def _run_alone() -> int:
    libraries = [(api.name, surface) for api in APIS for surface in api.surfaces(Settings())]
    cases = {name: (case, *pair) for pair in libraries for name, case in cases_for(pair[1]).items()}
    for case, api, surface in cases.values():
        run_on_fakeperf(case, api, surface, gpu=case.needs is not Needs.NO_GPU)
    return len(cases)


def _document(library: RealLibrary, result: Comparison) -> dict[str, object]:
    return {
        "library": str(library.path),
        "api": library.api,
        "version": library.version,
        **vars(result),
        "functions": sorted(result.functions),
        "differences": [difference._asdict() for difference in result.differences],
    }


def _print(library: RealLibrary, result: Comparison) -> None:
    print(f"{library.path}: {library.api.upper()}, compared as version {library.version}")
    for case, reason in result.skipped.items():
        print(f"skipped {case}: {reason}")
    by_function = groupby(sorted(result.differences, key=lambda found: found.function), lambda found: found.function)
    for function, group in by_function:
        print(function)
        for _, case, aspect, real, fake in group:
            print(f"  {aspect}: {json.dumps(real)} from the library, {json.dumps(fake)} from fakeperf ({case})")
    differing = len({difference.function for difference in result.differences})
    print(f"{len(result.ran)} cases, {result.calls} calls of {len(result.functions)} functions: {differing} differ")
