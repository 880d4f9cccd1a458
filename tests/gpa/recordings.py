"""Recordings of the real GPUPerfAPI."""

import gzip
import json
from functools import cache
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "fixtures"


@cache
def recording(name):
    return json.loads(gzip.decompress((FIXTURES / "recordings" / f"gpa-{name}.json.gz").read_bytes()))
