"""`fakeperf devices`."""

import argparse

from fakeperf.cli.output import add_json_argument, print_json, print_table
from fakeperf.driver.cards import DEVICES, NO_DEVICE
from fakeperf.model.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    rows = [
        {
            "name": device.name,
            "product": device.product,
            "vendor": device.vendor.name,
            "chip": device.chip,
            "pci_id": f"{device.vendor:04x}:{device.device_id:04x}",
            "core_mhz": device.core_mhz,
            "gb_per_second": device.bytes_per_ns,
            "memory_mib": device.memory_mib,
            "compute_capability": device.compute_capability,
            "default": device.name in Settings().devices,
            "graphics_profiling": device.graphics_profiling,
            "units": dict(device.units),
        }
        for device in DEVICES.values()
    ]
    if args.json:
        print_json(rows)
        return 0
    columns = ("name", "product", "chip", "pci_id", "core_mhz", "gb_per_second", "memory_mib")
    print_table(
        ("device", "product", "chip", "PCI id", "MHz", "GB/s", "MiB", ""),
        [(*(row[column] for column in columns), "default" if row["default"] else "") for row in rows],
    )
    print(f"\nThe device `{NO_DEVICE}` is a machine with no driver.")
    return 0
