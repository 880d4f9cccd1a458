"""`fakeperf import`."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path

from fakeperf.core.errors import SettingError
from fakeperf.core.output_file import OutputFile
from fakeperf.ncu.devices import named_card
from fakeperf.ncu.measurement import read_measurement
from fakeperf.ncu.numerals import Mark
from fakeperf.ncu.scenario_text import scenario_text
from fakeperf.ncu.summary import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `ncu --csv` printed")
    parser.add_argument("--output", type=Path, required=True, metavar="SCENARIO", help="the TOML file to write")
    parser.add_argument("--device", metavar="NAME", help="the GPU to emulate (default: the one that was measured)")
    parser.add_argument(
        "--decimal", choices=[mark.value for mark in Mark], help="the decimal mark (default: as the file shows)"
    )


def run(args: argparse.Namespace) -> int:
    with suppress(OSError):
        if args.output.samefile(args.file):
            raise SettingError(f"--output {args.output} is the file to import; choose another")
    card = None if args.device is None else named_card(args.device)
    measurement = read_measurement(args.file, card, args.decimal and Mark(args.decimal))
    output = OutputFile(args.output, live=False)
    # A scenario that goes down a pipe must stay TOML.
    stream = sys.stdout if output.replaces else sys.stderr
    try:
        output.write_line(scenario_text(measurement).removesuffix("\n"))
        output.finish()
    finally:
        output.discard()
    if output.error:
        raise SettingError(output.error)
    print(*summary(measurement), sep="\n", file=stream)
    return 0
