"""The process that a real library is loaded into: `probe OUTPUT LIBRARY exports`, or `… SURFACE VERSION CASE`."""

import ctypes
import json
import sys
from pathlib import Path

from fakeperf.contract.cases import CASES
from fakeperf.contract.libraries import DROP_IN_SYMBOL, exports_of, versioned_surfaces
from fakeperf.contract.observer import Observer


def main(output: str, path: str, *task: str) -> None:
    library, surfaces = ctypes.CDLL(path), [surface for _, surface in versioned_surfaces()]
    with Path(output).open("w") as file:

        def write(record: object) -> None:
            print(json.dumps(record), file=file, flush=True)

        if task == ("exports",):
            names = {DROP_IN_SYMBOL}.union(*map(exports_of, surfaces))
            write(sorted(name for name in names if hasattr(library, name)))
        else:
            surface = next(surface for surface in surfaces if (surface.name, surface.abi.version) == task[:2])
            CASES[task[2]].perform(Observer(library, surface.abi, write, ctypes.CDLL))


if __name__ == "__main__":
    main(*sys.argv[1:])
