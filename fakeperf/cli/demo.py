"""`fakeperf demo`: a Vulkan client of NVPW, which needs no compiler."""

import argparse
from contextlib import closing

from fakeperf.machine import Machine
from fakeperf.nvpw import client

_FRAME: client.Frame = {"frame": {"shadow": {}, "gbuffer": {}, "lighting": {}, "blit": {}}}
_METRICS = (
    "gpu__time_duration.sum",
    "smsp__inst_executed.sum",
    "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    "dram__throughput.avg.pct_of_peak_sustained_elapsed",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="decides the values (default: 0)")


def run(args: argparse.Namespace) -> int:
    # Never entered, since it has no children to build the drop-ins for.
    with closing(Machine("rtx3090", seed=args.seed, drop_ins=False)) as machine:
        machine.work("frame", "idle")
        machine.work("frame/shadow", "draw")
        machine.work("frame/gbuffer", "draw", pixels=3840 * 2160)
        machine.work("frame/lighting", "compute-bound", instructions=500_000_000)
        machine.work("frame/blit", "copy", bytes_read=3840 * 2160 * 4, bytes_written=3840 * 2160 * 4)
        nv = machine.binding()
        product, chip = client.start_vulkan(nv)
        with client.Evaluator(nv, chip) as evaluator:
            configuration = client.configure(nv, evaluator, _METRICS)
            table = evaluator.read(client.collect(nv, configuration, _FRAME), _METRICS)

    print(f"{product} ({chip}), emulated: {configuration.passes} passes x 2 nesting levels\n")
    headings = [metric.partition(".avg.") for metric in _METRICS]
    rows = [["range", *(name + " %" * bool(rest) for name, _, rest in headings)]]
    for path, values in table.items():
        rows.append([path, *(f"{value:,.{1 if 'pct' in metric else 0}f}" for metric, value in values.items())])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *numbers in rows:
        print(first.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), sep="  ")
    print(f"\n{machine.calls.total()} calls, {len(machine.violations)} violations")
    return 0
