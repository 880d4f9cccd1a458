"""CUPTI's ABI table."""

from pathlib import Path

from fakeperf.abi.table import AbiTable

CUPTI_TABLE = AbiTable(Path(__file__).parent / "data" / "abi.json")
