"""Recordings of the real GPUPerfAPI."""

import gzip
import json
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "recordings" / "gpa"


@cache
def recording(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def measured_abi(version):
    return json.loads((FOLDER / f"abi-{version}.json").read_text())
