"""`fakeperf capture`: make catalogs from a real NVPW library."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from fakeperf.binding import StatusError
from fakeperf.contract.capture.chips import FolderCapture
from fakeperf.contract.capture.host import CaptureError, chip_names, open_library
from fakeperf.core.errors import SettingError, unknown
from fakeperf.nvidia.catalog import CatalogError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--library", type=Path, required=True, metavar="PATH", help="a real libnvperf_host.so")
    parser.add_argument(
        "--chip", action="append", metavar="NAME", help="a chip to capture; repeatable (default: all that it lists)"
    )
    parser.add_argument(
        "--domains-library",
        type=Path,
        metavar="PATH",
        help="a newer library to take RawCounterConfig's domains from, if --library has none",
    )
    parser.add_argument(
        "--output", type=Path, required=True, metavar="DIR", help="the catalog folder; other chips in it are kept"
    )


def run(args: argparse.Namespace) -> int:
    try:
        nv = open_library(args.library.expanduser())
        domain_source = open_library(args.domains_library.expanduser()) if args.domains_library else nv
        chips = _choose(args.chip, chip_names(nv))
        capture = FolderCapture(nv, domain_source, args.output.expanduser())
        for number, chip in enumerate(chips, 1):
            print(f"capturing {chip} ({number} of {len(chips)})", file=sys.stderr, flush=True)
            capture.add(chip)
    except (CaptureError, CatalogError, SettingError, StatusError, OSError) as error:
        print(f"fakeperf capture: {error}", file=sys.stderr)
        return 2
    return 0


def _choose(wanted: Sequence[str] | None, listed: Sequence[str]) -> list[str]:
    by_upper = {chip.upper(): chip for chip in listed}
    for name in wanted or ():
        if name.upper() not in by_upper:
            raise unknown("chip", name, listed)
    return list(dict.fromkeys(by_upper[name.upper()] for name in wanted or listed))
