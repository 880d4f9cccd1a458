"""What the probes share. They import nothing of fakeperf, so they run wherever a real library does."""

import importlib
import json
import os
import pkgutil
import resource
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

from recordings.comparison import PROBE_ERROR

SECONDS = 120

Emit = Callable[..., None]


def in_child(action: Callable[[Emit], None]) -> tuple[list[Any], str | None]:
    """What `action` emitted in a fork, and "crash" or "timeout" if it did not end. Real libraries do both."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(SECONDS)
            with os.fdopen(writer, "w") as pipe:
                action(lambda *message: print(json.dumps(message), file=pipe, flush=True))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        messages = [json.loads(line) for line in pipe if line.endswith("\n")]
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return messages, None if code == 0 else "timeout" if code == -signal.SIGALRM else "crash"


def isolated(action: Callable[[], Any]) -> Any:
    """What `action` returns in a fork, or "crash" or "timeout"."""

    def attempt(emit: Emit) -> None:
        try:
            emit(action())
        except Exception as error:
            emit({PROBE_ERROR: repr(error)})

    messages, fate = in_child(attempt)
    return fate or messages[0][0]


def cases_in(package: str) -> Iterator[tuple[str, Callable[..., Any], ModuleType]]:
    """Each function `case_NAME` of each module `TOPIC`, as "TOPIC.NAME", with its module."""
    for topic in sorted(found.name for found in pkgutil.iter_modules(importlib.import_module(package).__path__)):
        module = importlib.import_module(f"{package}.{topic}")
        for name, case in vars(module).items():
            if name.startswith("case_"):
                yield f"{topic}.{name.removeprefix('case_')}", case, module


def print_observations(cases: Mapping[str, Callable[[], Any]]) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as results:
        # Whatever a library prints stays out of the JSON.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        print(json.dumps({name: observe() for name, observe in cases.items()}, indent=1), file=results)
