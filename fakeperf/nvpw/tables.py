"""NVPW's ABI table."""

from pathlib import Path

from fakeperf.abi.table import Abi, AbiTable

DATA = Path(__file__).parent / "data"
NVPW_TABLE = AbiTable(DATA / "abi.json")


def nvpw_abi(version: str = "all") -> Abi:
    return NVPW_TABLE.merged if version == "all" else NVPW_TABLE.version(version)
