"""GPA's ABI table."""

from pathlib import Path

from fakeperf.abi.table import Abi, AbiTable

DATA = Path(__file__).parent / "data"
GPA_TABLE = AbiTable(DATA / "abi.json")
DEFAULT_VERSION = "3.17"


def gpa_abi(version: str = DEFAULT_VERSION) -> Abi:
    """One version's ABI. There is no merged view, since some names change their signature or layout."""
    return GPA_TABLE.version(version)
