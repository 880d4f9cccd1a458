"""Makes kernels.csv from what `ncu --csv --print-units base` printed: `python -m recordings.h100.tabulate FILE`."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from recordings.h100.measured import PEAK


def _column(kernel: str) -> str:
    """`void fused<float>(T1 *, int)` is fused_float."""
    return "_".join(re.findall(r"\w+", kernel.partition("(")[0].removeprefix("void ")))


def table(lines: Iterable[str]) -> Iterator[list[str]]:
    """A row for each metric and a column for each kernel. A counter's peak is the last column of its row."""
    cells: dict[str, dict[str, str]] = {}
    # ncu's own messages and the program's output are not quoted.
    for row in csv.DictReader(line for line in lines if line.startswith('"')):
        metric = row["Metric Name"].removesuffix(f".{PEAK}")
        column = _column(row["Kernel Name"]) if metric == row["Metric Name"] else PEAK
        cells.setdefault(metric, {})[column] = row["Metric Value"].replace(",", "")
    columns = [*dict.fromkeys(name for values in cells.values() for name in values if name != PEAK), PEAK]
    yield ["metric", *columns]
    for metric, values in sorted(cells.items()):
        yield [metric, *(values.get(name, "") for name in columns)]


if __name__ == "__main__":
    csv.writer(sys.stdout, lineterminator="\n").writerows(table(Path(sys.argv[1]).read_text().splitlines()))
