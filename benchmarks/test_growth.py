"""Each job of growth.py at a usual size and at ten times that, in new processes."""

import subprocess
import sys
from pathlib import Path

import pytest

JOBS = [
    ("depth", 10, "levels of ranges"),
    ("handles", 500, "live handles in a fork"),
    ("declarations", 1000, "declarations before a fork"),
    ("brackets", 500, "declarations whose names hold brackets"),
    ("pins", 500, "pins"),
    ("launches", 500, "launches"),
    ("imported", 200, "imported kernels"),
]


def cost(job, size, meter):
    command = [sys.executable, Path(__file__).with_name("growth.py"), job, str(size), meter]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


@pytest.mark.parametrize(("job", "size", "what"), JOBS, ids=[job for job, _, _ in JOBS])
def test_ten_times_the_input(report, job, size, what):
    # The lesser of two, since other programs only ever add to processor time. Memory repeats.
    runs = [[cost(job, each, "seconds") for each in (10 * size, size)] for _ in range(2)]
    report(f"Processor time for {10 * size:,} {what}", f"{size:,}", 12, *map(min, zip(*runs, strict=True)))
    megabytes = (cost(job, each, "megabytes") for each in (10 * size, size))
    report("The memory that they add", "The same", 12, *megabytes, "MB")
