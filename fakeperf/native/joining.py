"""Gives multiprocessing's children the active machine. A fork server keeps the environment that it was started with."""

import ctypes
import os
from typing import Any


class Invitation:
    """Travels with each pickled Process, and takes effect as it is unpickled."""

    def __init__(self, variables: dict[str, str], libraries: list[str]) -> None:
        self._arguments = (variables, libraries)

    def __reduce__(self) -> tuple[Any, ...]:
        return _join, self._arguments


def _join(variables: dict[str, str], libraries: list[str]) -> Invitation:
    redirected = os.environ.get("LD_AUDIT") == variables.get("LD_AUDIT")
    os.environ.update(variables)
    for library in () if redirected else libraries:
        ctypes.CDLL(library)
    return Invitation(variables, libraries)
