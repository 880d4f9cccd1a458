"""The `fakeperf` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fakeperf.core.errors import SettingError
from fakeperf.native.cache import BuildError
from fakeperf.native.loader import RealLibraryError

USAGE_ERROR = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

_COMMANDS = {
    "run": ("fakeperf.cli.run", "run a command against emulated GPUs"),
    "demo": ("fakeperf.cli.demo", "profile a small frame and print its metrics"),
    "libs": ("fakeperf.cli.libs", "put fakeperf's replacement libraries into a folder"),
    "devices": ("fakeperf.cli.devices", "list the GPUs that can be emulated"),
    "metrics": ("fakeperf.cli.metrics", "search metrics, with their units and passes"),
    "explain": ("fakeperf.cli.explain", "explain a rule or a fault preset"),
    "inspect": ("fakeperf.cli.inspect", "show the ranges and values in an image"),
    "import": ("fakeperf.cli.import_csv", "make a scenario from the CSV of Nsight Compute"),
    "sweep": ("fakeperf.cli.sweep", "rerun a command once for each call site, with that call failing"),
    "contract": ("fakeperf.contract.command", "compare a real library with fakeperf"),
    "check-binding": ("fakeperf.contract.bindings.command", "compare a ctypes or cffi binding with the ABI"),
    "capture": ("fakeperf.contract.capture.command", "make metric catalogs from a real NVPW library"),
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print("fakeperf", import_module("importlib.metadata").version("fakeperf"))
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # The process is ours. Most of its objects come from imports and last, so walking them often would only slow it.
        argv = sys.argv[1:]
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    parser = argparse.ArgumentParser(prog="fakeperf", description="Test GPU profilers with no GPU.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version")
    commands = parser.add_subparsers(dest="subcommand", required=True, metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name in argv[:1]:  # Only the chosen one is imported.
            import_module(module).add_arguments(subparser)
    args = parser.parse_args(argv)
    try:
        status: int = import_module(_COMMANDS[args.subcommand][0]).run(args)
        sys.stdout.flush()
    except (SettingError, BuildError, RealLibraryError) as error:
        print(f"fakeperf: {error}", file=sys.stderr)
        return USAGE_ERROR
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
