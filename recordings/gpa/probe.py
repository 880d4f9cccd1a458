"""Observes the GPUPerfAPI that the loader finds: `python -m recordings.gpa.probe 3.7|3.17|4.3`.

It must present a Radeon RX 6800 XT (0x1002:0x73BF, revision 0xC1), accept made-up graphics handles, and have results
ready once a command list has ended.

A case is a function `case_NAME(g)`. Its module may set APIS (any of "vk", "gl" and "counters"; by default "vk") and
VERSIONS. The call that kills or hangs a case is recorded as "crash" or "timeout", after what was observed before it.
"""

import json
import sys
from functools import partial
from pathlib import Path

from recordings.comparison import PROBE_ERROR
from recordings.gpa.library import Gpa, SetupFailed
from recordings.probing import cases_in, in_child, print_observations


def observe(abi, api, case):
    def attempt(emit):
        try:
            case(Gpa(abi, api, emit))
        except SetupFailed as error:
            emit("set-up failed", str(error))
        except Exception as error:
            emit(PROBE_ERROR, repr(error))

    messages, fate = in_child(attempt)
    seen, running = {}, None
    # [label] says that a call starts, [None] that it returned, and [label, value] what was observed.
    for label, *value in messages:
        running = None if value else label
        if value:
            seen[label] = value[0]
    return seen | {running or "outcome": fate} if fate else seen


if __name__ == "__main__":
    version = sys.argv[1]
    abi = json.loads(Path(__file__).with_name(f"abi-{version}.json").read_text())
    cases = {
        f"{api}/{name}": partial(observe, abi, api, case)
        for name, case, module in cases_in("recordings.gpa.cases")
        if version in getattr(module, "VERSIONS", [version])
        for api in getattr(module, "APIS", ["vk"])
    }
    print_observations(dict(sorted(cases.items())))
