"""The flags that describe a machine."""

import argparse
from pathlib import Path
from typing import Any

from fakeperf.core.errors import SettingError


def add_library_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nvpw", metavar="VERSION", help="NVPW's exports and version, such as cuda-12.4 (default: all)"
    )
    parser.add_argument("--gpa", metavar="VERSION", help="3.7, 3.17 (the default) or 4.3")
    parser.add_argument("--cupti", action="store_true", default=None, help="also stand in for libcupti")


def add_device_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", action="append", dest="devices", metavar="NAME",
        help="a GPU, repeatable; `none` for no driver (default: rtx3090 and rx6800xt)",
    )  # fmt: skip


def add_catalog_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--catalogs", type=Path, metavar="DIR", help="catalogs made by `fakeperf capture`")


def add_machine_arguments(parser: argparse.ArgumentParser) -> None:
    add_device_argument(parser)
    parser.add_argument("--seed", type=int, metavar="N", help="decides the values that nothing declares (default: 0)")
    parser.add_argument("--scenario", type=Path, metavar="FILE", help="settings, work, pins and faults as TOML")
    add_catalog_arguments(parser)
    add_library_arguments(parser)


def machine_options(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of a Machine that serves only child processes."""
    names = ("devices", "seed", "scenario", "catalogs", "nvpw", "gpa", "cupti", "violations")
    return {"drop_ins": False, **{name: getattr(args, name, None) for name in names}}


def add_command_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...")


def command_of(args: argparse.Namespace) -> list[str]:
    command: list[str] = args.command[args.command[:1] == ["--"] :]
    if not command:
        raise SettingError(f"give a command, as in `fakeperf {args.subcommand} -- ./profiler`")
    return command
