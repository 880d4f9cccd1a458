"""nvmlReturn_t, as handlers spell it and in words."""

from enum import IntEnum


class Status(IntEnum):
    UNINITIALIZED = 1
    INVALID_ARGUMENT = 2
    NOT_SUPPORTED = 3
    NO_PERMISSION = 4
    NOT_FOUND = 6
    INSUFFICIENT_SIZE = 7
    DRIVER_NOT_LOADED = 9
    GPU_IS_LOST = 15
    ARGUMENT_VERSION_MISMATCH = 25
    UNKNOWN = 999


_IRREGULAR_WORDS = {
    "NO_PERMISSION": "Insufficient Permissions",
    "GPU_IS_LOST": "GPU is lost",
    "LIB_RM_VERSION_MISMATCH": "Driver/library version mismatch",
    "UNKNOWN": "Unknown Error",
}


def in_words(name: str) -> str:
    """What nvmlErrorString gives for the status with this full name."""
    short = name.removeprefix("NVML_").removeprefix("ERROR_")
    return _IRREGULAR_WORDS.get(short) or short.replace("_", " ").title()
