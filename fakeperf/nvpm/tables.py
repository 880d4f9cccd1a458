"""NVPM's ABI table."""

from pathlib import Path

from fakeperf.abi.table import Abi, AbiTable

DATA = Path(__file__).parent / "data"
NVPM_TABLE = AbiTable(DATA / "abi.json")
FLAT, TABLE = "flat", "table"


def nvpm_abi(generation: str = FLAT) -> Abi:
    """One generation's ABI. There is no merged view, since the two give the same names other signatures and codes."""
    return NVPM_TABLE.version(generation)
