"""GPA's ABI table, and what each version profiles."""

from pathlib import Path

from fakeperf.abi.table import Abi, AbiTable

DATA = Path(__file__).parent / "data"
GPA_TABLE = AbiTable(DATA / "abi.json")
DEFAULT_VERSION = "3.17"
APIS = ("vk", "gl", "dx11", "dx12")
# For each version, the generations that it profiles, and the version whose recorded catalog serves for each.
GENERATIONS = {
    "3.7": {"gfx8": "3.7", "gfx9": "3.7", "gfx10": "3.7", "gfx103": "3.7"},
    "3.17": {"gfx8": "3.7", "gfx9": "3.7", "gfx10": "3.7", "gfx103": "3.17", "gfx11": "3.17"},
    "4.3": {"gfx10": "3.7", "gfx103": "4.3", "gfx11": "4.3", "gfx12": "4.3"},
}


def gpa_abi(version: str = DEFAULT_VERSION) -> Abi:
    """One version's ABI. There is no merged view, since some names change their signature or layout."""
    return GPA_TABLE.version(version)
